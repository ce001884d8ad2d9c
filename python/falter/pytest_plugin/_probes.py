"""One test for each probe of a trainer."""

# The functions here are signatures, and `implemented_by` gives them their bodies.
# mypy: disable-error-code="empty-body"

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import pytest

from falter import _native
from falter._support.keywords import implemented_by
from falter.api import File
from falter.checking import Check, check_trainer
from falter.errors import FalterError
from falter.pytest_plugin._item import Part


class TrainerTests:
    def __init__(self, trainer: Any, options: Mapping[str, Any]) -> None:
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
        self._tests = tests

    def collect(self) -> Iterator["Probe"]:
        options = self._tests.options
        names = options.get("probes") or _native.probe_names()
        for name in ["lpea"] if options.get("oracle") == "lpea" else names:
            yield Probe.from_parent(self, name=name)

    @cached_property
    def check(self) -> Check | FalterError:
        options = dict(self._tests.options)
        selected = [item.name for item in self.session.items if item.parent is self]
        if options.get("oracle") != "lpea":
            options["probes"] = selected
        with tempfile.TemporaryDirectory(prefix="falter-") as scratch:
            options.setdefault("out", scratch)
            try:
                return check_trainer(self._tests.trainer, **options)
            except FalterError as error:
                return error


class Probe(Part):
    parent: Probes

    def runtest(self) -> None:
        check = self.parent.check
        if isinstance(check, FalterError):
            pytest.fail(str(check), pytrace=False)
        if self.name == "lpea":
            status, message = str(check.verdict), repr(check)
        else:
            status, message = check.probes[self.name].status, check.probes[self.name].message
        if status in ("skipped", "waived"):
            pytest.skip(message)
        if status != "pass":
            pytest.fail(message, pytrace=False)
