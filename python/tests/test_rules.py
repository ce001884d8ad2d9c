"""Rules over a whole episode, against rtamt's robustness and NumPy's arithmetic."""

import falter
import gymnasium
import numpy as np
import pytest
import rtamt

STEPS = 40


class Walk(gymnasium.Env):
    """A random walk in three dimensions, which the seed alone decides."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (3,), np.float64)
    action_space = gymnasium.spaces.Box(-2, 2, (2,))
    dt = 0.25

    @staticmethod
    def path(seed):
        return np.random.default_rng(seed).normal(size=(STEPS + 1, 3)).cumsum(axis=0)

    def reset(self, *, seed=None, options=None):
        self.points, self.steps = self.path(seed), 0
        return self.points[0], {}

    def step(self, action):
        self.steps += 1
        point = self.points[self.steps]
        info = {"point": point, "inner": {"x": point[0]}} | ({"late": 1} if self.steps > 30 else {})
        return point, point[1], False, self.steps == STEPS, info


def follower(batch):
    return batch[:, :2]


def play(episodes=1, **options):
    return falter.run(
        Walk, follower, random=episodes, workers=0, no_checks=True, **options
    ).episodes


def robustness(formula, signal):
    specification = rtamt.StlDiscreteTimeOfflineSpecification()
    specification.declare_var("x", "float")
    specification.spec = formula
    specification.parse()
    return specification.evaluate({"time": list(range(len(signal))), "x": list(signal)})[0][1]


# rtamt's time 0 is the observation that the first step returns.
RULES = {
    "always(x <= 3)": {"always": "x", "below": 3},
    "always[5,39](x >= -2)": {"always": "x", "above": -2, "after": 5},
    "always[5,19]((x >= -4) and (x <= 4))": {
        "always": "x", "above": -4, "below": 4, "after": 5, "within": 20,
    },
    "always[0,36](eventually[0,3](x <= 2))": {"always": "x", "below": 2, "grace": 3},
    "always[10,27](eventually[0,2](x >= 0))": {
        "always": "x", "above": 0, "after": 10, "within": 30, "grace": 2,
    },
    "eventually(x >= 3)": {"eventually": "x", "above": 3},
    "eventually[0,9](x <= -1)": {"eventually": "x", "below": -1, "within": 10},
    "eventually[20,39]((x >= 1) and (x <= 2))": {
        "eventually": "x", "above": 1, "below": 2, "after": 20,
    },
}  # fmt: skip


def test_margins_are_rtamts_robustness():
    episodes = play(20, signals={"x": "observation[0]"}, rules=RULES)
    for episode in episodes:
        signal = Walk.path(episode.seed)[1:, 0]
        expected = {formula: robustness(formula, signal) for formula in RULES}
        assert episode.margins == pytest.approx(expected)
        assert episode.broken == [formula for formula in RULES if expected[formula] < 0]
        assert episode.failed == bool(episode.broken)
        assert episode.margin == pytest.approx(min(expected.values()))
        assert episode.kind == (", ".join(episode.broken) or None)
    for formula in RULES:
        assert 0 < sum(formula in episode.broken for episode in episodes) < len(episodes)


def test_signals_are_what_numpy_computes():
    seed = play()[0].seed
    seen = Walk.path(seed)[1:]
    actions = Walk.path(seed)[:-1, :2].clip(-2, 2).astype(np.float32).astype(float)
    steps = np.arange(1, STEPS + 1)
    expected = {
        "abs(observation[-1]) ** 1.5 - reward % 2": np.abs(seen[:, 2]) ** 1.5 - seen[:, 1] % 2,
        "norm(observation[:2] - action)": np.linalg.norm(seen[:, :2] - actions, axis=1),
        "max(abs(observation)) // 2": np.abs(seen).max(axis=1) // 2,
        "atan2(observation[0], 2) if 3 < step <= 9 else time": np.where(
            (steps > 3) & (steps <= 9), np.arctan2(seen[:, 0], 2), steps / 4
        ),
        "info.point[2] * info['inner'].x + info.get('late', 0)": (
            seen[:, 2] * seen[:, 0] + (steps > 30)
        ),
        "step in [1, 2] or not reward > 0": (steps < 3) | (seen[:, 1] <= 0),
        "action_change": np.abs(np.diff(actions, axis=0, prepend=actions[:1])).mean(axis=1) / 2,
        "saturation": (np.abs(actions) >= 1.98).mean(axis=1),
    }
    (episode,) = play(rules={formula: {"mean": formula, "above": 0} for formula in expected})
    assert episode.margins == pytest.approx({key: each.mean() for key, each in expected.items()})


def test_a_signal_that_is_not_a_number_breaks_its_rule():
    (episode,) = play(rules={"sound": {"eventually": "max(sqrt(20 - step), 0)", "above": 1}})
    assert (episode.failed, episode.broken, episode.broken_at) == (True, ["sound"], {"sound": 21})


def test_rules_judge_what_happened_and_not_what_the_agent_saw():
    rules = {"near": {"always": "norm(observation)", "below": 9}}
    disturbed = play(3, rules=rules, disturb={"observation_noise": 5, "observation_delay": 3})
    assert [each.margins for each in disturbed] == [each.margins for each in play(3, rules=rules)]


def test_a_failure_condition_and_a_rule_each_fail_an_episode():
    episodes = play(
        20, failure={"return_below": 0}, rules={"low": {"always": "observation[0]", "below": 4}}
    )
    cases = {(each.total_reward < 0, bool(each.broken), each.failed) for each in episodes}
    assert cases == {(a, b, a or b) for a in (False, True) for b in (False, True)}


def test_a_misspelt_entry_of_info_is_refused():
    with pytest.raises(falter.InputError, match="did you mean `point`"):
        falter.hunt(Walk, follower, budget=50, workers=0, signals={"x": "info.pont[0]"})
