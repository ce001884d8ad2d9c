"""One test for each probe of a trainer."""

# The functions here are signatures, and `implemented_by` gives them their bodies.
# mypy: disable-error-code="empty-body"

import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import pytest

from falter import _native
from falter._support.keywords import implemented_by
from falter.api import File
from falter.checking import Check, check_trainer
from falter.errors import FalterError, GateWarning
from falter.pytest_plugin._declared import Declaration
from falter.pytest_plugin._item import Part

_IN_DOUBT = ("fail", "inconclusive")


class TrainerTests(Declaration):
    def __init__(self, trainer: Any, options: Mapping[str, Any]) -> None:
        super().__init__()
        self.trainer = trainer
        self.options = options


@implemented_by(lambda arguments: TrainerTests(arguments.pop("trainer", None), arguments))
def trainer_tests(
    trainer: Any,
    *,
    oracle: Literal["probes", "lpea"] | None = None,
    probes: Sequence[str] | None = None,
    waive: Sequence[str] | None = None,
    steps: int | None = None,
    timeout: float | None = None,
    effort: Literal["quick", "published"] | None = None,
    plants: int | None = None,
    states: int | None = None,
    inputs: int | None = None,
    continuous_time: bool | None = None,
    reward: Literal["level", "fall"] | None = None,
    step_threshold: float | None = None,
    plant_threshold: float | None = None,
    all_plants: bool | None = None,
    config: File | None = None,
    seed: int | None = None,
    out: File | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> TrainerTests:
    """Assign this to a name in a test module, to get one test for each probe."""


class Probes(pytest.Collector):
    """The probes of one trainer. They run together, when the first of their tests does."""

    def __init__(self, *, tests: TrainerTests, **node: Any) -> None:
        super().__init__(**node)
        tests.mark_collected()
        self._tests = tests
        self._is_lpea = tests.options.get("oracle") == "lpea"
        named = tests.options.get("probes") or _native.probe_names()
        self._names = ["lpea"] if self._is_lpea else list(named)

    def collect(self) -> Iterator["Probe"]:
        for name in self._names:
            yield Probe.from_parent(self, name=name)

    def _selected(self) -> list[str]:
        return [item.name for item in self.session.items if item.parent is self]

    @cached_property
    def check(self) -> Check | FalterError:
        options = dict(self._tests.options)
        if not self._is_lpea:
            options["probes"] = self._selected()
        with tempfile.TemporaryDirectory(prefix="falter-") as scratch, warnings.catch_warnings():
            warnings.simplefilter("ignore", GateWarning)
            options.setdefault("out", scratch)
            try:
                return check_trainer(self._tests.trainer, **options)
            except FalterError as error:
                return error

    def lacks_evidence(self, check: Check) -> bool:
        """Whether the trainer has not passed, although no selected probe's test would fail."""
        selected = [check.probes[name].status for name in self._selected()]
        if check.holds or any(status in _IN_DOUBT for status in selected):
            return False
        if len(selected) == len(self._names) or "pass" not in selected:
            return True
        # With -k, pytest has named the probes and not the user, so those that do not apply are
        # excused. A probe that was added to see whether the trainer learns at all is not.
        return any(finding.status in _IN_DOUBT for finding in check.probes.values())


class Probe(Part):
    parent: Probes

    def runtest(self) -> None:
        check = self.parent.check
        if isinstance(check, FalterError):
            pytest.fail(str(check), pytrace=False)
        # LPEA has one verdict and no probes. A config file may have chosen it.
        if not check.probes:
            if not check.holds:
                pytest.fail(repr(check), pytrace=False)
            return
        finding = check.probes[self.name]
        if finding.status in _IN_DOUBT:
            pytest.fail(finding.message, pytrace=False)
        if self.parent.lacks_evidence(check):
            pytest.fail(repr(check), pytrace=False)
        if finding.status != "pass":
            pytest.skip(finding.message)
