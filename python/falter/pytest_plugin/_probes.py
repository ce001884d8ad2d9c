"""One test for each probe: `test_ppo = falter.pytest_plugin.trainer_tests(train)`.

`pytest --falter-trainer NAME` does the same with no test file.
"""

import tempfile
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pytest
from typing_extensions import Unpack

from falter import _native
from falter.checking import Check, CheckOptions, check_trainer
from falter.errors import FalterError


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


class Probe(pytest.Item):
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

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, pytest.fail.Exception):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, f"{self.parent.name}: {self.name}"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("falter").addoption(
        "--falter-trainer",
        action="append",
        default=[],
        metavar="NAME",
        help="add a test for each probe of this trainer, such as sb3:ppo or py:module:function",
    )


def pytest_pycollect_makeitem(collector: pytest.Collector, name: str, obj: object) -> Probes | None:
    if isinstance(obj, TrainerTests):
        return Probes.from_parent(collector, name=name, tests=obj)
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    for name in session.config.getoption("--falter-trainer"):
        probes = Probes.from_parent(session, name=name, nodeid=name, tests=trainer_tests(name))
        items.extend(session.genitems(probes))
