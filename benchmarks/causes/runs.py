"""A peer's search on one task. Its result is kept under target/, as falter cannot change it."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import peers
from task import Task

KEPT = Path(__file__).parents[2] / "target" / "benchmarks" / "causes"


def peer_failures(peer: str, task: Task, budget: int, seed: int) -> dict[int, np.ndarray]:
    path = KEPT / f"{task.name}-{peer}-{budget}-{seed}.json"
    if not path.exists():
        found = peers.search(peer, task, budget, seed)
        KEPT.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(found))
    return as_arrays(json.loads(path.read_text()))


def as_arrays(failures: dict[Any, list[float]]) -> dict[int, np.ndarray]:
    return {int(index): np.array(point) for index, point in failures.items()}
