"""A hunt's causes, as a user of the Python package meets them."""

import falter
import gymnasium
import numpy as np
import pytest

SPACE = {
    "friction": falter.Real(0.05, 1.5),
    "speed": falter.Real(0, 2),
    "ground": falter.Choice(["dry", "<wet>", "ice"]),
    "delay": falter.Integer(0, 20),
    "colour": falter.Real(0, 1),
    "noise": falter.Real(0, 1),
}


class Skid(gymnasium.Env):
    """Fails when it is slippery and fast, and when it is wet and late."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        skid = max(options["friction"] - 0.25, 1.7 - options["speed"])
        late = (17.5 - options["delay"]) / 20 if options["ground"] == "<wet>" else 1.0
        self.margin = min(skid, late)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), self.margin, True, False, {"is_success": self.margin >= 0}


def hunt(**options):
    return falter.hunt(Skid, lambda seen: [0], 400, space=SPACE, workers=0, **options)


def test_a_hunt_names_each_cause_in_the_result_the_text_and_the_report():
    result = hunt()
    by_fields = {tuple(cause["conditions"]): cause for cause in result.causes}
    assert len(result.episodes) == 400
    assert len(result.causes) == 2
    skid = by_fields["friction", "speed"]
    late = by_fields["delay", "ground"]
    assert skid["conditions"]["friction"] == {"low": 0.05, "high": pytest.approx(0.25, abs=0.06)}
    assert skid["conditions"]["speed"] == {"low": pytest.approx(1.7, abs=0.1), "high": 2}
    assert late["text"] == "ground is <wet> and delay is 18 or more"
    for cause in result.causes:
        own = [each.index for each in result.failures if each.notes.get("cause") == cause["id"]]
        assert cause["checked"] and cause["rate"]["estimate"] > 0.6
        assert cause["failures"] == len(own) and cause["example"] in own
        assert cause["text"] in repr(result)
    assert result.summary["unexplained"] == len(result.unexplained)
    page = result.report().read_text()
    assert "2 causes of failure" in page and "&lt;wet&gt;" in page and "<wet>" not in page


def test_the_default_with_an_option_is_the_search_for_kinds():
    def scenarios(strategy):
        options = {"budget": 30, "strategy": strategy, "seed": 1}
        result = falter.hunt("parking", "builtin:demo", **options)
        assert result.causes == []
        return [episode.scenario for episode in result.episodes]

    assert scenarios("default+raw") == scenarios("kinds+raw")
