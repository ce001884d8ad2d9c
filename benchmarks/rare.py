"""Tasks whose failure probability is known, and small. An episode is one step, and its return
is its distance from failing."""

from collections.abc import Callable
from typing import Any, ClassVar

import gymnasium
import numpy as np
from scipy import stats

UNIT = {"low": 0.0, "high": 1.0}
NORMAL = {"low": -9.0, "high": 9.0, "sd": 1.0, "mean": 0.0}
# Each cube lies in three of the nine fields, and holds a third of a thousandth of the space.
CENTRES = np.array([[0.2, 0.7, 0.4], [0.8, 0.3, 0.6], [0.5, 0.15, 0.85]])
REACH = (1e-3 / 3) ** (1 / 3) / 2
# Each has its fields, its return and its probability of a return below 0.
TASKS: dict[str, tuple[list[dict[str, float]], Callable[[Any], float], float]] = {
    "corner": ([UNIT] * 5, lambda x: 0.9 - x.min(), 1e-5),
    "ball": (
        [UNIT] * 4,
        lambda x: np.linalg.norm(x[:3] - [0.3, 0.6, 0.8]) - 0.0134,
        4 / 3 * np.pi * 0.0134**3,
    ),
    "three cubes": (
        [UNIT] * 9,
        lambda x: np.abs(x.reshape(3, 3) - CENTRES).max(axis=1).min() - REACH,
        1 - (1 - 1e-3 / 3) ** 3,
    ),
    "sum": ([NORMAL] * 8, lambda x: 4.265 - x.sum() / np.sqrt(8), stats.norm.sf(4.265)),
    "two-sided": (
        [NORMAL] * 3,
        lambda x: 4.42 - abs(x[0] + x[1]) / np.sqrt(2),
        2 * stats.norm.sf(4.42),
    ),
}


class Rare(gymnasium.Env):
    observation_space: ClassVar = gymnasium.spaces.Box(-1, 1, (1,))
    action_space: ClassVar = gymnasium.spaces.Discrete(1)

    def __init__(self, task: str) -> None:
        self.distance = TASKS[task][1]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.point = np.array(list(options.values()))
        return np.zeros(1, np.float32), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return np.zeros(1, np.float32), float(self.distance(self.point)), True, False, {}


def arguments(task: str) -> dict[str, Any]:
    """The test, for falter's functions."""
    return {
        "env": lambda: Rare(task),
        "agent": lambda observations: np.zeros(len(observations), int),
        "space": {f"x{number}": field for number, field in enumerate(TASKS[task][0])},
        "failure": {"return_below": 0},
        "workers": 0,
    }
