"""Finds where a reinforcement learning agent fails."""

import importlib
from typing import TYPE_CHECKING, Any

from falter._native import VERSION as __version__
from falter.api import hunt, load, measure_coverage, resume, run
from falter.checking import Check, Finding, check_trainer, declare
from falter.disturbances import Disturbance
from falter.episode import Episode
from falter.errors import BrokenError, FalterError, GateError, GateWarning, InputError
from falter.fields import Angle, Choice, Field, Integer, Real, Seed, Subset, Vector
from falter.findings import (
    Clips,
    Diagnosis,
    Explanation,
    Findings,
    Inspection,
    Replay,
    ReplayedCase,
    SavedSuite,
    Study,
    SurrogateFit,
    SurrogateTuning,
)
from falter.inspecting import inspect
from falter.research import fit_surrogate, study, tune_surrogate
from falter.result import (
    ComparisonResult,
    CoverageResult,
    Record,
    Result,
    RiskResult,
    TolerancesResult,
)
from falter.robots import diagnose
from falter.strategies import Search
from falter.triage import (
    compare,
    explain,
    mark_avoidable,
    replay,
    risk,
    save_suite,
    shrink,
    tolerances,
    watch,
)

if TYPE_CHECKING:
    from falter.recording import RecordScenarios
    from falter.tasks import Task, plant
    from falter.training import TrainOnCauses

__all__ = [
    "Angle",
    "BrokenError",
    "Check",
    "Choice",
    "Clips",
    "ComparisonResult",
    "CoverageResult",
    "Diagnosis",
    "Disturbance",
    "Episode",
    "Explanation",
    "FalterError",
    "Field",
    "Finding",
    "Findings",
    "GateError",
    "GateWarning",
    "InputError",
    "Inspection",
    "Integer",
    "Real",
    "Record",
    "RecordScenarios",
    "Replay",
    "ReplayedCase",
    "Result",
    "RiskResult",
    "SavedSuite",
    "Search",
    "Seed",
    "Study",
    "Subset",
    "SurrogateFit",
    "SurrogateTuning",
    "Task",
    "TolerancesResult",
    "TrainOnCauses",
    "Vector",
    "__version__",
    "check_trainer",
    "compare",
    "declare",
    "diagnose",
    "explain",
    "fit_surrogate",
    "hunt",
    "inspect",
    "load",
    "mark_avoidable",
    "measure_coverage",
    "plant",
    "replay",
    "resume",
    "risk",
    "run",
    "save_suite",
    "shrink",
    "study",
    "tolerances",
    "tune_surrogate",
    "watch",
]


def __getattr__(name: str) -> Any:
    # These are imported on first use, as Gymnasium takes longer to import than many commands run.
    modules = {
        "RecordScenarios": "recording",
        "Task": "tasks",
        "TrainOnCauses": "training",
        "plant": "tasks",
    }
    if module := modules.get(name):
        return getattr(importlib.import_module(f"falter.{module}"), name)
    if name == "coverage":
        return importlib.import_module("falter.coverage")
    raise AttributeError(f"module 'falter' has no attribute {name!r}")
