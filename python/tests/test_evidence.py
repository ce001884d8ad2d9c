"""No gate passes on episodes that have no verdict, or on a test other than the stored one."""

from pathlib import Path
from xml.etree import ElementTree

import falter
import numpy as np
import pytest
from toys import Echo, constant

pytestmark = pytest.mark.filterwarnings("ignore")


class SilentWhenLost(Echo):
    """It sets `is_success` only on success, and half its episodes time out."""

    def step(self, action):
        won = self.state[0] < 0.5
        return self.state.copy(), 0.0, won, not won, {"is_success": True} if won else {}


class Diverging(Echo):
    def step(self, action):
        return np.array([np.nan if self.state[0] > 0.8 else 0.0]), 0.0, True, False, {}


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        (falter.risk, {"budget": 200, "max_risk": 0.5}),
        (falter.run, {"random": 40, "fail_on_failure": True}),
        (falter.hunt, {"budget": 40, "fail_on_failure": True}),
        (falter.compare, {"budget": 80, "against": constant(), "fail_if_worse": True}),
    ],
)
def test_missing_verdicts_fail_every_gate(command, settings):
    result = command(SilentWhenLost, constant(), workers=0, **settings)
    assert not result.holds
    assert "[failure]" in result.summary["gates"][0]["reason"]


def test_a_replayed_case_with_no_verdict_does_not_pass():
    cases = "".join(
        f'[[case]]\nkind = "{seed}"\nscenario = {{ seed = {seed} }}\n' for seed in range(8)
    )
    Path("suite.toml").write_text("format = 1\n" + cases)
    test = {"env": SilentWhenLost, "agent": constant(), "workers": 0}
    assert not falter.replay("suite.toml", junit="results.xml", **test)["holds"]
    case = ElementTree.parse("results.xml").find(".//testcase[error]")
    assert float(case.get("time")) >= 0


@pytest.mark.parametrize("when", ["end[0] > 0.2", "not (end[0] <= 0.2) and end[0] < 9"])
def test_a_state_that_diverges_does_not_pass(when):
    starts = [{"x": 0.1}, {"x": 0.9}]
    test = {"space": {"x": falter.Real(0, 1)}, "no_checks": True, "workers": 0}
    run = falter.run(Diverging, constant(), scenarios=starts, failure={"when": when}, **test)
    assert [episode.verdict for episode in run.episodes] == ["pass", "error"]


def test_a_keyword_that_is_false_overrides_the_file():
    Path("falter.toml").write_text("fail_on_failure = true\n")
    test = {"random": 60, "workers": 0, "config": "falter.toml"}
    assert not falter.run(Echo, constant(), **test).holds
    assert falter.run(Echo, constant(), fail_on_failure=False, **test).holds


@pytest.mark.parametrize("other", [{"max_steps": 7}, {"apply": lambda env, scenario: None}])
def test_a_suite_takes_no_cases_of_another_test(other):
    test = {"random": 60, "workers": 0}
    falter.save_suite(falter.run(Echo, constant(), **test), "suite.toml", workers=0)
    later = falter.run(Echo, constant(), **test, **other)
    with pytest.raises(falter.InputError, match=f"`{next(iter(other))}`"):
        falter.save_suite(later, "suite.toml", append=True, workers=0)
