"""What coverage costs, and what it is worth.

python benchmarks/neurons.py [overhead] [criteria] [callback] [worth] [search]
"""

import contextlib
import io
import multiprocessing
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from common import BINARY, DATA, PACKAGE, ROOT, falter, main, mean, spread, zoo

PARKING = ["--env", "parking", "--agent", DATA / "parking" / "agent.zip"]
# Each agent, its environment, and enough episodes to see some failures.
AGENTS = [
    ("a2c/Acrobot-v1", "acrobot", 10_000),
    ("a2c/Pendulum-v1", "pendulum", 4000),
    ("ars/Pendulum-v1", "pendulum", 4000),
    ("dqn/MountainCar-v0", "mountain-car", 4000),
    ("ppo/CartPole-v1", "cartpole", 5000),
    ("ppo/MountainCar-v0", "mountain-car", 4000),
    ("qrdqn/CartPole-v1", "cartpole", 2000),
    ("sac/Pendulum-v1", "pendulum", 5000),
    ("tqc/MountainCarContinuous-v0", "mountain-car-continuous", 8000),
]


def overhead() -> None:
    for threads in (1, 2):
        flags = [*PARKING, "--random", 50_000, "--threads", threads]
        commands = (["coverage", "--criteria", "nc"], ["run"], ["coverage"])
        walls = np.array([[falter(*one, *flags)["wall"] for one in commands] for _ in range(7)])
        for name, column in (("--criteria nc", 0), ("with the dormant ratio", 2)):
            added = walls[:, column] / walls[:, 1] - 1
            print(f"{threads} thread(s), {name}: adds {spread(added, '.1%')}")


def memory(key: str) -> int:
    """A figure of this process, in kB."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(key))


def cost(name: str, is_ours: bool) -> tuple[float, int]:
    """Seconds and extra kB for 100,000 rows, in a process of its own."""
    from dnn_tip import neuron_coverage, surprise
    from falter.coverage import Tracker

    rng = np.random.default_rng(0)
    weights = [
        rng.normal(size=shape).astype(np.float32) / 8 for shape in ((64, 256), (256, 64), (64, 3))
    ]

    def layers(rows: int) -> list[Any]:
        first = np.maximum(rng.standard_normal((rows, 64), np.float32) @ weights[0], 0)
        second = np.tanh(first @ weights[1] / 2)
        return [first, second, second @ weights[2]]

    reference, rows = layers(1500), layers(100_000)
    known, classes = np.arange(1500) % 3, np.arange(100_000) % 3
    low, high = ([bound(layer, 0) for layer in reference] for bound in (np.min, np.max))

    def ours() -> None:
        tracker = Tracker(criteria=name, surprise_sample=1500)
        # dnn-tip's surprise is given one layer, and so is ours.
        given = slice(1, 2) if name in ("lsa", "dsa") else slice(None)
        tracker.update(reference[given], known)
        tracker.calibrate()
        tracker.update(rows[given], classes)
        tracker.summary()

    def covered(method: Any) -> Callable[[], object]:
        return lambda: method(rows)[1].any(0).mean()

    by_class = surprise.MultiModalSA.build_by_class
    theirs = {
        "nc": covered(neuron_coverage.NAC(0)),
        "kmnc": covered(neuron_coverage.KMNC(low, high, 10)),
        "nbc": covered(neuron_coverage.NBC(low, high, low, 0)),
        "snac": covered(neuron_coverage.SNAC(high, high, 0)),
        "tknc": covered(neuron_coverage.TKNC(2)),
        "lsa": lambda: by_class(reference[1], known, lambda own, _: surprise.LSA(own))(
            rows[1], classes
        ),
        # At its default of 10 rows a batch, it spends most of its time in gc.collect().
        "dsa": lambda: surprise.DSA(reference[1], known, badge_size=200)(rows[1], classes),
    }
    warnings.simplefilter("ignore")
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, seconds = memory("VmRSS"), []
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        while len(seconds) < 5 and sum(seconds) < 3:
            started = time.perf_counter()
            (ours if is_ours else theirs[name])()
            seconds.append(time.perf_counter() - started)
    return min(seconds), memory("VmHWM") - before


def criteria() -> None:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
        for name in ("nc", "kmnc", "nbc", "snac", "tknc", "lsa", "dsa"):
            ours, theirs = (fresh.apply(cost, (name, side)) for side in (True, False))
            print(
                f"{name}: {ours[0]:.3f} s against {theirs[0]:.3f} s ({theirs[0] / ours[0]:.1f}×), "
                f"{ours[1] / 1000:.1f} MB against {theirs[1] / 1000:.0f} MB",
                f"({ours[1] / theirs[1]:.1%})",
                flush=True,
            )


def callback() -> None:
    """The time spent in the callback, over the rest of the same training."""
    import torch
    from falter.sb3 import CoverageCallback
    from stable_baselines3 import A2C, DQN, PPO, SAC

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(self: Any) -> Any:
            started = time.perf_counter()
            result = method(self)
            self.spent += time.perf_counter() - started
            return result

        return wrapper

    hooks = ("on_step", "on_rollout_start", "on_rollout_end", "on_training_end")
    methods = {name: timed(getattr(CoverageCallback, name)) for name in hooks}
    torch.set_num_threads(1)
    for algorithm, steps in ((PPO, 12_288), (A2C, 8000), (DQN, 10_000), (SAC, 700)):
        model = algorithm("MlpPolicy", "Pendulum-v1" if algorithm is SAC else "CartPole-v1", seed=0)
        watcher, started = (
            type("Timed", (CoverageCallback,), {"spent": 0.0, **methods})(),
            time.perf_counter(),
        )
        model.learn(steps, callback=watcher)
        rest = time.perf_counter() - started - watcher.spent
        print(f"{algorithm.__name__}: the callback adds {watcher.spent / rest:.1%}", flush=True)


def worth() -> None:
    """Prints every figure as CSV, and a summary on standard error."""
    tests = [
        (name, BINARY, ["--env", env, "--agent", zoo(name)], count) for name, env, count in AGENTS
    ]
    lander = ["--config", ROOT / "benchmarks" / "tasks" / "gym-lunar-lander.toml"]
    tests += [("ppo/LunarLander-v2", PACKAGE, lander, 2000), ("parking", BINARY, PARKING, 20_000)]
    kinds = ("whole", "equal_length", "early")
    ends = [f"auc_{kind}{end}" for kind in kinds for end in ("", "_low", "_high")]
    print("agent", "episodes", "failures", "measure", "pearson", "spearman", *ends, sep=",")
    rows: dict[str, list[dict[str, Any]]] = {}
    for name, program, test, count in tests:
        run = falter("coverage", *test, "--random", count, "--criteria", "all", program=program)
        for one in run["worth"]:
            groups = [one["correlation"] or dict.fromkeys("ab")]
            groups += [one[f"auc_{kind}"] or dict.fromkeys("abc") for kind in kinds]
            cells = ["" if x is None else f"{x:.3f}" for group in groups for x in group.values()]
            print(name, count, run["failures"], one["measure"], *cells, sep=",", flush=True)
            rows.setdefault(one["measure"], []).append(one)
    for measure, found in rows.items():
        spearman = [one["correlation"]["spearman"] for one in found if one["correlation"]] or [
            np.nan
        ]
        cells = [f"{np.median(spearman):.2f} ({min(spearman):.2f} to {max(spearman):.2f})"]
        for kind in kinds:
            aucs = [auc for one in found if (auc := one[f"auc_{kind}"])]
            above, below = (
                sum(auc["low"] >= 0.6 for auc in aucs),
                sum(auc["high"] <= 0.4 for auc in aucs),
            )
            cells.append(
                f"{np.median([auc['mean'] for auc in aucs]):.2f} ({above}↑ {below}↓ of {len(aucs)})"
            )
        print(measure, *cells, sep=" | ", file=sys.stderr)


def search() -> None:
    tests = {"parking": PARKING} | {
        env: ["--env", env, "--agent", zoo(name)] for name, env, _ in AGENTS[3:5] + AGENTS[7:8]
    }
    for name, test in tests.items():
        cells = []
        for strategy in ("random", "coverage", "kinds"):
            runs = [
                falter("hunt", *test, "--budget", 1000, "--strategy", strategy, "--seed", seed)
                for seed in range(5)
            ]
            cells.append(f"{strategy}: {mean(runs, 'failures'):.1f}, {mean(runs, 'kinds'):.1f}")
        print(name, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main(overhead, criteria, callback, worth, search)
