"""A gate passes only on evidence, from Python and from pytest."""

import subprocess
import sys
from pathlib import Path

import falter
import numpy as np
import pytest
import tabular
import toys

RULE = {"failure": {"return_below": 0.9}, "workers": 0}


def suite_of_the_weaker_agent():
    found = falter.run("py:toys:Echo", "py:toys:weaker", random=3, **RULE)
    return falter.save_suite(found, "suite.toml", no_shrink=True, workers=0).out


GATES = {
    "run": lambda agent: falter.run(toys.Echo, agent, random=3, fail_on_failure=True, **RULE),
    "hunt": lambda agent: falter.hunt(toys.Echo, agent, 3, fail_on_failure=True, **RULE),
    "risk": lambda agent: falter.risk(toys.Echo, agent, 60, max_risk=0.5, plain=True, **RULE),
    "compare": lambda agent: falter.compare(
        toys.Echo, agent, lambda seen: [[0.95]], 40, fail_if_worse=True, **RULE
    ),
    "replay": lambda agent: falter.replay(suite_of_the_weaker_agent(), agent, workers=0),
}


@pytest.mark.parametrize("gate", GATES)
def test_a_gate_that_does_not_hold_warns_is_false_and_raises(gate):
    with pytest.warns(falter.GateWarning) as warned:
        result = GATES[gate](toys.weaker())
    assert warned[0].filename == __file__
    assert result.holds is False
    assert not result
    with pytest.raises(falter.GateError):
        result.check()


@pytest.mark.filterwarnings("error::falter.GateWarning")
@pytest.mark.parametrize("gate", GATES)
def test_a_gate_that_holds_is_quiet(gate):
    result = GATES[gate](toys.constant())
    assert result.holds is True
    assert result.check() is result


@pytest.mark.filterwarnings("ignore::falter.GateWarning")
def test_a_resumed_call_has_its_own_gate_and_must_have_the_same_agent():
    def risk(power, max_risk):
        options = {"out": "gate", "resume": True, "plain": True, "max_risk": max_risk}
        return falter.risk(toys.Echo, lambda seen: [[power]], 60, **options, **RULE)

    assert risk(1.0, 0.5).holds
    assert not risk(1.0, 0.001).holds
    with pytest.raises(falter.InputError, match=r"agent.*changed"):
        risk(0.8, 0.5)


@pytest.mark.filterwarnings("ignore::falter.GateWarning")
def test_a_report_is_a_path_in_either_form_or_a_clear_error():
    with pytest.raises(falter.InputError, match="no report"):
        falter.replay(suite_of_the_weaker_agent(), workers=0).report()
    explained = falter.explain(falter.hunt("parking", "builtin:demo", 100), budget=200)
    assert explained.report() == explained.report
    assert explained.report.is_file()


def test_a_setting_that_a_python_agent_cannot_use_is_warned_of():
    def warnings(agent):
        return falter.run(toys.Echo, agent, random=1, stochastic=True, workers=0).warnings

    assert [warning["code"] for warning in warnings(toys.constant())] == ["setting-unused"]
    assert warnings(lambda seen, deterministic: [[0.0]]) == []


def check(trainer, **options):
    with pytest.warns(falter.GateWarning):
        result = falter.check_trainer(trainer, **{"workers": 0, "steps": 1500, **options})
    assert not result.holds
    with pytest.raises(falter.GateError):
        result.check()
    return result


class Untrained:
    def __init__(self, task):
        """It takes no step."""

    def act(self, observations):
        return np.ones(len(observations))

    def value(self, observations):
        return np.zeros(len(observations))


@pytest.mark.parametrize("probe", ["leak", "delay"])
def test_a_trainer_that_learns_nothing_passes_no_single_probe(probe):
    assert check(Untrained, probes=[probe]).verdict == "fail"
    assert check(Untrained, probes=[probe], waive=["value", "bandit"]).verdict == "inconclusive"
    assert falter.check_trainer(tabular.q_learning, probes=[probe], workers=0, steps=1500).holds


def test_a_probe_that_was_named_or_declined_must_run():
    def declines(task):
        if task.name == "truncation":
            raise NotImplementedError("time limits")
        return tabular.q_learning(task)

    assert check(tabular.q_learning, probes=["value", "trace"]).verdict == "inconclusive"
    assert "time limits" in check(declines).probes["truncation"].message


def test_a_fraction_is_not_taken_for_a_percentage():
    with pytest.raises(falter.InputError, match="percentage"):
        falter.check_trainer(tabular.does_nothing, oracle="lpea", step_threshold=0.95, workers=0)


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-rA", "--tb=short", *arguments]
    return subprocess.run(command, capture_output=True, text=True).stdout


def test_no_ordinary_mistake_passes_under_pytest():
    suite = suite_of_the_weaker_agent().read_text()
    Path("empty.toml").write_text(suite.partition("[[case]]")[0])
    Path("test_it.py").write_text("""
import toys
from falter.pytest_plugin import suite_tests, trainer_tests

class Silent(toys.Echo):
    def step(self, action):
        return *super().step(action)[:4], {}

test_good = suite_tests("suite.toml", agent="py:toys:constant", workers=0)
test_empty = suite_tests("empty.toml", workers=0)
test_unjudged = suite_tests("unjudged.toml", env=Silent, workers=0)
test_all_skipped = trainer_tests("py:tabular:times_out", probes=["clip"], workers=0, steps=1500)
test_narrowed = trainer_tests("py:tabular:times_out", workers=0, steps=1500)
in_a_list = [suite_tests("suite.toml")]

def test_inside_a_function():
    suite_tests("suite.toml")
""")
    Path("unjudged.toml").write_text(suite.replace("return_below = 0.9", ""))
    printed = run_pytest("-k", "not test_narrowed or clip")
    summary = [
        line.split()[:2] for line in printed.splitlines() if line.startswith(("PASSED", "FAILED"))
    ]
    outcomes = {name.split("::")[:2][-1]: outcome for outcome, name in summary}
    assert outcomes.pop("test_good") == "PASSED", printed
    failed = ["empty", "unjudged", "all_skipped", "narrowed", "inside_a_function", "it.py:14"]
    assert outcomes == {f"test_{name}": "FAILED" for name in failed}, printed


def test_declared_tests_fail_where_the_plugin_is_not_loaded():
    Path("test_it.py").write_text(
        "from falter.pytest_plugin import suite_tests\ntest_old = suite_tests('suite.toml')"
    )
    printed = run_pytest("-p", "no:falter")
    assert "1 failed" in printed
    assert "plugin is not loaded" in printed
    assert "no suite was collected" in run_pytest("--falter-agent=a.zip", "--ignore=test_it.py")
