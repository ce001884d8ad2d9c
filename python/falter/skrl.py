"""skrl's algorithms, and subclasses of them, as trainers."""

from falter._trainers.skrl.trainer import Trainer

__all__ = ["Trainer"]
