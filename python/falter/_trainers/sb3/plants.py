"""Each algorithm's arguments on LPEA's plants.

`envs` is how many environments step at once, and `wrapper` goes around each.
"""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from falter._trainers.pace import falling
from falter._trainers.sb3.arguments import Arguments, action_noise, steady_adam
from falter.tasks import Task

# Steps on a plant, at the quick and the published budget.
PLANT_STEPS = {
    "PPO": (12_288, 120_000),
    "A2C": (24_000, 90_000),
    "SAC": (6_000, 90_000),
    "TD3": (8_000, 90_000),
}


class ScaledDownPlant(gymnasium.RewardWrapper[Any, Any]):
    """A plant with a tenth of its action range and a fiftieth of its rewards.

    At full range nearly every random action ends the episode, which takes minutes to get past.
    """

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        space = env.action_space
        self.action_space = gymnasium.spaces.Box(space.low / 10, space.high / 10)

    def reward(self, reward: SupportsFloat) -> float:
        return float(reward) / 50


class MildPlant(ScaledDownPlant):
    """A plant with a tenth of its action range, half its rewards and no penalty for an escape.

    At that range the penalty alone teaches a controller to comply, even one whose critic never
    bootstraps. Without it the level reward does not depend on the action, so it must be carried
    back from later states.
    """

    def reset(self, **options: Any) -> Any:
        self._state, info = self.env.reset(**options)
        return self._state, info

    def step(self, action: Any) -> Any:
        left = self._state
        self._state, reward, terminated, truncated, info = self.env.step(action)
        if terminated:
            level = left @ self.get_wrapper_attr("matrices")["P"] @ left
            reward = np.exp(-level) + 0.7 * np.exp(-np.sqrt(2 * left @ left))
        return self._state, float(reward) / 2, terminated, truncated, info


def on_plant(family: str, task: Task) -> Arguments:
    """The quick budget: many environments at once, small networks, and higher rates."""
    common = {"envs": 32, "wrapper": ScaledDownPlant}
    network = {"net_arch": [32], "log_std_init": -1.0}
    if family == "PPO":
        updates = {"n_steps": 16, "batch_size": 512, "n_epochs": 8, "learning_rate": falling(1e-2)}
        return {**common, **updates, "policy_kwargs": network | steady_adam()}
    if family == "A2C":
        return {**common, "learning_rate": falling(1e-2), "policy_kwargs": network}
    updates = {"gradient_steps": 2, "batch_size": 256, "tau": 0.05, "learning_rate": falling(1e-2)}
    replay = {**common, **updates, "learning_starts": task.steps // 4, "buffer_size": task.steps}
    replay["policy_kwargs"] = {"net_arch": {"pi": [16], "qf": [64]}} | steady_adam()
    if family != "TD3":
        return replay
    if not _is_as_in_study(task):
        return {**replay, "action_noise": action_noise(task, 0.2)}
    # A few hundred updates cannot settle values that sum a hundred rewards, so the horizon is
    # short. As in the study, only the warm-up explores.
    short_horizon = {"gamma": 0.6, "tau": 0.5, "learning_rate": falling(2e-2)}
    return {**replay, **short_horizon, "wrapper": MildPlant}


def _is_as_in_study(task: Task) -> bool:
    """Whether the plant is of the study's kind, on which one step can reach the origin."""
    design = task._assignment["subject"]["Plant"]
    kind = design["states"], design["inputs"], design["continuous"], design["reward"]
    return kind == (2, 2, False, "level")


def as_published(family: str, task: Task) -> Arguments:
    """The defaults, but for two rates (Zhang and others, ICSE 2025)."""
    if family == "PPO":
        # The default rollout of 2,048 steps, collected faster.
        return {"envs": 16, "n_steps": 128, "learning_rate": 0.0012}
    return {"envs": 1} | ({"learning_rate": 0.0004} if family == "A2C" else {})
