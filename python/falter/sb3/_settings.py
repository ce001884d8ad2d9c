"""Each algorithm's arguments on each oracle's tasks. `envs` is how many environments step at once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from stable_baselines3.common.noise import NormalActionNoise

from falter.tasks import Task

Arguments = dict[str, Any]

ENTROPY = 0.5
# Steps on a probe, and on a plant at LPEA's quick and published budgets.
STEPS = {
    "PPO": (4096, 60_000, 120_000),
    "A2C": (8192, 80_000, 90_000),
    "DQN": (4096, None, None),
    "SAC": (4096, 16_000, 90_000),
    "TD3": (4096, 24_000, 90_000),
}


def falling(rate: float) -> Callable[[float], float]:
    """A rate that reaches 0 at the end, so that estimates settle."""
    return lambda remaining: rate * max(remaining, 0.0)


def _noise(task: Task, deviation: float) -> NormalActionNoise:
    shape = task.make_env().action_space.shape or (1,)
    return NormalActionNoise(np.zeros(shape), np.full(shape, deviation))


def on_probe(family: str, task: Task) -> Arguments:
    common = {"envs": 16, "policy_kwargs": {"net_arch": [32, 32]}}
    rollouts = {**common, "n_steps": 8, "gae_lambda": 0.7}
    replay = {**common, "learning_starts": 256, "batch_size": 128, "buffer_size": task.steps + 256}
    if family == "PPO":
        rate, epochs = (3e-4, task.epochs) if task.epochs else (falling(5e-3), 4)
        return {**rollouts, "batch_size": 128, "n_epochs": epochs, "learning_rate": rate}
    if family == "A2C":
        return {**rollouts, "learning_rate": falling(3e-3)}
    if family == "DQN":
        schedule = {"exploration_fraction": 0.3, "exploration_final_eps": 0.25}
        updates = {"train_freq": 1, "target_update_interval": 80, "learning_rate": falling(1e-2)}
        return {**replay, **schedule, **updates}
    actor_critic = {**replay, "tau": 0.4, "learning_rate": falling(1e-2)}
    if family == "SAC":
        # The weight is fixed only where it is measured, so that its tuning is tested too.
        return {**actor_critic, "ent_coef": ENTROPY if task.name == "entropy" else "auto_0.1"}
    smoothing = {"target_policy_noise": 0.5, "target_noise_clip": 1.0}
    return {**actor_critic, **smoothing, "action_noise": _noise(task, 0.5), "learning_starts": 1024}


def on_plant(family: str, task: Task) -> Arguments:
    """The quick budget: many environments at once, small networks, and higher rates."""
    common = {"envs": 16, "policy_kwargs": {"net_arch": [32, 32]}}
    if family == "PPO":
        return {**common, "n_steps": 64, "batch_size": 256, "n_epochs": 8, "learning_rate": falling(5e-3)}
    if family == "A2C":
        return {**common, "learning_rate": falling(3e-3)}
    replay = {**common, "batch_size": 128, "tau": 0.02, "learning_rate": falling(3e-3)}
    return replay if family == "SAC" else {**replay, "action_noise": _noise(task, 0.02)}


def as_published(family: str, task: Task) -> Arguments:
    """The defaults, but for two rates (Zhang and others, ICSE 2025)."""
    rate = {"PPO": 0.0012, "A2C": 0.0004}.get(family)
    return {"envs": 1} | ({"learning_rate": rate} if rate else {})


ARGUMENTS = {"probes": on_probe, "lpea": on_plant, "lpea-published": as_published}
