"""What an oracle asks a trainer to learn, as Gymnasium environments."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

import gymnasium
import numpy as np
from numpy.typing import NDArray

from falter import _native, _pulse
from falter._plain import to_json

Observation = NDArray[np.float32]


@dataclass
class Task:
    """Train for about `steps` steps, with the discount `gamma`, on what `make_env` makes."""

    name: str
    oracle: Literal["probes", "lpea", "lpea-published"]
    steps: int
    seed: int
    gamma: float
    epochs: int | None  # where set: collect one rollout, and optimise on it this many times
    _assignment: str = field(repr=False)
    _made: int = field(default=0, repr=False)
    _taken: int = field(default=0, repr=False)

    @classmethod
    def _of(cls, assignment: str) -> "Task":
        stated = json.loads(assignment)
        del stated["subject"]
        return cls(**stated, _assignment=assignment)

    def make_env(self) -> "TaskEnv":
        """A new environment. Unless `reset` gets a seed, each has its own, which `seed` fixes."""
        self._made += 1
        return TaskEnv(self, (self._made << 32) + self.seed)

    def _count_step(self) -> None:
        _pulse.beat()
        self._taken += 1
        # Far past any rollout size or warm-up, so only a loop that never ends gets here.
        if self.steps and self._taken > 20 * self.steps + 200_000:
            raise TimeoutError(
                f"the trainer has taken {self._taken:,} steps, and task.steps is {self.steps:,}"
            )


class TaskEnv(gymnasium.Env[Observation, Any]):
    """A plant also has its `matrices`: A, B, the Riccati solution X, the gain K, and V's P."""

    def __init__(self, task: Task, seed: int) -> None:
        exam = _native.Exam(task._assignment)
        described = json.loads(exam.describe())
        low, high, size = exam.observations()
        self.observation_space = gymnasium.spaces.Box(low, high, (size,), np.float32, seed)
        if box := described["actions"].get("box"):
            lows, highs = (np.array(box[end], np.float32) for end in ("low", "high"))
            self.action_space = gymnasium.spaces.Box(lows, highs, seed=seed)
        else:
            self.action_space = gymnasium.spaces.Discrete(
                described["actions"]["discrete"], seed=seed
            )
        self.matrices = {name: np.array(rows) for name, rows in described["plant"].items()}
        self._task, self._seed, self._sitting = task, seed, exam.sitting(seed)

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy starts afresh.
        return TaskEnv, (self._task, self._seed)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        start = self._sitting.reset(None if seed is None else seed % 2**64)
        return np.array(start, np.float32), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self._task._count_step()
        observation, reward, terminated, truncated = self._sitting.step(
            as_array(action).ravel().tolist()
        )
        return np.array(observation, np.float32), reward, terminated, truncated, {}


def as_array(numbers: Any) -> NDArray[np.float64]:
    if hasattr(numbers, "detach"):
        numbers = numbers.detach().cpu().numpy()
    return np.asarray(numbers, np.float64)


def plant(
    index: int = 0,
    *,
    seed: int = 0,
    states: int = 2,
    inputs: int | None = None,
    continuous_time: bool = False,
    reward: Literal["level", "fall"] = "level",
) -> TaskEnv:
    """The plant that LPEA trains on at this index, with these settings."""
    design = {
        "seed": seed,
        "states": states,
        "inputs": inputs,
        "continuous_time": continuous_time,
        "reward": reward,
    }
    return Task._of(_native.Exam.plant_assignment(to_json(design, "a plant"), index)).make_env()


def sample_task(probe: str, continuous: bool = False, steps: int = 1024) -> Task:
    """A probe's task, to try a trainer on by hand."""
    return Task._of(_native.Exam.probe_assignment(probe, continuous, steps))
