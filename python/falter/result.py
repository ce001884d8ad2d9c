"""A stored run, seen from Python."""

import html
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from falter import _native
from falter._arguments import objects_of_test
from falter._importing import import_extra

if TYPE_CHECKING:
    import pandas

_NOTEBOOK_CARDS = 12


@dataclass(frozen=True)
class Record:
    """A stored episode. It has what `falter export` prints, with `return` as `total_reward`."""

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


class Result:
    """A run's episodes and summary. Episodes are read from its folder when first asked for.

    `objects` holds the parts of its test that were Python objects, for the commands that follow.
    """

    def __init__(
        self, folder: str | os.PathLike[str], arguments: Mapping[str, Any] | None = None
    ) -> None:
        self.objects = objects_of_test(arguments or {})
        self.out = Path(folder).absolute()
        summary, self._findings = _native.stored_summary(self.out)
        self.summary: dict[str, Any] = json.loads(summary)
        self.warnings: list[dict[str, str]] = self.summary["warnings"]

    def _rows(self, failures_only: bool = False, by_scenario: bool = False) -> list[dict[str, Any]]:
        lines = _native.export(self.out, failures_only, by_scenario).splitlines()
        return [json.loads(line) for line in lines]

    def _records(self, failures_only: bool) -> list[Record]:
        keys = ["return" if key.name == "total_reward" else key.name for key in fields(Record)]
        return [Record(*(row[key] for key in keys)) for row in self._rows(failures_only)]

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
        return f"{self._findings}\nStored in {self.out}"

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles from the notebook's.
        page = html.escape(_native.report_html(self.out, _NOTEBOOK_CARDS))
        style = "width: 100%; height: 40rem; border: 0"
        frame = f'<iframe title="falter report" sandbox style="{style}" srcdoc="{page}"></iframe>'
        return f"<pre>{html.escape(repr(self))}</pre>{frame}"
