"""The figures of docs/benchmarks/robots.md: `python benchmarks/robots.py [PART...]`.

ROBOTS=h1,go1 in the environment limits it to those robots.
"""

import copy
import json
import math
import os
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import falter
import mujoco
import numpy as np
import onnxruntime
import tomllib
from common import DATA, ROOT, main
from falter._agents.files import open_policy

T = TypeVar("T")
Table = dict[str, Any]

ROBOTS = os.environ.get("ROBOTS", "h1,go1,g1,g1-isaac").split(",")
WITH_REFERENCE = [robot for robot in ROBOTS if robot != "g1-isaac"]
FLOOR_FRICTION = {"h1": 1.0, "go1": 0.6, "g1": 0.6}
# Each range reaches this far past its limit.
REACH = 1.25


def config(robot: str) -> Path:
    return ROOT / "benchmarks" / "tasks" / f"robot-{robot}.toml"


def files(robot: str) -> Table:
    """The robot's `env`, `agent` and any `deploy`, with paths that hold from anywhere."""
    stated = tomllib.loads(config(robot).read_text())
    found = {key: stated[key].removeprefix("mujoco:") for key in stated.keys() - {"robot"}}
    found = {key: str((config(robot).parent / path).resolve()) for key, path in found.items()}
    return found | {"env": f"mujoco:{found['env']}"}


def wiring(robot: str) -> Table:
    """Its whole `[robot]` table, with the joints by name."""
    return dict(falter.diagnose(config=config(robot))["robot"])


def reference(robot: str, name: str) -> Any:
    return json.loads((DATA / "robots" / robot / f"{name}.json").read_text())


def timed(work: Callable[..., T], **settings: Any) -> tuple[T, float]:
    """The result, and the CPU seconds of this process and its workers."""

    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    before = used()
    return work(**settings), used() - before


def nominal_episode(robot: str, **settings: Any) -> falter.Episode:
    kept = []
    with tempfile.TemporaryDirectory() as folder:
        falter.run(
            config=config(robot),
            scenarios=[{"command_x": 0.5, "command_y": 0, "command_yaw": 0}],
            space={"command_x": 0.5, "command_y": 0, "command_yaw": 0},
            failure=lambda episode: bool(kept.append(episode)),
            workers=0,
            no_checks=True,
            out=f"{folder}/run",
            **settings,
        )
    return kept[0]


def traces() -> None:
    for robot in WITH_REFERENCE:
        trace = reference(robot, "trace")
        path = files(robot)["agent"]
        agents = {"natively": path}
        if path.endswith(".onnx"):
            agents["in ONNX Runtime"] = in_onnx_runtime(path)
        for how, agent in agents.items():
            episode = nominal_episode(robot, agent=agent)
            ours = np.c_[episode.observations[:50], episode.actions[:50]]
            errors = np.abs(ours - np.c_[trace["observation"][:50], trace["action"][:50]]).max(
                axis=1
            )
            steps = int(np.cumprod(errors <= 1e-3).sum())
            print(
                f"{robot}, {how}: largest difference {errors.max():.1e}, {steps} steps within 1e-3"
            )
        policy = open_policy(path)
        actions = [policy.act(observation) for observation in trace["observation"]]
        error = np.abs(np.subtract(actions, trace["action"])).max()
        print(f"{robot}, natively on the trace's observations: {error:.1e}")


def in_onnx_runtime(path: str) -> Callable[[Any], Any]:
    session = onnxruntime.InferenceSession(path)
    return lambda batch: session.run(None, {"obs": batch})[0]


def limits(robot: str) -> dict[str, tuple[float, float]]:
    """Each published limit in falter's units, with the step of its grid."""
    published = reference(robot, "tolerances")["limits"]
    units = {
        "latency": ("delay_ms", 0.001),
        "push": ("push_left_mps", 1.0),
        "push right": ("push_right_mps", 1.0),
        "payload": ("added_mass_kg", 1.0),
        "friction": ("friction", 1 / FLOOR_FRICTION[robot]),
        "motor_strength": ("strength", 1.0),
    }
    return {
        name: (published[key]["survives"] * unit, published[key]["resolution"] * unit)
        for name, (key, unit) in units.items()
    }


def ranges(robot: str, reach: float) -> Table:
    known = {name: limit for name, (limit, _) in limits(robot).items()}
    known["push"] = max(known["push"], known.pop("push right"))
    rising = {
        name: {"low": 0, "high": known[name] * reach} for name in ("latency", "push", "payload")
    }
    falling = {
        name: {"low": known[name] / reach**2, "high": 1} for name in ("friction", "motor_strength")
    }
    return rising | falling


def tolerances() -> None:
    for robot in WITH_REFERENCE:
        disturb = ranges(robot, 1.5) | {"push_time": 3.0, "push_direction": math.pi / 2}
        # A negative push to the left is a push to the right.
        disturb["push"]["low"] = -disturb["push"]["high"]
        with tempfile.TemporaryDirectory() as folder:
            result, seconds = timed(
                falter.tolerances, config=config(robot), disturb=disturb, out=f"{folder}/run"
            )
            summary = result.summary
        print(f"{robot}: {summary['episodes']} episodes, {seconds:.0f} CPU s")
        for name, (limit, step) in limits(robot).items():
            found = summary["tolerances"][name.split()[0]]
            value = abs(found["high" if name in ("latency", "push", "payload") else "low"])
            is_within = abs(value - limit) <= max(0.1 * limit, step) + 1e-9
            print(f"  {name}: {value:.3g}, published {limit:.3g}", "" if is_within else "MISSED")


def hunts() -> None:
    """Each range reaches a quarter farther from nominal than its limit, or to half the limit."""
    for robot in WITH_REFERENCE:
        disturb = ranges(robot, REACH)
        for name in ("friction", "motor_strength"):
            limit, _ = limits(robot)[name]
            disturb[name]["low"] = max(1 - REACH * (1 - limit), limit / 2)
        hunt(robot, disturb)


def wide_hunts() -> None:
    """Friction and motor strength reach down to 64% of their limits."""
    for robot in WITH_REFERENCE:
        hunt(robot, ranges(robot, REACH))


def hunt(robot: str, disturb: Table) -> None:
    with tempfile.TemporaryDirectory() as folder:
        result, seconds = timed(
            falter.hunt, config=config(robot), disturb=disturb, budget=500, out=f"{folder}/run"
        )
        causes = result.summary["causes"]
    fields = [
        {"push" if "push" in name else name for name in cause["conditions"]} for cause in causes
    ]
    alone = [name for name in disturb if {name} in fields]
    print(f"{robot}: {len(causes)} causes, alone {alone}, {seconds:.0f} CPU s")
    print(*(f"  {cause['text']}" for cause in causes), sep="\n")


def mistakes(table: Table, scene: str) -> Iterator[tuple[str, str, Table]]:
    """Each mistake's name, the key that undoes it, and the wrong table."""
    terms = table["observation"]
    names = [term.get("name", term["term"]) for term in terms]
    spin = next(place for place, name in enumerate(names) if "gyro" in name or "angular" in name)
    place = {name: place for place, name in enumerate(names)} | {"spin": spin}

    def observing(edit: Callable[[list[Table]], object]) -> Table:
        edited = copy.deepcopy(terms)
        edit(edited)
        return table | {"observation": edited}

    def scaled(name: str, factor: Any) -> Table:
        scale = np.multiply(terms[place[name]].get("scale", 1), factor).tolist()
        return observing(lambda edited: edited[place[name]].update(scale=scale))

    def moved(name: str, to: int) -> Table:
        return observing(lambda edited: edited.insert(to, edited.pop(place[name])))

    def reordered(order: list[str]) -> Table:
        sources = [table["joints"].index(name) for name in order]
        lists = [key for key in ("default_pose", "kp", "kd") if isinstance(table.get(key), list)]
        return (
            table | {"joints": order} | {key: [table[key][at] for at in sources] for key in lists}
        )

    model = mujoco.MjModel.from_xml_path(scene)

    def depth(body: int) -> int:
        return 0 if body == 0 else 1 + depth(model.body_parentid[body])

    depth_first = sorted(table["joints"], key=lambda name: model.joint(name).id)
    breadth_first = sorted(depth_first, key=lambda name: depth(model.joint(name).bodyid[0]))
    other_order = breadth_first if table["joints"] == depth_first else depth_first
    yield "joint order", "joints", reordered(other_order)
    yield "term order: last action first", "observation", moved("last_action", 0)
    yield "term order: command moved", "observation", moved("command", place["joint_velocities"])
    yield "term scale: joint velocities x 10", "observation", scaled("joint_velocities", 10)
    yield "term scale: gravity in m/s2", "observation", scaled("gravity", 9.81)
    yield "term scale: spin in degrees", "observation", scaled("spin", 57.3)
    if "history" in terms[0]:
        for order in ({"history_by": "time"}, {"newest_first": True}):
            yield (
                f"history: {order}",
                "observation",
                table | {"observation": [term | order for term in terms]},
            )
    yield "sign: gravity's x and y", "observation", scaled("gravity", [-1, -1, 1])
    yield "sign: joint velocities", "observation", scaled("joint_velocities", -1)
    yield "control rate: 12.5 Hz", "control_period", table | {"control_period": 0.08}
    yield (
        "control rate: each physics step",
        "control_period",
        table | {"control_period": table["timestep"]},
    )
    yield "action scale: x 4", "action_scale", table | {"action_scale": 4 * table["action_scale"]}
    yield "armature: none", "armature", table | {"armature": 0}


def diagnoses() -> None:
    for robot in ROBOTS:
        given = {key: files(robot)[key] for key in ("env", "agent")}
        for name, key, wrong in mistakes(wiring(robot), given["env"].removeprefix("mujoco:")):
            found, seconds = timed(falter.diagnose, **given, robot=wrong)
            best = found["fixes"][0] if found["fixes"] else {"key": None, "change": "no fix"}
            verdict = "walks" if found["walks"] else "right" if best["key"] == key else "WRONG"
            print(f"{robot} | {name} | {verdict} | {best['change']} | {seconds:.1f} s", flush=True)


def bare_steps(robot: str, table: Table, actions: Any) -> Callable[[], None]:
    """`mj_step` alone, on the controls with which the scene follows those actions."""
    model, data, start = plain_scene(robot, table)
    controls = []
    plain_loop(robot, table, model, data, start, lambda _, step: actions[step], controls.append)

    def replay() -> None:
        start()
        ctrl = data.ctrl
        for control in controls:
            ctrl[:] = control
            mujoco.mj_step(model, data)

    return replay


def plain_scene(robot: str, table: Table) -> tuple[Any, Any, Callable[[], None]]:
    model = mujoco.MjModel.from_xml_path(files(robot)["env"].removeprefix("mujoco:"))
    model.opt.timestep = table["timestep"]
    data = mujoco.MjData(model)
    if "keyframe" in table:
        return (
            model,
            data,
            lambda: mujoco.mj_resetDataKeyframe(model, data, model.key(table["keyframe"]).id),
        )
    return model, data, lambda: mujoco.mj_resetData(model, data)


def plain_loop(
    robot: str,
    table: Table,
    model: Any,
    data: Any,
    start: Callable[[], None],
    act: Callable[[Any, int], Any],
    keep: Callable[[Any], None] | None = None,
) -> None:
    """A deploy script's loop, for a robot whose joints are in the scene's order."""
    start()
    pose = np.array(table.get("default_pose", data.qpos[7:]))
    kp, kd = np.array(table.get("kp", 0)), np.array(table.get("kd", 0))
    decimation = round(table["control_period"] / table["timestep"])
    wait = table["first_action_after"]
    target, action = pose, np.zeros(model.nu)
    for step in range(wait + 500 * decimation):
        if step >= wait and (step - wait) % decimation == 0:
            gravity = -data.xmat[1, 6:]
            parts = [data.qvel[:6], gravity, data.qpos[7:] - pose, data.qvel[6:], action]
            action = act(np.concatenate(parts).astype(np.float32), (step - wait) // decimation)
            target = pose + table["action_scale"] * action
        data.ctrl[:] = (
            kp * (target - data.qpos[7:]) - kd * data.qvel[6:] if "kp" in table else target
        )
        if keep:
            keep(data.ctrl.copy())
        mujoco.mj_step(model, data)


def speed() -> None:
    """The best of five rounds, each of which times all three in turn."""
    for robot in WITH_REFERENCE:
        print(robot, speeds(robot))


def speeds(robot: str) -> str:
    table = wiring(robot)
    episode = nominal_episode(robot)
    policy = open_policy(files(robot)["agent"])
    scene = plain_scene(robot, table)

    def act(observation: Any, step: int) -> Any:
        # It pays for the policy, and follows the recorded actions so as to meet the same states.
        policy.act(episode.observations[step])
        return episode.actions[step]

    def run(count: int) -> float:
        with tempfile.TemporaryDirectory() as folder:
            settings = {"random": count, "workers": 0, "no_checks": True, "out": f"{folder}/run"}
            return timed(lambda: falter.run(config=config(robot), **settings))[1]

    bare = bare_steps(robot, table, episode.actions)
    rounds = [
        (run(1), run(11), timed(bare)[1], timed(lambda: plain_loop(robot, table, *scene, act))[1])
        for _ in range(5)
    ]
    short, long, stepping, plain = np.min(rounds, axis=0)
    ours = (long - short) / 10
    return (
        f"falter {1000 * ours:.0f} ms an episode, bare mj_step {1000 * stepping:.0f} ms "
        f"({stepping / ours:.0%}), plain loop {1000 * plain:.0f} ms"
    )


if __name__ == "__main__":
    main(traces, tolerances, hunts, wide_hunts, diagnoses, speed)
