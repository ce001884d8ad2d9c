"""Each algorithm's arguments on each oracle's tasks.

`envs` is how many environments step at once, and `wrapper` goes around each.
"""

from collections.abc import Callable
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from stable_baselines3.common.noise import NormalActionNoise

from falter.tasks import Task

Arguments = dict[str, Any]

ENTROPY = 0.5
# Steps on a probe, and on a plant at LPEA's quick and published budgets.
STEPS = {
    "PPO": (1664, 12_288, 120_000),
    "A2C": (2304, 24_000, 90_000),
    "DQN": (1536, None, None),
    "SAC": (1152, 6_000, 90_000),
    "TD3": (1536, 8_000, 90_000),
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


def falling(rate: float) -> Callable[[float], float]:
    """A rate that reaches 0 at the end, so that estimates settle."""
    return lambda remaining: rate * max(remaining, 0.0)


def _adam() -> Arguments:
    """With the usual momentum, so few updates would end in mid-swing."""
    return {"optimizer_kwargs": {"betas": (0.5, 0.99), "eps": 1e-5}}


def _noise(task: Task, deviation: float) -> NormalActionNoise:
    shape = task.make_env().action_space.shape or (1,)
    return NormalActionNoise(np.zeros(shape), np.full(shape, deviation))


def on_probe(family: str, task: Task) -> Arguments:
    """An update costs as much as a hundred steps, so there are few, at a high rate."""
    # A longer training takes smaller steps, but goes further. ReLU units die at high rates.
    rate_scale = min(1.0, STEPS[family][0] / task.steps) ** (
        0.4 if family in ("PPO", "A2C") else 0.8
    )
    network = {"net_arch": [32], "log_std_init": -0.5}
    rollouts = {"envs": 16, "n_steps": 8, "gae_lambda": 0.7, "policy_kwargs": network}
    if family == "PPO":
        rate, epochs = (1e-3, task.epochs) if task.epochs else (falling(rate_scale * 2e-2), 3)
        updates = {"batch_size": 128, "n_epochs": epochs, "learning_rate": rate}
        return {**rollouts, **updates, "policy_kwargs": network | _adam()}
    if family == "A2C":
        return {**rollouts, "learning_rate": falling(rate_scale * 1e-2)}
    replay = {"learning_starts": task.steps // 6, "batch_size": 256, "buffer_size": task.steps + 64}
    if family == "DQN":
        if task.name == "explore":
            # A random warm-up would explore in the algorithm's place.
            replay["learning_starts"] = 0
        schedule = {"exploration_fraction": 0.3, "exploration_final_eps": 0.25}
        updates = {
            "train_freq": 1,
            "target_update_interval": 32,
            "learning_rate": falling(rate_scale * 2e-2),
        }
        return {
            **replay,
            **schedule,
            **updates,
            "envs": 16,
            "policy_kwargs": {"net_arch": [32]} | _adam(),
        }
    updates = {
        "envs": 32,
        "gradient_steps": 2,
        "tau": 0.7,
        "learning_rate": falling(rate_scale * 3e-2),
    }
    actor_critic = {
        **replay,
        **updates,
        "policy_kwargs": {"net_arch": {"pi": [16], "qf": [64]}} | _adam(),
    }
    if family == "SAC":
        # The weight is fixed only where it is measured, so that its tuning is tested too.
        return {**actor_critic, "ent_coef": ENTROPY if task.name == "entropy" else "auto_0.05"}
    smoothing = {"target_policy_noise": 0.5, "target_noise_clip": 1.0}
    return {**actor_critic, **smoothing, "action_noise": _noise(task, 0.5)}


def on_plant(family: str, task: Task) -> Arguments:
    """The quick budget: many environments at once, small networks, and higher rates."""
    common = {"envs": 32, "wrapper": ScaledDownPlant}
    network = {"net_arch": [32], "log_std_init": -1.0}
    if family == "PPO":
        updates = {"n_steps": 16, "batch_size": 512, "n_epochs": 8, "learning_rate": falling(1e-2)}
        return {**common, **updates, "policy_kwargs": network | _adam()}
    if family == "A2C":
        return {**common, "learning_rate": falling(1e-2), "policy_kwargs": network}
    updates = {"gradient_steps": 2, "batch_size": 256, "tau": 0.05, "learning_rate": falling(1e-2)}
    replay = {**common, **updates, "learning_starts": task.steps // 4, "buffer_size": task.steps}
    replay["policy_kwargs"] = {"net_arch": {"pi": [16], "qf": [64]}} | _adam()
    return {**replay, "action_noise": _noise(task, 0.2)} if family == "TD3" else replay


def as_published(family: str, task: Task) -> Arguments:
    """The defaults, but for two rates (Zhang and others, ICSE 2025)."""
    if family == "PPO":
        # The default rollout of 2,048 steps, collected faster.
        return {"envs": 16, "n_steps": 128, "learning_rate": 0.0012}
    return {"envs": 1} | ({"learning_rate": 0.0004} if family == "A2C" else {})


ARGUMENTS = {"probes": on_probe, "lpea": on_plant, "lpea-published": as_published}
