"""What each public function does with its arguments. The commands themselves are in Rust."""

import os
from pathlib import Path
from typing import Any

from falter import _native
from falter.findings import (
    Clips,
    Diagnosis,
    Explanation,
    Findings,
    Inspection,
    Replay,
    SavedSuite,
    Study,
    SurrogateFit,
    SurrogateTuning,
    request,
)
from falter.result import ComparisonResult, CoverageResult, Result, RiskResult, TolerancesResult

Arguments = dict[str, Any]

DEFAULT_BUDGET = 1000


def hunt(arguments: Arguments) -> Result:
    return Result._of_call(request("hunt", _with_budget(arguments, unless="time")), arguments)


def run(arguments: Arguments) -> Result:
    return Result._of_call(request("run", arguments), arguments)


def measure_coverage(arguments: Arguments) -> CoverageResult:
    return CoverageResult._of_call(request("coverage", arguments), arguments)


def risk(arguments: Arguments) -> RiskResult:
    if "run" not in arguments and _is_a_run(arguments.get("env")):
        arguments["run"] = arguments.pop("env")
    if isinstance(history := arguments.get("history"), Result):
        arguments["history"] = history.out
    if "run" in arguments:
        arguments = _starting_from("run", arguments)
    findings = request("risk", _with_budget(arguments, unless="scenarios"))
    return RiskResult._of_call(findings, arguments)


def compare(arguments: Arguments) -> ComparisonResult:
    findings = request("compare", _with_budget(arguments, unless="scenarios"))
    return ComparisonResult._of_call(findings, arguments)


def tolerances(arguments: Arguments) -> TolerancesResult:
    return TolerancesResult._of_call(request("tolerances", arguments), arguments)


def shrink(arguments: Arguments) -> Result:
    arguments = _starting_from("run", arguments)
    return Result._of_call(request("shrink", arguments), arguments)


def mark_avoidable(arguments: Arguments) -> Result:
    arguments = _starting_from("run", arguments)
    return Result._of_call(request("compare", arguments), arguments)


def inspect(arguments: Arguments) -> Inspection:
    arguments = dict(arguments)
    return Inspection.of_command("inspect", {"name": arguments.pop("agent"), **arguments})


def explain(arguments: Arguments) -> Explanation:
    return Explanation.of_command("explain", _starting_from("run", arguments))


def diagnose(arguments: Arguments) -> Diagnosis:
    return Diagnosis.of_command("diagnose", arguments)


def save_suite(arguments: Arguments) -> SavedSuite:
    return SavedSuite.of_command("suite", _starting_from("run", arguments))


def replay(arguments: Arguments) -> Replay:
    return Replay.of_command("replay", _starting_from("suite", arguments))


def watch(arguments: Arguments) -> Clips:
    return Clips.of_command("watch", _starting_from("run", arguments))


def fit_surrogate(arguments: Arguments) -> SurrogateFit:
    return SurrogateFit.of_command("fit", arguments)


def tune_surrogate(arguments: Arguments) -> SurrogateTuning:
    return SurrogateTuning.of_command("tune", arguments)


def study(arguments: Arguments) -> Study:
    arguments["study"] = arguments.pop("name", None)
    return Study.of_command("study", arguments)


def resume(arguments: Arguments) -> Result | Findings:
    folder = Path(arguments.pop("folder"))
    findings = request("resume", {**arguments, "dir": folder})
    return _class_for(findings)._of_call(findings, {}) if "kinds" in findings else findings


def load(folder: Path) -> Result:
    summary, _ = _native.stored_summary(folder)
    return _class_for(summary)(folder)


def _class_for(summary: dict[str, Any]) -> type[Result]:
    """The class that the command which made this run returns."""
    classes = {
        "estimate": RiskResult,
        "p_value": ComparisonResult,
        "cnc": CoverageResult,
        "tolerances": TolerancesResult,
    }
    return next((classes[key] for key in classes if key in summary), Result)


def _with_budget(arguments: Arguments, unless: str) -> Arguments:
    """Adds the default budget where nothing else could say when to stop."""
    if {"budget", "config", unless} & arguments.keys():
        return arguments
    return {**arguments, "budget": DEFAULT_BUDGET}


def _is_a_run(given: Any) -> bool:
    if isinstance(given, str | os.PathLike):
        return Path(given, _native.RUN_FILE).is_file()
    return isinstance(given, Result)


def _starting_from(name: str, arguments: Arguments) -> Arguments:
    """Makes that argument the command's source. A `Result` brings its Python objects along."""
    source = arguments.pop(name, None)
    if isinstance(source, Result):
        return {**source.objects, **arguments, "source": source.out}
    return {**arguments, "source": source}
