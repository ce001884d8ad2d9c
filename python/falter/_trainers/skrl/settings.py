"""falter's pace, in the words of skrl's configuration."""

from typing import Any

import torch
from skrl.resources.noises.torch import GaussianNoise

from falter._trainers.adapter import Family, Settings
from falter._trainers.envs import Bounds
from falter._trainers.pace import (
    FIRST_ENTROPY,
    FIXED_ENTROPY,
    GAE_LAMBDA,
    OFF_POLICY,
    TARGET_NOISE,
    TARGET_NOISE_CLIP,
    TRUST_REGION,
    Kind,
    Pace,
    entropy_bonus,
    epsilon,
    is_entropy_fixed,
)
from falter.tasks import Task


class BoundsNoise(GaussianNoise):
    """Its `std` is for actions within ±1. skrl's own is the same for actions of any range."""

    def __init__(self, *, radius: Any, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._radius = torch.as_tensor(radius)

    def sample(self, size: Any) -> Any:
        return self._radius * super().sample(size)


def agent_settings(family: Family, task: Task, pace: Pace, action_space: Any) -> Settings:
    settings = {
        "discount_factor": task.gamma,
        "learning_rate": pace.rate,
        "experiment": {"write_interval": 0, "checkpoint_interval": 0},
    }
    if family.kind in OFF_POLICY:
        return settings | _replay_settings(family.kind, task, pace, action_space)
    return settings | _rollout_settings(family, task, pace)


def _rollout_settings(family: Family, task: Task, pace: Pace) -> Settings:
    settings: Settings = {
        "rollouts": pace.rollout,
        "mini_batches": 1,
        "gae_lambda": GAE_LAMBDA,
        # Without this, a return runs on through a time-out into the next episode.
        "time_limit_bootstrap": True,
    }
    if family.kind != "a2c":
        settings["learning_epochs"] = pace.updates
    if family.kind == "trpo":
        settings["max_kl_divergence"] = TRUST_REGION
    else:
        settings["entropy_loss_scale"] = entropy_bonus(task)
    if family.name.startswith("RPO"):
        # At the usual 0.5, the perturbation is as wide as the policy that it perturbs.
        settings["alpha"] = 0.01
    return settings


def _replay_settings(kind: Kind, task: Task, pace: Pace, action_space: Any) -> Settings:
    settings: Settings = {
        # skrl updates at every step, however few environments there are.
        "gradient_steps": max(1, pace.updates // pace.rollout),
        "batch_size": pace.batch,
        "random_timesteps": pace.warm_up,
        "learning_starts": pace.warm_up,
    }
    if kind == "dqn":
        return settings | {
            "update_interval": pace.rollout,
            "target_update_interval": 2,
            "polyak": 1.0,
            "exploration_scheduler": lambda step, steps: epsilon(step / steps),
        }
    settings["polyak"] = pace.tau
    if kind == "sac":
        is_fixed = is_entropy_fixed(task)
        settings["learn_entropy"] = not is_fixed
        settings["initial_entropy_value"] = FIXED_ENTROPY if is_fixed else FIRST_ENTROPY
        return settings
    radius = Bounds(action_space).radius
    noise = {"radius": radius, "mean": 0.0, "device": "cpu"}
    settings["exploration_noise"] = BoundsNoise
    settings["exploration_noise_kwargs"] = noise | {"std": pace.deviation}
    if kind == "td3":
        settings["smooth_regularization_noise"] = BoundsNoise
        settings["smooth_regularization_noise_kwargs"] = noise | {"std": TARGET_NOISE}
        settings["smooth_regularization_clip"] = TARGET_NOISE_CLIP * float(radius.max())
    return settings
