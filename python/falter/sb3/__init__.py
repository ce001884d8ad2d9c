"""Stable-Baselines3's PPO, A2C, DQN, SAC and TD3, and subclasses of them, as trainers; and a
callback that follows neuron coverage."""

from falter._support.importing import import_extra

import_extra("stable_baselines3")

from falter._trainers.sb3.trainer import Trainer  # noqa: E402
from falter.sb3._coverage import CoverageCallback  # noqa: E402

__all__ = ["CoverageCallback", "Trainer"]
