"""`risk` by cause, and training on the causes, in environments whose truth is known."""

from pathlib import Path

import falter
import gymnasium
import numpy as np
import pytest
from scipy import stats
from toys import Echo, constant

UNIT = falter.Real(0, 1)


class TwoWays(Echo):
    """Fails where x is over 0.999, and where y and z are both under 0.02: 1e-3 and 4e-4."""

    def step(self, action):
        x, y, z = (self.options[name] for name in "xyz")
        return self.state.copy(), min(0.999 - x, max(y, z) - 0.02), True, False, {}


TEST = {"space": dict.fromkeys("xyz", UNIT), "failure": {"return_below": 0}, "workers": 0}
TRUTH = 1.4e-3


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    return falter.hunt(TwoWays, constant(), budget=600, out=tmp_path_factory.mktemp("run"), **TEST)


def test_a_hunts_causes_get_their_shares_and_two_bounds(found):
    risk = falter.risk(found, budget=1500, workers=0)
    assert risk.low < TRUTH < risk.high < 2 * TRUTH < risk.high_if_missed
    assert list(risk.shares.values())[:2] == pytest.approx([5 / 7, 2 / 7], abs=0.1)
    assert {(one["id"], one["text"]) for one in found.causes} <= {
        (one["id"], one["text"]) for one in risk.causes
    }
    weighted = [one for one in risk.episodes if one.weight is not None]
    for cause in risk.causes:
        own = sum(one.weight for one in weighted if one.notes.get("cause") == cause["id"])
        assert own / len(weighted) == pytest.approx(cause["risk"]["estimate"])
    plain = [one.failed for one in risk.episodes if one.purpose == "random"]
    exact = stats.binomtest(sum(plain), len(plain)).proportion_ci(method="exact")
    assert risk.high_if_missed == pytest.approx(exact.high, rel=1e-3)
    assert "Each cause" in risk.report().read_text()


def test_a_limit_that_only_the_estimate_is_under_warns_or_fails_if_strict(found):
    call = {"budget": 1000, "history": found, "out": "risk", "resume": True, **TEST}
    risk = falter.risk(TwoWays, constant(), max_risk=0.004, **call)
    assert risk.summary["holds"]
    assert "limit-rests-on-search" in [one["code"] for one in risk.warnings]
    call["out"] = "strict"
    with pytest.warns(falter.GateWarning, match="missed a cause"):
        strict = falter.risk(TwoWays, constant(), max_risk=0.004, strict=True, **call)
    assert not strict.summary["holds"] and strict.estimate == risk.estimate
    with pytest.raises(falter.InputError, match="max-risk"):
        falter.risk(TwoWays, constant(), strict=True, **TEST)


def test_training_mixes_ordinary_scenarios_with_every_cause(found):
    env = falter.TrainOnCauses(TwoWays(), found.out, share=0.4)
    env.reset(seed=0)
    episodes = [(env.reset()[1], env.step(np.zeros(1))[1] < 0) for _ in range(1000)]
    failed = {0: [], 1: [], 2: []}
    for info, has_failed in episodes:
        failed[info["cause"]].append(has_failed)
    assert [len(own) for own in failed.values()] == pytest.approx([600, 200, 200], abs=50)
    assert np.mean(failed[0]) < 0.02 and min(np.mean(failed[1]), np.mean(failed[2])) > 0.4
    assert len({info["scenario"]["x"] for info, _ in episodes}) > 900
    assert env.reset(seed=3)[1] == env.reset(seed=3)[1]


def test_training_applies_the_runs_disturbances():
    class Pushed(Echo):
        def step(self, action):
            return self.state.copy(), 0.1 - abs(float(action[0]) - 0.5), True, False, {}

    test = {"failure": {"return_below": 0}, "workers": 0, "disturb": ["action_noise"]}
    found = falter.hunt(Pushed, lambda seen: np.full((len(seen), 1), 0.5), budget=300, **test)
    rates = []
    for share in (0, 1):
        env = falter.TrainOnCauses(Pushed(), found, share=share)
        env.reset(seed=0)
        rates.append(
            np.mean([env.reset() and env.step(np.full(1, 0.5))[1] < 0 for _ in range(300)])
        )
    assert 0 < rates[0] < rates[1]


def test_training_refuses_what_it_cannot_do(found):
    with pytest.raises(falter.InputError, match="some of the run's"):
        falter.TrainOnCauses(TwoWays(), found, causes=[9])
    with pytest.raises(falter.InputError, match="from 0 to 1"):
        falter.TrainOnCauses(TwoWays(), found, share=30)
    with pytest.raises(falter.InputError, match="no causes"):
        falter.TrainOnCauses(TwoWays(), falter.run(TwoWays, constant(), random=5, **TEST))
    with pytest.raises(falter.InputError):
        falter.TrainOnCauses(gymnasium.make("CartPole-v1"), Path("nowhere"))
