"""Failures, and the share of the failing cells reached, on a published task."""

from collections import Counter
from statistics import mean

import numpy as np
import own
from peers import PEERS
from planted_tables import row
from runs import as_arrays, peer_failures
from task import Task

BUDGET = 5000
EARLY = 2000
CELLS = 8
# Random episodes that weigh the cells, and seeds. LunarLander takes 20 ms an episode.
EFFORT = {"cartpole": (200_000, 1), "acas-xu": (300_000, 1), "lunar-lander": (10_000, 1)}
REFERENCE_SEED = 1000


def cell(point: np.ndarray) -> tuple[int, ...]:
    return tuple(np.minimum(point * CELLS, CELLS - 1).astype(int))


def show(task: Task) -> None:
    episodes, seeds = EFFORT[task.name]
    reference = peer_failures("random", task, episodes, REFERENCE_SEED)
    weights = Counter(map(cell, reference.values()))
    print(
        f"{task.name}: {len(reference)} of {episodes} random episodes fail, in {len(weights)} cells"
    )

    def covered(failures: dict[int, np.ndarray], within: int) -> float:
        cells = {cell(point) for index, point in failures.items() if index < within}
        return sum(weights[each] for each in cells) / len(reference)

    def summarise(name: str, runs: list[dict], early_runs: list[dict]) -> None:
        failures = mean(map(len, runs))
        cells = mean(covered(run, BUDGET) for run in runs)
        early = mean(covered(run, EARLY) for run in early_runs)
        row(name, len(runs), f"{failures:,.0f}", f"{cells:.1%}", f"{early:.1%}")

    def hunts(budget: int) -> list[dict]:
        return [as_arrays(own.hunt(task, budget, seed)["failures"]) for seed in range(seeds)]

    row("Search", "Seeds", "Failures", "Cells", f"Cells at {EARLY}")
    summarise("falter", hunts(BUDGET), hunts(EARLY))
    for peer in PEERS:
        # TPE takes minutes for each run.
        own_seeds = range(1 if peer == "tpe" else seeds)
        runs = [peer_failures(peer, task, BUDGET, seed) for seed in own_seeds]
        summarise(peer, runs, runs)
