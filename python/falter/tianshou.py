"""Tianshou's algorithms, and subclasses of them, as trainers."""

from falter._trainers.tianshou.trainer import Trainer

__all__ = ["Trainer"]
