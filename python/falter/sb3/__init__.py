"""Stable-Baselines3's PPO, A2C, DQN, SAC and TD3, and subclasses of them, as trainers."""

from falter._importing import import_extra

import_extra("stable_baselines3")

from falter.sb3._trainer import Trainer  # noqa: E402

__all__ = ["Trainer"]
