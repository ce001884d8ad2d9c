"""falter's own hunt on a task, through the Python API and a one-step Gymnasium environment."""

import tempfile
import time
from typing import Any

import falter
import gymnasium
import numpy as np
from task import Field, Task


class OneStep(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,), np.float64)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, task: Task) -> None:
        self.task = task

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, ...]:
        started = time.process_time()
        self.margin, self.failed = self.task.play(self.task.point(options), seed or 0)
        PLAYING[0] += time.process_time() - started
        return np.zeros(1), {}

    def step(self, action: Any) -> tuple[Any, ...]:
        return np.array([self.margin]), self.margin, True, False, {"is_success": not self.failed}


# The CPU seconds that this process has spent inside tasks.
PLAYING = [0.0]


def declared(field: Field) -> Any:
    if field.is_choice:
        return falter.Choice([f"option {place}" for place in range(field.count)])
    return falter.Integer(0, field.count - 1) if field.count else falter.Real(field.low, field.high)


def hunt(task: Task, budget: int, seed: int, strategy: str = "default") -> dict[str, Any]:
    """Each failure's positions by its index, the causes, and the CPU seconds outside the task."""
    is_constrained = type(task).is_valid is not Task.is_valid
    started = time.process_time() - PLAYING[0]
    with tempfile.TemporaryDirectory() as folder:
        result = falter.hunt(
            lambda: OneStep(task),
            lambda seen: np.zeros(len(seen), dtype=int),
            budget,
            space={field.name: declared(field) for field in task.fields},
            constraints=[lambda scenario: task.is_valid(task.point(scenario))] * is_constrained,
            strategy=strategy,
            seed=seed,
            workers=0,
            threads=1,
            out=f"{folder}/run",
        )
        seconds = time.process_time() - PLAYING[0] - started
        failures = {each.index: task.point(each.scenario).tolist() for each in result.failures}
        return {"failures": failures, "causes": result.summary.get("causes"), "seconds": seconds}
