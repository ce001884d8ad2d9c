"""Robots through the commands: the example, which needs no download, and the published ones."""

import json
import shutil
from pathlib import Path

import falter
import numpy as np
import onnx
import pytest
import tomllib
from conftest import ROOT

EXAMPLE = ROOT / "examples" / "quadruped"
TASKS = ROOT / "benchmarks" / "tasks"
WIRING = tomllib.loads((EXAMPLE / "falter.toml").read_text())["robot"]
FILES = {"env": "mujoco:robot/scene.xml", "agent": "robot/policy.onnx"}
QUICK = {"workers": 0, "no_checks": True}


@pytest.fixture(autouse=True)
def _copy_the_example():
    shutil.copytree(EXAMPLE, "robot")


def first_episode(**settings):
    kept = []
    falter.run(random=1, failure=lambda episode: bool(kept.append(episode)), **QUICK, **settings)
    return kept[0]


@pytest.mark.parametrize(("robot", "steps"), [("h1", 50), ("go1", 4), ("g1", 1)])
def test_a_published_robot_follows_its_makers_trace(robot, steps, data):
    """Playground's scenes stop their solver early, which soon magnifies a difference of one bit."""
    trace = json.loads((data / "robots" / robot / "trace.json").read_text())
    episode = first_episode(config=TASKS / f"robot-{robot}.toml", max_steps=steps)
    np.testing.assert_allclose(episode.observations, trace["observation"][: steps + 1], atol=2e-3)
    np.testing.assert_allclose(episode.actions, trace["action"][:steps], atol=1e-3)


def test_diagnose_finds_the_armature_that_a_published_scene_lacks(cli, data):
    folder = data / "robots" / "g1-isaac"
    files = {"env": f"mujoco:{folder}/scene.xml", "agent": folder / "policy.onnx"}
    flags = [part for key, value in files.items() for part in (f"--{key}", value)]
    done = cli("diagnose --json --deploy", folder / "deploy.yaml", *flags, status=1)
    found = json.loads(done.stdout)
    assert (found["walks"], found["fixes"][0]["key"]) == (False, "armature")
    assert found["as_declared"]["seconds"] == pytest.approx(1.1, abs=0.2)

    Path("falter.toml").write_text("[robot]\n" + found["fixes"][0]["lines"])
    mended = cli.json("diagnose --deploy", folder / "deploy.yaml", *flags)
    assert (mended["walks"], mended["fixes"]) == (True, [])
    assert mended["as_declared"]["distance"] == pytest.approx(4.7, abs=0.2)


def test_diagnose_restores_the_order_of_the_joints():
    declared = falter.diagnose(**FILES, robot=WIRING)
    assert (declared.walks, declared.fixes) == (True, [])
    joints = declared["robot"]["joints"]
    breadth_first = joints[0::3] + joints[1::3] + joints[2::3]
    found = falter.diagnose(**FILES, robot=WIRING | {"joints": breadth_first, "seconds": 3})
    assert not found.walks
    assert (found.fixes[0]["key"], found.fixes[0]["robot"]) == ("joints", {"joints": joints})


def test_a_missing_term_is_refused_and_then_diagnosed():
    wiring = WIRING | {"observation": WIRING["observation"][1:], "seconds": 3}
    with pytest.raises(falter.InputError, match="falter diagnose"):
        falter.run(**FILES, robot=wiring, random=1, **QUICK)
    found = falter.diagnose(**FILES, robot=wiring)
    assert "The policy takes 14 numbers, and the terms give 11" in repr(found)
    assert found.fixes[0]["robot"]["observation"][0]["term"] == "base_linear_velocity"


@pytest.mark.parametrize("action_scale", [0, 3])
def test_a_hunt_points_to_diagnose_if_the_robot_marks_time_or_falls(action_scale):
    wiring = WIRING | {"action_scale": action_scale, "seconds": 2}
    result = falter.hunt(**FILES, robot=wiring, disturb=["payload"], budget=8, **QUICK)
    (warning,) = [each for each in result.warnings if each["code"] == "fails-at-nominal"]
    assert "falter diagnose" in warning["message"]


def test_a_hunts_report_plays_each_cause_and_its_suite_notices_a_changed_part(cli):
    scene = Path("robot/scene.xml").read_text()
    start, end = scene.index("<actuator>"), scene.index("<keyframe>")
    Path("robot/motors.xml").write_text(f"<mujoco>{scene[start:end]}</mujoco>")
    Path("robot/scene.xml").write_text(f'{scene[:start]}<include file="motors.xml"/>{scene[end:]}')
    disturb = {"motor_strength": {"low": 0, "high": 1}, "friction": {"low": 0.5, "high": 1}}
    disturb["motor_strength"]["distribution"] = "uniform"
    wiring = WIRING | {"seconds": 1, "kp": 30}
    result = falter.hunt(**FILES, robot=wiring, disturb=disturb, budget=120, **QUICK)
    assert [list(cause["conditions"]) for cause in result.causes] == [["motor_strength"]]
    assert "collapses" in {failure.kind for failure in result.failures}
    page = (result.out / "report.html").read_text()
    assert "The robot in an example" in page
    assert "which is 0.80 at nominal" in page

    falter.save_suite(result, out="robot/suite.json", no_shrink=True, expected=True)
    shutil.move("robot", "moved")
    assert cli.json("replay moved/suite.json --workers 1")["warnings"] == []
    motors = Path("moved/motors.xml")
    motors.write_text(motors.read_text().replace("<motor ", '<motor gear="1.01" '))
    changed = falter.replay("moved/suite.json", workers=0)
    assert [warning["code"] for warning in changed.warnings] == ["environment-changed"]


def test_commands_are_fields_and_may_be_curves():
    space = {"command_x": {"low": 0, "high": 0.8, "curve": 2}, "command_yaw": 0.3}
    episode = first_episode(**FILES, robot=WIRING | {"seconds": 1}, space=space)
    commands = np.array(episode.observations)[:, 9:12]
    np.testing.assert_allclose(commands[[0, -1], 0], episode.scenario["command_x"], atol=0.02)
    np.testing.assert_allclose(commands[:, 1:], [[0, 0.3]] * 51)
    with pytest.raises(falter.InputError, match=r"go under \[disturb\]"):
        falter.run(**FILES, robot=WIRING, space={"latency": {"low": 0, "high": 1}}, random=1)


def test_rules_read_the_signals_and_a_fall_still_fails():
    rules = {
        "gentle": {"always": "torque_share", "below": 2},
        "high": {"mean": "height", "above": 0},
    }
    settings = {"robot": WIRING | {"seconds": 1}, "rules": rules}
    settings["disturb"] = {"motor_strength": {"low": 0, "high": 1}}
    scenarios = [{"motor_strength": 1}, {"motor_strength": 0}]
    result = falter.run(**FILES, **settings, scenarios=scenarios, **QUICK)
    walking, limp = result.episodes[-2:]
    assert (walking.failed, limp.failed, limp.broken) == (False, True, [])
    assert walking.margins["high"] == pytest.approx(0.28, abs=0.03)


def test_a_term_may_be_a_function():
    def velocity(model, data):
        return data.qvel[:3] @ data.xmat[1].reshape(3, 3)

    terms = [{"term": velocity}, *WIRING["observation"][1:]]
    own = first_episode(**FILES, robot=WIRING | {"observation": terms}, max_steps=20)
    usual = first_episode(**FILES, robot=WIRING, max_steps=20)
    np.testing.assert_allclose(own.observations, usual.observations, atol=1e-5)


def test_mjlabs_metadata_is_enough_and_init_writes_it_out(cli):
    """The example's policy, with the joints' velocities as further inputs that it ignores."""
    joints = falter.diagnose(**FILES, robot=WIRING)["robot"]["joints"]
    model = onnx.load("robot/policy.onnx")
    weights = onnx.numpy_helper.to_array(model.graph.initializer[0])
    padded = np.r_[weights[:12], np.zeros((12, weights.shape[1]), np.float32)]
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(padded, "w1"))
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 24
    metadata = {
        "joint_names": ",".join(f"robot/{name}" for name in joints),
        "joint_stiffness": ",".join(["120.000"] * 12),
        "joint_damping": ",".join(["2.000"] * 12),
        "default_joint_pos": ",".join(["0.000,0.800,-1.600"] * 4),
        "action_scale": "0.25",
        "observation_names": "base_lin_vel,base_ang_vel,projected_gravity,command,joint_vel",
    }
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, "robot/policy.onnx")
    from_metadata = first_episode(**FILES, max_steps=20)

    cli(f"init --env {FILES['env']} --agent {FILES['agent']} --disturb none")
    written = tomllib.loads(Path("falter.toml").read_text())["robot"]
    assert (written["joints"], written["kp"]) == (joints, 120)
    onnx.helper.set_model_props(model, {})
    onnx.save(model, "robot/policy.onnx")
    from_file = first_episode(**FILES, robot=written, max_steps=20)
    assert np.shape(from_file.observations) == (21, 24)
    np.testing.assert_array_equal(from_file.observations, from_metadata.observations)
