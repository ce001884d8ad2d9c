"""Shrinking, rules, risk and comparison.

python benchmarks/triage.py [shrink] [rules] [risk] [rare] [compare]
"""

import os
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import falter as package
import numpy as np
from common import DATA, falter, main, mean
from rare import TASKS, arguments

FOLDER = DATA / "parking"
AGENT, HISTORY = FOLDER / "agent.zip", FOLDER / "training-episodes.jsonl"
TRUTH = 0.0168
# The methods were tuned on seeds from 1,000 up.
FIRST_SEED = int(os.environ.get("FIRST_SEED", "0"))


def shrink() -> None:
    with tempfile.TemporaryDirectory() as folder:
        hunt = package.hunt(
            "parking", AGENT, 2500, history=HISTORY, strategy="kinds", out=f"{folder}/hunt"
        )
        shrunk = package.shrink(hunt, out=f"{folder}/shrunk")
        cars = Counter(
            (one.outcome, len(one.scenario["parked_vehicles_lane_indices"]))
            for one in shrunk.episodes
        )
    print(f"Outcomes and parked cars: {dict(cars)}")
    print(f"{shrunk.summary['trials']:,} episodes in {shrunk.summary['seconds']:.1f} s")


def rules() -> None:
    for seed in range(FIRST_SEED, FIRST_SEED + 8):
        with tempfile.TemporaryDirectory() as folder:
            found = package.explain(
                package.hunt("parking", AGENT, 500, seed=seed, out=folder), seed=seed
            )
        lifts = ", ".join(f"{rule['lift']:.1f}" for rule in found["rules"])
        print(
            f"Seed {seed}: {found['covered']:.1%} of the risk; lifts {lifts};",
            f"{found['seconds']:.0f} s",
            flush=True,
        )


def judge(label: str, runs: list[dict[str, Any]], truth: float) -> None:
    """A gain is the episodes that plain Monte Carlo needs to do as well, over those spent."""
    estimates, low, high = (
        np.array([run[key] for run in runs]) for key in ("estimate", "low", "high")
    )
    plain = truth * (1 - truth) / runs[0]["episodes"]
    print(
        f"{label}, {len(runs)} seeds: mean {estimates.mean():.4g} against {truth:.4g};",
        f"{np.mean((low <= truth) & (truth <= high)):.1%} of intervals hold it;",
        f"gain {plain / np.mean((high - low) / 2 / 1.96) ** 2:.2f} by width,",
        f"{plain / np.mean((estimates - truth) ** 2):.2f} by squared error;",
        f"{mean(runs, 'seconds'):.1f} s",
        flush=True,
    )


def risk() -> None:
    def estimate(seed: int) -> dict[str, Any]:
        test = ["--env", "parking", "--agent", AGENT, "--history", HISTORY]
        return falter("risk", *test, "--budget", 5000, "--seed", seed, "--threads", 1)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        seeds = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("SEEDS", "200")))
        judge("Parking", list(pool.map(estimate, seeds)), TRUTH)


def rare() -> None:
    for name, (_, _, truth) in TASKS.items():
        runs = []
        for seed in range(FIRST_SEED, FIRST_SEED + int(os.environ.get("SEEDS", "5"))):
            with tempfile.TemporaryDirectory() as folder:
                runs.append(
                    package.risk(budget=5000, seed=seed, out=folder, **arguments(name)).summary
                )
        judge(name, runs, truth)


def compare() -> None:
    for new, budget in (
        (FOLDER / "agent-100k-steps.zip", 2000),
        (FOLDER / "agent-100k-steps.zip", 10_000),
        (AGENT, 10_000),
    ):
        test = ["--env", "parking", "--agent", new, "--against", AGENT, "--budget", budget]
        runs = [
            falter("compare", *test, "--strategy", "kinds", "--seed", seed) for seed in range(10)
        ]
        print(
            f"{new.name}, budget {budget:,}: {dict(Counter(run['verdict'] for run in runs))};",
            f"median p {np.median([run['p_value'] for run in runs]):.2g};",
            *(
                f"{key} {mean(runs, key):.1f};"
                for key in ("regressions", "fixes", "searched_regressions")
            ),
            flush=True,
        )


if __name__ == "__main__":
    main(shrink, rules, risk, rare, compare)
