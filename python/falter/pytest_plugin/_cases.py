"""One test for each case of a regression suite."""

# The functions here are signatures, and `implemented_by` gives them their bodies.
# mypy: disable-error-code="empty-body"

import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from falter import _commands, _native
from falter._support.keywords import implemented_by
from falter.api import (
    Apply,
    Constraints,
    Disturb,
    Failure,
    File,
    Kind,
    Margin,
    Rules,
    Signals,
    Space,
)
from falter.errors import FalterError
from falter.findings import Replay, ReplayedCase
from falter.pytest_plugin._declared import Declaration, Mistake
from falter.pytest_plugin._item import Part


class SuiteTests(Declaration):
    def __init__(self, suite: File, options: dict[str, Any]) -> None:
        super().__init__()
        self.suite = suite
        self.options = options


@implemented_by(lambda arguments: SuiteTests(arguments.pop("suite"), arguments))
def suite_tests(
    suite: File,
    *,
    agent: Any = None,
    junit: File | None = None,
    reruns: int | None = None,
    env: Any = None,
    space: Space | None = None,
    constraints: Constraints | None = None,
    constructor: Mapping[str, Any] | None = None,
    robot: Mapping[str, Any] | None = None,
    deploy: File | None = None,
    apply: Apply | None = None,
    disturb: Disturb | None = None,
    signals: Signals | None = None,
    rules: Rules | None = None,
    failure: Failure | None = None,
    margin: Margin | None = None,
    kind: Kind | None = None,
    max_steps: int | None = None,
    agent_batch: int | None = None,
    episode_timeout: float | None = None,
    stochastic: bool | None = None,
    vecnormalize: File | None = None,
    no_normalize: bool | None = None,
    wrapped: bool | None = None,
    observation_keys: Sequence[str] | None = None,
    rescale_actions: bool | None = None,
    config: File | None = None,
    seed: int | None = None,
    threads: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> SuiteTests:
    """Assign this to a name in a test module, to get one test for each case.

    Args:
        suite: The suite's file. It is looked for beside the module, and then in the current folder.
    """


class Cases(pytest.Collector):
    """The cases of one suite. They run together, when the first of their tests does."""

    def __init__(self, *, tests: SuiteTests, folder: Path, **node: Any) -> None:
        super().__init__(**node)
        tests.mark_collected()
        self._options = dict(tests.options)
        beside = folder / tests.suite
        self._suite = beside if beside.exists() else Path(tests.suite).absolute()
        if agent := self.config.getoption("--falter-agent"):
            self._options["agent"] = agent

    def collect(self) -> Iterator[pytest.Item]:
        try:
            names = _native.suite_cases(self._suite)
        except FalterError as error:
            raise self.CollectError(str(error)) from None
        if not names:
            message = f"{self._suite.name} holds no case, so it tests nothing"
            yield Mistake.from_parent(self, name="no cases", message=message)
        for number, name in enumerate(names):
            printable = "".join(letter if letter.isprintable() else " " for letter in name)
            yield Case.from_parent(self, name=printable or f"case {number + 1}", number=number)

    @cached_property
    def replayed(self) -> Replay | FalterError:
        try:
            findings = _commands.replay({**self._options, "suite": self._suite})
        except FalterError as error:
            return error
        for warning in findings["warnings"]:
            warnings.warn(warning["message"], stacklevel=1)
        return findings


class Case(Part):
    parent: Cases

    def __init__(self, *, number: int, **node: Any) -> None:
        super().__init__(**node)
        self._number = number

    def runtest(self) -> None:
        replayed = self.parent.replayed
        if isinstance(replayed, FalterError):
            pytest.fail(str(replayed), pytrace=False)
        case = replayed.cases[self._number]
        if _is_bad(case):
            where = f"scenario {case.scenario}, seed {case.seed}"
            pytest.fail(f"{case.message}\n{where}", pytrace=False)
        if not replayed.holds and not any(map(_is_bad, replayed.cases)):
            pytest.fail(repr(replayed), pytrace=False)
        if case.failed:
            pytest.xfail(case.message)
        if case.status == "flaky":
            pytest.skip(case.message)


def _is_bad(case: ReplayedCase) -> bool:
    has_verdict = case.status in ("pass", "fail", "expected", "flaky")
    return not has_verdict or (case.failed and not case.expected)
