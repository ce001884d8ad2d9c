"""Sets `falter tolerances` against a sweep of 100 values of each field, with RL Zoo agents.

The sweep is plain `falter run`, on evenly spaced values and the seeds that `tolerances` used. Its
limit on each side is the last value before the first at which any seed fails. It stops there, since
the values beyond could not change it.

    python benchmarks/tolerances.py [--seed N] [--only TEXT]
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import falter
import numpy as np
from common import DATA

Table = dict[str, Any]

VALUES = 100
# The sweep plays this many values at once.
CHUNK = 10
AGREEMENT = 0.03  # of a field's range

NOISE = {
    "action_drop": {"low": 0, "high": 0.9},
    "observation_noise": {"low": 0, "high": 3},
    "observation_bias": {"low": 0, "high": 10},
}
# Each has an environment, an agent, what counts as a failure, and the disturbances.
TASKS: list[tuple[str, str, Table, Table]] = [
    (
        "CartPole-v1",
        "ppo/CartPole-v1_1/CartPole-v1.zip",
        {"terminated": True},
        {**NOISE, "action_noise": {"low": 0, "high": 1}},
    ),
    (
        "Pendulum-v1",
        "sac/Pendulum-v1_1/Pendulum-v1.zip",
        {"return_below": -500},
        {
            "action_scale": {"low": 0.1, "high": 2},
            "action_drop": {"low": 0, "high": 0.9},
            "observation_noise": {"low": 0, "high": 1},
            "observation_bias": {"low": 0, "high": 1},
        },
    ),
    (
        "LunarLander-v3",
        "ppo/LunarLander-v2_1/LunarLander-v2.zip",
        {"return_below": 0},
        {"action_noise": {"low": 0, "high": 0.8}, "observation_bias": {"low": 0, "high": 2}},
    ),
    (
        "Hopper-v5",
        "ppo/Hopper-v3_1/Hopper-v3.zip",
        {"terminated": True},
        {
            "friction": {"low": 0.15, "high": 1.5},
            "motor_strength": {"low": 0.5, "high": 1.3},
            "mass_scale": {"low": 0.7, "high": 1.4},
            "action_noise": {"low": 0, "high": 0.3},
        },
    ),
]


def swept_limit(
    test: Table, name: str, values: list[float], nominal: float, seeds: list[int], folder: str
) -> float:
    """The last of the values, which lead away from nominal, before one at which a seed fails."""
    held = nominal
    for start in range(0, len(values), CHUNK):
        chunk = values[start : start + CHUNK]
        rows = [{"scenario": {name: value}, "seed": seed} for value in chunk for seed in seeds]
        out = tempfile.mkdtemp(dir=folder)
        run = falter.run(scenarios=rows, out=out, no_checks=True, **test)
        given = [episode for episode in run.episodes if episode.purpose == "given"]
        assert len(given) == len(rows)
        failing = {episode.scenario[name] for episode in given if episode.verdict != "pass"}
        for value in chunk:
            if value in failing:
                return held
            held = value
    return held


def compare(
    env: str, agent: str, failure: Table, disturb: Table, seed: int, folder: str
) -> list[float]:
    """Prints a row for each field, and gives each one's greater error, as a share of its range."""
    test: Table = {"env": f"gym:{env}", "agent": DATA / "zoo" / agent, "failure": failure}
    test |= {"disturb": disturb, "workers": 0}
    result = falter.tolerances(seed=seed, out=Path(folder, env), **test)
    seeds = sorted({episode.seed for episode in result.episodes if episode.purpose == "search"})
    if not result.tolerances:
        print(f"| {env} | fails at nominal | | | | |")
    errors = []
    for field in result.summary["evidence"][0]["fields"]:
        name, found = field["name"], field["tolerance"]
        low, high = field["range"]
        values = np.linspace(low, high, VALUES).tolist()
        nominal = found["nominal"]
        sides = [[v for v in values[::-1] if v < nominal], [v for v in values if v > nominal]]
        swept = [swept_limit(test, name, side, nominal, seeds, folder) for side in sides]
        errors.append(
            max(abs(swept[0] - found["low"]), abs(swept[1] - found["high"])) / (high - low)
        )
        episodes = sum(tried["runs"] for tried in field["tried"])
        print(
            f"| {env} | `{name}`, {low:g} to {high:g} | {found['low']:.3g} to {found['high']:.3g} "
            f"| {swept[0]:.3g} to {swept[1]:.3g} | {errors[-1]:.1%} | {episodes} |",
            flush=True,
        )
    whole_sweep = len(errors) * VALUES * len(seeds)
    print(f"{env}: {len(result.episodes)} episodes in all, for a sweep's {whole_sweep}")
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="only the environments with this in their name")
    arguments = parser.parse_args()
    print("| Environment | Field | Tolerance | Sweep | Apart | Episodes |")
    errors = []
    with tempfile.TemporaryDirectory() as folder:
        for task in TASKS:
            if arguments.only in task[0]:
                errors += compare(*task, arguments.seed, folder)
    agreeing = sum(error <= AGREEMENT for error in errors)
    print(f"{agreeing} of {len(errors)} agree to {AGREEMENT:.0%}")
    print(f"The median is {np.median(errors):.1%} apart")


if __name__ == "__main__":
    main()
