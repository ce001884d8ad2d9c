"""Finds where a reinforcement learning agent fails."""

from typing import TYPE_CHECKING, Any

from falter._native import VERSION as __version__
from falter.api import hunt, load, run
from falter.episode import Episode
from falter.errors import BrokenError, FalterError, InputError
from falter.fields import Angle, Choice, Field, Integer, Real, Seed, Subset, Vector
from falter.result import Record, Result

if TYPE_CHECKING:
    from falter.recording import RecordScenarios

__all__ = [
    "Angle",
    "BrokenError",
    "Choice",
    "Episode",
    "FalterError",
    "Field",
    "InputError",
    "Integer",
    "Real",
    "Record",
    "RecordScenarios",
    "Result",
    "Seed",
    "Subset",
    "Vector",
    "__version__",
    "hunt",
    "load",
    "run",
]


def __getattr__(name: str) -> Any:
    # Importing Gymnasium takes longer than many native commands.
    if name == "RecordScenarios":
        from falter.recording import RecordScenarios

        return RecordScenarios
    raise AttributeError(f"module 'falter' has no attribute {name!r}")
