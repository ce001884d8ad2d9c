"""Which planted causes each search finds, how soon, and which of them falter names."""

from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np
import own
from peers import PEERS
from planted import FAMILIES, PlantedTask
from runs import as_arrays, peer_failures

# Each layout's number is also the seed of its searches.
LAYOUTS = range(100, 104)
BUDGET = 1000
SMALL_BUDGET = 300


@dataclass
class Run:
    task: PlantedTask
    failures: dict[int, np.ndarray]
    causes: list[dict[str, Any]] | None = None
    seconds: float = 0.0

    def found(self, within: int) -> int:
        early = [point for index, point in self.failures.items() if index < within]
        return self.task.causes_found(early)

    def first_failure(self) -> int:
        return min(self.failures, default=BUDGET) + 1

    def named(self) -> int:
        """How many planted causes are reported exactly once with exactly their fields."""
        return sum(count == 1 for count in self.reports())

    def wrong(self) -> int:
        """How many reported causes are duplicates, or have no planted cause's fields."""
        return len(self.causes or []) - sum(count > 0 for count in self.reports())

    def reports(self) -> list[int]:
        reported = [set(cause["conditions"]) for cause in self.causes or []]
        planted = [{f"x{field}" for field in cause.fields} for cause in self.task.causes]
        return [reported.count(fields) for fields in planted]


def hunted(task: PlantedTask, budget: int) -> Run:
    result = own.hunt(task, budget, task.layout)
    return Run(task, as_arrays(result["failures"]), result["causes"], result["seconds"])


def share(runs: list[Run], count: Any) -> str:
    planted = sum(len(run.task.causes) for run in runs)
    return f"{sum(map(count, runs)) / planted:.0%}" if planted else "-"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def of_family(runs: list[Run], family: str) -> list[Run]:
    return [run for run in runs if family in (run.task.family, "all")]


def show() -> None:
    tasks = [PlantedTask(family, layout) for family in FAMILIES for layout in LAYOUTS]
    with_causes = [task for task in tasks if task.causes]
    full = [hunted(task, BUDGET) for task in tasks]
    small = [hunted(task, SMALL_BUDGET) for task in with_causes]
    peers = {
        peer: [Run(task, peer_failures(peer, task, BUDGET, task.layout)) for task in with_causes]
        for peer in PEERS
    }
    for budget, ours in ((BUDGET, full), (SMALL_BUDGET, small)):
        row(f"Found in {budget}", "falter", *peers)
        for family in [*FAMILIES[:-1], "all"]:
            searches = (of_family(runs, family) for runs in (ours, *peers.values()))
            row(family, *(share(runs, lambda run, n=budget: run.found(n)) for runs in searches))

    row("Family", "Planted", "Named", "Reported", "Wrong", "Checked", "ms an episode")
    for family in [*FAMILIES, "all"]:
        runs = of_family(full, family)
        causes = [cause for run in runs for cause in run.causes or []]
        row(
            family,
            sum(len(run.task.causes) for run in runs),
            share(runs, Run.named),
            len(causes),
            sum(run.wrong() for run in runs),
            sum(cause["checked"] for cause in causes),
            f"{1000 * sum(run.seconds for run in runs) / (BUDGET * len(runs)):.2f}",
        )

    row("First failure, median", "Tasks", "Peer", "falter on the same tasks")
    for peer, runs in peers.items():
        tasks_played = [run.task for run in runs]
        ours = [run for run in full if run.task in tasks_played]
        row(peer, len(runs), *(median(map(Run.first_failure, each)) for each in (runs, ours)))
