"""A task's environments, as the adapters hand them to a library."""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from falter.tasks import Task, as_array


class ScaledDownPlant(gymnasium.RewardWrapper[Any, Any]):
    """A plant with a tenth of its action range and a fiftieth of its rewards.

    At full range nearly every random action ends the episode, which takes minutes to get past.
    """

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        space = env.action_space
        self.action_space = Box(space.low / 10, space.high / 10, seed=space.np_random)

    def reward(self, reward: SupportsFloat) -> float:
        return float(reward) / 50


class Bounds:
    """Converts between actions within ±1 and those of a space."""

    def __init__(self, space: Any) -> None:
        self.centre: NDArray[np.float32] = (space.high + space.low) / 2
        self.radius: NDArray[np.float32] = (space.high - space.low) / 2

    def from_unit(self, actions: Any) -> NDArray[np.float64]:
        return as_array(self.centre + self.radius * as_array(actions).clip(-1.0, 1.0))


class UnitActions(gymnasium.ActionWrapper[Any, Any, Any]):
    """Clips actions to ±1 and scales them, for a library that leaves this to the environment."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._bounds = Bounds(env.action_space)
        self.action_space = Box(-1.0, 1.0, env.action_space.shape, seed=env.action_space.np_random)

    def action(self, action: Any) -> Any:
        return self._bounds.from_unit(action)


def env_to_train_on(task: Task) -> gymnasium.Env[Any, Any]:
    env = task.make_env()
    return env if task.oracle == "probes" else ScaledDownPlant(env)


def env_with_unit_actions(task: Task) -> gymnasium.Env[Any, Any]:
    env = env_to_train_on(task)
    return UnitActions(env) if isinstance(env.action_space, Box) else env
