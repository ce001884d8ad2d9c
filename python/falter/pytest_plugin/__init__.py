"""falter's checks as tests.

`test_ppo = trainer_tests(train)` is one test for each probe, and `test_old_failures =
suite_tests("suite.toml")` one for each case. `pytest --falter-trainer NAME` and `pytest
--falter-suite FILE` do the same with no test file.
"""

from pathlib import Path

import pytest

from falter.pytest_plugin._cases import Cases, SuiteTests, suite_tests
from falter.pytest_plugin._probes import Probe, Probes, TrainerTests, trainer_tests

__all__ = ["Probe", "Probes", "SuiteTests", "TrainerTests", "suite_tests", "trainer_tests"]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("falter")
    group.addoption(
        "--falter-trainer",
        action="append",
        default=[],
        metavar="NAME",
        help="add a test for each probe of this trainer, such as sb3:ppo or py:module:function",
    )
    group.addoption(
        "--falter-suite",
        action="append",
        default=[],
        metavar="FILE",
        help="add a test for each case of this regression suite",
    )
    group.addoption("--falter-agent", metavar="AGENT", help="replay every suite with this agent")


def pytest_pycollect_makeitem(
    collector: pytest.Collector, name: str, obj: object
) -> pytest.Collector | None:
    if isinstance(obj, TrainerTests):
        return Probes.from_parent(collector, name=name, tests=obj)
    if isinstance(obj, SuiteTests):
        return Cases.from_parent(collector, name=name, tests=obj, folder=collector.path.parent)
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    for name in session.config.getoption("--falter-trainer"):
        probes = Probes.from_parent(session, name=name, nodeid=name, tests=trainer_tests(name))
        items.extend(session.genitems(probes))
    for name in session.config.getoption("--falter-suite"):
        tests = suite_tests(name)
        cases = Cases.from_parent(session, name=name, nodeid=name, tests=tests, folder=Path.cwd())
        items.extend(session.genitems(cases))
