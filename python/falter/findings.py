"""The results of the commands that do not make a run."""

import json
from pathlib import Path
from typing import Any, Literal, cast

from typing_extensions import Self

from falter import _native
from falter._bridge.arguments import prepared
from falter._support.outcomes import Gated, ReportPath, breach_in
from falter.errors import InputError

Status = Literal["pass", "fail", "expected", "flaky", "error"]


class Findings(Gated, dict[str, Any]):
    """What the command's `--json` prints. `out` is its folder or file, and `report` its page."""

    def __init__(self, data: dict[str, Any] | str, text: str) -> None:
        super().__init__(json.loads(data) if isinstance(data, str) else data)
        self._text = text

    @classmethod
    def of_command(cls, command: str, arguments: dict[str, Any]) -> Self:
        """Performs the command that has this name."""
        with prepared(arguments) as call:
            return cls(*_native.request(command, call.settings, call.config, call.host))

    @property
    def summary(self) -> dict[str, Any]:
        """The same keys as a plain dict, like the `summary` of a run."""
        return dict(self)

    @property
    def warnings(self) -> list[dict[str, str]]:
        """Each has a `code` and a `message`."""
        return list(self["warnings"])

    @property
    def out(self) -> Path:
        if "out" not in self:
            raise InputError("this command writes no folder")
        return Path(self["out"])

    @property
    def report(self) -> ReportPath:
        return ReportPath(self.get("report") or self._write_report())

    def _write_report(self) -> Path:
        return _native.write_report(self.out)

    def _breach(self) -> str | None:
        return breach_in(self, self._text)

    def __repr__(self) -> str:
        return self._text


def request(command: str, arguments: dict[str, Any]) -> Findings:
    """Performs the command that has this name."""
    return Findings.of_command(command, arguments)


class Explanation(Findings):
    """What `explain` returns."""

    @property
    def rules(self) -> list[dict[str, Any]]:
        """The causes, each with what fresh episodes showed of it. The name is from version 0.1."""
        return list(self["rules"])

    @property
    def base_rate(self) -> dict[str, Any]:
        """The failure probability over the whole space, as `estimate`, `low` and `high`."""
        return dict(self["base_rate"])


class Diagnosis(Findings):
    """What `diagnose` returns."""

    @property
    def walks(self) -> bool:
        """Whether the robot walks as declared."""
        return bool(self["walks"])

    @property
    def fixes(self) -> list[dict[str, Any]]:
        """The changes with which it walks, best first. Each has a `key`, and `robot` entries."""
        return list(self["fixes"])


class Inspection(Findings):
    """What `inspect` returns."""

    @property
    def actions(self) -> list[Any]:
        """The agent's action on each of the `observations`."""
        return list(self["actions"])

    @property
    def same(self) -> bool:
        """Whether it and the agent named by `against` act alike."""
        return bool(self["same"])

    @property
    def largest_difference(self) -> float:
        """The largest difference between the two agents' actions."""
        return float(self["largest_difference"])

    @property
    def explanations(self) -> list[dict[str, str]]:
        """What one agent has that the other lacks. Each has a `code` and a `message`."""
        return list(self["explanations"])


class SavedSuite(Findings):
    """What `save_suite` returns."""

    def _write_report(self) -> Path:
        raise InputError("a suite has no report. The run that it was saved from has one")

    @property
    def cases(self) -> int:
        """How many cases were added to the suite."""
        return int(self["cases"])


class ReplayedCase(dict[str, Any]):
    """What came of one case of a suite."""

    @property
    def name(self) -> str:
        """The kind of failure that it was saved for."""
        return str(self["name"])

    @property
    def status(self) -> Status:
        """`expected` is a known failure, and `flaky` one that failed only in some runs."""
        return cast(Status, self["status"])

    @property
    def failed(self) -> bool:
        """Whether any of its runs failed."""
        return bool(self["failed"])

    @property
    def expected(self) -> bool:
        """Whether the suite marks it as a known failure."""
        return bool(self["expected"])

    @property
    def scenario(self) -> dict[str, Any]:
        """Its scenario."""
        return dict(self["scenario"])

    @property
    def seed(self) -> int:
        """Its episode's seed."""
        return int(self["seed"])

    @property
    def message(self) -> str:
        """How it ended, in words."""
        return str(self["message"])


class Replay(Findings):
    """What `replay` returns. It `holds` if there are cases, and none fails unexpectedly."""

    def _write_report(self) -> Path:
        raise InputError(
            "a replay has no report. Print it, read its `cases`, or pass `junit=` to get a file"
        )

    @property
    def cases(self) -> list[ReplayedCase]:
        """Each case, in the suite's order."""
        return [ReplayedCase(case) for case in self["cases"]]

    @property
    def episodes(self) -> int:
        """How many cases were replayed."""
        return int(self["episodes"])

    @property
    def failures(self) -> int:
        """How many of them failed, whether expected or not."""
        return int(self["failures"])

    @property
    def errors(self) -> int:
        """How many ended in an error."""
        return int(self["errors"])


class Clips(Findings):
    """What `watch` returns. `out` is the clip, or the run's folder where they are its report's."""

    @property
    def clips(self) -> list[dict[str, Any]]:
        """Each has its file as `out`, and `repeated`: whether the episode went as it was stored."""
        return list(self["clips"])


class SurrogateFit(Findings):
    """What `fit_surrogate` returns."""

    @property
    def validation(self) -> dict[str, Any]:
        """The `auc` and other scores on the part of the history that chose the model."""
        return dict(self["validation"])

    @property
    def test(self) -> dict[str, Any]:
        """The same scores on the part that was held out."""
        return dict(self["test"])

    @property
    def saved(self) -> Path | None:
        """The saved surrogate. A scikit-learn classifier is not saved."""
        return Path(self["saved"]) if self["saved"] else None


class SurrogateTuning(Findings):
    """What `tune_surrogate` returns."""

    @property
    def settings(self) -> list[dict[str, Any]]:
        """The settings that were tried, with their scores. The best is first."""
        return list(self["settings"])


class Study(Findings):
    """What `study` returns."""

    @property
    def methods(self) -> list[dict[str, Any]]:
        """Each method with its measures. The study of coverage has none."""
        return list(self.get("methods", []))

    @property
    def comparisons(self) -> list[dict[str, Any]]:
        """The statistical test of each pair of methods."""
        return list(self.get("comparisons", []))
