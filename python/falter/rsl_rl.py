"""rsl_rl's algorithms, and subclasses of them, as trainers."""

from falter._trainers.rsl_rl.trainer import Trainer

__all__ = ["Trainer"]
