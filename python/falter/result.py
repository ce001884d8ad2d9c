"""A stored run, seen from Python."""

import html
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typing_extensions import Self

from falter import _native
from falter._bridge.arguments import objects_of_test
from falter._support.importing import import_extra
from falter._support.outcomes import Gated, breach_in
from falter.findings import Findings

if TYPE_CHECKING:
    import pandas

_NOTEBOOK_CARDS = 12


@dataclass(frozen=True)
class Record:
    """A stored episode. It has what `falter export` prints, with `return` as `total_reward`.

    Keys that only some tests export are in `notes`, and are attributes too.
    """

    index: int
    scenario: dict[str, Any]
    seed: int
    failed: bool
    verdict: str
    outcome: str
    steps: int
    total_reward: float | None
    kind: str | None
    margin: float | None
    purpose: str
    repeat: int
    weight: float | None
    parent: int | None
    end_state: list[float]
    error: str | None
    agent: int = 0
    avoidable: bool | None = None
    notes: dict[str, Any] = field(default_factory=dict)

    if not TYPE_CHECKING:  # Type checkers would otherwise accept any misspelt attribute.

        def __getattr__(self, name: str) -> Any:
            try:
                return vars(self)["notes"][name]
            except KeyError:
                raise AttributeError(f"this episode has no `{name}`") from None


class Result(Gated):
    """A run's episodes and summary. Episodes are read from its folder when first asked for.

    `objects` holds the parts of its test that were Python objects, for the commands that follow.
    """

    def __init__(
        self, folder: str | os.PathLike[str], arguments: Mapping[str, Any] | None = None
    ) -> None:
        self.objects = objects_of_test(arguments or {})
        self.out = Path(folder).absolute()
        self.summary, self._text = _native.stored_summary(self.out)
        self.warnings: list[dict[str, str]] = self.summary["warnings"]

    @classmethod
    def _of_call(cls, findings: Findings, arguments: Mapping[str, Any]) -> Self:
        """The run that a call has made. A call that resumes a run may ask for gates of its own."""
        result = cls(findings.out, arguments)
        if "kinds" in findings:
            result.summary = findings.summary
            result.warnings = findings.warnings
            result._text = repr(findings)
        else:  # The call has only added to the run.
            result.summary |= {"holds": findings.holds, "gates": findings.get("gates", [])}
        return result

    def _breach(self) -> str | None:
        return breach_in(self.summary, self._text)

    def _rows(self, failures_only: bool = False, by_scenario: bool = False) -> list[dict[str, Any]]:
        lines = _native.export(self.out, failures_only, by_scenario).splitlines()
        return [json.loads(line) for line in lines]

    def _records(self, failures_only: bool) -> list[Record]:
        names = [each.name for each in fields(Record) if each.name != "notes"]
        keys = ["return" if name == "total_reward" else name for name in names]
        rows = self._rows(failures_only)
        # What is left of a row, once the record's own keys are taken out, is its notes.
        return [Record(*[row.pop(key) for key in keys], notes=row) for row in rows]  # type: ignore[misc]

    @cached_property
    def episodes(self) -> list[Record]:
        return self._records(failures_only=False)

    @cached_property
    def failures(self) -> list[Record]:
        return self._records(failures_only=True)

    @property
    def errors(self) -> list[Record]:
        """Episodes in which the environment or the agent broke. They are not failures."""
        return [episode for episode in self.episodes if episode.verdict == "error"]

    @property
    def causes(self) -> list[dict[str, Any]]:
        """What `hunt` or `risk` found to make the agent fail, as in `--json`."""
        return list(self.summary.get("causes", []))

    @property
    def unexplained(self) -> list[Record]:
        """The failures that no cause explains. Each of the others has its `cause`'s id."""
        return [failure for failure in self.failures if failure.notes.get("cause") is None]

    @cached_property
    def kinds(self) -> dict[str, list[Record]]:
        """The failures of each kind, in the order that the kinds were found."""
        kinds: dict[str, list[Record]] = {}
        for failure in self.failures:
            kinds.setdefault(str(failure.kind), []).append(failure)
        return kinds

    def probabilities(self) -> list[dict[str, Any]]:
        """Each scenario with its `runs`, `failures`, `probability`, `low` and `high` (95%)."""
        return self._rows(by_scenario=True)

    def to_dataframe(self) -> "pandas.DataFrame":
        """One row for each episode, with the columns of `falter export --format csv`."""
        rows = self._rows()
        for row in rows:
            row.update({f"scenario.{name}": value for name, value in row.pop("scenario").items()})
        return import_extra("pandas").DataFrame(rows)

    def report(self) -> Path:
        """Write `report.html` in the run's folder."""
        return _native.write_report(self.out)

    def __repr__(self) -> str:
        return f"{self._text}\nStored in {self.out}"

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles from the notebook's.
        page = html.escape(_native.report_html(self.out, _NOTEBOOK_CARDS))
        style = "width: 100%; height: 40rem; border: 0"
        frame = f'<iframe title="falter report" sandbox style="{style}" srcdoc="{page}"></iframe>'
        return f"<pre>{html.escape(repr(self))}</pre>{frame}"


class RiskResult(Result):
    """What `risk` returns."""

    @property
    def estimate(self) -> float:
        """The failure probability under the scenario distribution."""
        return float(self.summary["estimate"])

    @property
    def low(self) -> float:
        """The lower end of its 95% interval."""
        return float(self.summary["low"])

    @property
    def high(self) -> float:
        """The upper end of its 95% interval."""
        return float(self.summary["high"])

    @property
    def high_if_missed(self) -> float:
        """An upper bound from the plain draws alone, which holds whatever the search missed."""
        return float(self.summary["high_if_missed"])

    @property
    def shares(self) -> dict[str, float]:
        """Each cause's share of the risk, by its text and from the largest down."""
        return {cause["text"]: float(cause["share"]) for cause in self.causes}

    @property
    def equivalent_episodes(self) -> int:
        """How many random episodes would give an interval as narrow."""
        return int(self.summary["equivalent_episodes"])


class ComparisonResult(Result):
    """What `compare` returns."""

    @property
    def verdict(self) -> str:
        """What the comparison shows of `agent`."""
        return str(self.summary["verdict"])

    @property
    def pairs(self) -> int:
        """The scenarios that both agents played, and that the test rests on."""
        return int(self.summary["pairs"])

    @property
    def regressions(self) -> int:
        """Those that `agent` fails and `against` passes."""
        return int(self.summary["regressions"])

    @property
    def fixes(self) -> int:
        """Those that `agent` passes and `against` fails."""
        return int(self.summary["fixes"])

    @property
    def p_value(self) -> float:
        """The chance of so uneven a split, if the agents fail equally often."""
        return float(self.summary["p_value"])


class TolerancesResult(Result):
    """What `tolerances` returns."""

    @property
    def tolerances(self) -> dict[str, dict[str, Any]]:
        """By field. It is empty if the agent does not hold at nominal.

        A number has `nominal`, `low`, `high`, `fails_below` and `fails_above`. A choice or a subset
        has `nominal`, `holds`, `fails` and `untried`.
        """
        return dict(self.summary["tolerances"])

    @property
    def against_tolerances(self) -> dict[str, dict[str, Any]] | None:
        """The same for the agent `against`, if there was one."""
        tolerances = self.summary["against_tolerances"]
        return None if tolerances is None else dict(tolerances)


class CoverageResult(Result):
    """What `measure_coverage` returns. Each value is a share from 0 to 1."""

    @property
    def nc(self) -> float:
        """The neurons that are active in a step, on average."""
        return float(self.summary["nc"])

    @property
    def cnc(self) -> float:
        """The neurons that were active in any step."""
        return float(self.summary["cnc"])

    @property
    def nlc(self) -> list[float]:
        """`nc` for each layer, from the first hidden one to the output."""
        return list(self.summary["nlc"])

    @property
    def cnlc(self) -> list[float]:
        """`cnc` for each layer."""
        return list(self.summary["cnlc"])

    @property
    def criteria(self) -> dict[str, float | None]:
        """Each other criterion that was asked for, by name."""
        return dict(self.summary["criteria"])
