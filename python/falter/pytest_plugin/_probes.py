"""One test for each probe of a trainer."""

import tempfile
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pytest
from typing_extensions import Unpack

from falter import _native
from falter.checking import Check, CheckOptions, check_trainer
from falter.errors import FalterError
from falter.pytest_plugin._item import Part


class TrainerTests:
    def __init__(self, trainer: Any, options: CheckOptions) -> None:
        self.trainer, self.options = trainer, options


def trainer_tests(trainer: Any, **options: Unpack[CheckOptions]) -> TrainerTests:
    """Assign this to a name in a test module. The arguments are those of `check_trainer`."""
    return TrainerTests(trainer, options)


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
        options = self._tests.options.copy()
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
