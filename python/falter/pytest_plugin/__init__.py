"""falter's checks as tests.

`test_ppo = trainer_tests(train)` is one test for each probe, and `test_old_failures =
suite_tests("suite.toml")` one for each case. `pytest --falter-trainer NAME` and `pytest
--falter-suite FILE` do the same with no test file.
"""

from collections.abc import Generator
from pathlib import Path

import pytest

from falter.pytest_plugin._cases import Cases, SuiteTests, suite_tests
from falter.pytest_plugin._declared import Declaration, Mistake, uncollected
from falter.pytest_plugin._probes import Probe, Probes, TrainerTests, trainer_tests

__all__ = ["Probe", "Probes", "SuiteTests", "TrainerTests", "suite_tests", "trainer_tests"]


# The files of the test modules that have been collected.
_MODULES = pytest.StashKey[set[Path]]()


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
    collector.config.stash.setdefault(_MODULES, set()).add(collector.path)
    if isinstance(obj, type):
        # pytest looks into a class only if it is selected, but its declarations are no mistake.
        for member in vars(obj).values():
            if isinstance(member, Declaration):
                member.mark_collected()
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
    modules = session.config.stash.get(_MODULES, set())
    for declaration in uncollected:
        if declaration.file in modules:
            name = f"{declaration.file.name}:{declaration.line}"
            message = declaration.complaint()
            items.append(Mistake.from_parent(session, name=name, nodeid=name, message=message))
    uncollected.clear()
    if session.config.getoption("--falter-agent") and not any(
        isinstance(item.parent, Cases) for item in items
    ):
        name = "--falter-agent"
        message = "--falter-agent names an agent, but no suite was collected to test it"
        items.append(Mistake.from_parent(session, name=name, nodeid=name, message=message))


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call() -> Generator[None, object, object]:
    """Fails a test function that calls `suite_tests` or `trainer_tests`, which do nothing there."""
    uncollected.clear()
    result = yield
    if uncollected:
        pytest.fail(uncollected.pop().complaint(), pytrace=False)
    return result
