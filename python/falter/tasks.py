"""What an oracle asks a trainer to learn, as Gymnasium environments."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import gymnasium
import numpy as np
from numpy.typing import NDArray

from falter import _native
from falter._support import spaces
from falter._support.conversion import to_plain
from falter._workers import heartbeat
from falter.vector import Autoreset, TensorEnv, vector_env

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
    _assignment: dict[str, Any] = field(repr=False)
    _envs_made: int = field(default=0, repr=False)
    _steps_taken: int = field(default=0, repr=False)

    @classmethod
    def _of(cls, assignment: dict[str, Any]) -> "Task":
        stated = {key: value for key, value in assignment.items() if key != "subject"}
        return cls(**stated, _assignment=assignment)

    @cached_property
    def _oracle(self) -> _native.OracleTask:
        """Shared by the task's environments, since it records the actions that they receive."""
        return _native.OracleTask(self._assignment)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_oracle"}

    def make_env(self) -> "TaskEnv":
        """A new environment. Unless `reset` gets a seed, each has its own, which `seed` fixes."""
        self._envs_made += 1
        return TaskEnv(self, (self._envs_made << 32) + self.seed)

    def make_vector_env(
        self, count: int, autoreset: Autoreset = "next-step"
    ) -> gymnasium.vector.SyncVectorEnv:
        """`count` new environments as one of Gymnasium's, by default in its default mode."""
        return vector_env(self.make_env, count, autoreset)

    def make_tensor_env(self, count: int) -> TensorEnv:
        """`count` new environments that take and give PyTorch tensors, as Isaac Lab's do."""
        return TensorEnv(self.make_env, count)

    def _count_step(self) -> None:
        heartbeat.beat()
        self._steps_taken += 1
        # Far past any rollout size or warm-up, so only a loop that never ends gets here.
        if self.steps and self._steps_taken > 20 * self.steps + 200_000:
            raise TimeoutError(
                f"the trainer has taken {self._steps_taken:,} steps, "
                f"and task.steps is {self.steps:,}"
            )


class TaskEnv(gymnasium.Env[Observation, Any]):
    """A plant also has its `matrices`: A, B, the Riccati solution X, the gain K, and V's P."""

    def __init__(self, task: Task, seed: int) -> None:
        native = task._oracle
        described = native.describe()
        low, high, size = native.observations()
        self.observation_space = gymnasium.spaces.Box(low, high, (size,), np.float32, seed)
        self.action_space = spaces.action_space_of(described["actions"], seed)
        self.matrices = {name: np.array(rows) for name, rows in described["plant"].items()}
        self._task = task
        self._seed = seed
        self._simulation = native.simulation(seed)

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy starts afresh.
        return TaskEnv, (self._task, self._seed)

    def __deepcopy__(self, _: dict[int, Any]) -> "TaskEnv":
        return TaskEnv(self._task, self._seed)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        start = self._simulation.reset(None if seed is None else seed % 2**64)
        return np.array(start, np.float32), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self._task._count_step()
        observation, reward, terminated, truncated = self._simulation.step(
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
    return Task._of(
        _native.OracleTask.plant_assignment(to_plain(design, "a plant"), index)
    ).make_env()


def sample_task(probe: str, continuous: bool = False, steps: int = 1024) -> Task:
    """A probe's task, to try a trainer on by hand."""
    return Task._of(_native.OracleTask.probe_assignment(probe, continuous, steps))
