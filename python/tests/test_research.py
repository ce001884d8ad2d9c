"""Surrogates and studies with Python's environments, strategies and classifiers."""

import json
from pathlib import Path

import falter
import gymnasium
import numpy as np
import pytest
from scipy.stats import mannwhitneyu
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC


class Corner(gymnasium.Env):
    """It fails where x + y is over 1.6, which 8% of scenarios are."""

    observation_space = gymnasium.spaces.Box(0, 1, (2,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.place = np.float32([options["x"], options["y"]])
        return self.place, {}

    def step(self, action):
        return self.place, 0.0, True, False, {"is_success": self.place.sum() <= 1.6}


SPACE = {"x": falter.Real(0, 1), "y": falter.Real(0, 1)}
HISTORY = [
    {"scenario": {"x": x, "y": y}, "failed": x + y > 1.6}
    for x, y in np.random.default_rng(0).random((400, 2)).tolist()
]
TEST = {"env": Corner, "agent": lambda seen: [0], "space": SPACE, "workers": 0}


class Nearby:
    def __init__(self, search):
        self.search = search
        self.failures = [past["scenario"] for past in search.history if past["failed"]][:1]

    def ask(self, limit):
        return [self.search.mutate(self.failures[-1], 0.02)]

    def tell(self, episodes):
        self.failures += [episode["scenario"] for episode in episodes if episode["failed"]]


def test_a_study_with_python_methods():
    def study(**more):
        methods = {
            "strategies": [Nearby, "sampling", "default"],
            "surrogates": [LinearSVC(), KNeighborsClassifier()],
        }
        return falter.study(
            **TEST, **methods, history=HISTORY, runs=4, budget=12, predictions=50, **more
        )

    found = study()
    failures = {method["name"]: method["measures"][0]["values"] for method in found["methods"]}
    assert list(failures)[:3] == ["random", "object:Nearby", "sampling (object:LinearSVC)"]
    assert len(failures) == 6
    assert all(sum(values) > 2 * sum(failures["random"]) for values in list(failures.values())[1:])
    pair = found["comparisons"][0]
    expected = mannwhitneyu(failures[pair["first"]], failures[pair["second"]]).pvalue
    assert pair["p_value"] == pytest.approx(expected)
    again = study(threads=1)
    assert [m["measures"] for m in again["methods"]] == [m["measures"] for m in found["methods"]]


def test_a_strategy_is_told_what_came_of_its_scenarios():
    told = []

    class Fixed:
        def __init__(self, search):
            self.tell = told.extend

        def ask(self, limit):
            return [{"x": 1, "y": 1}, {"x": 0, "y": 0}]

    result = falter.hunt(**TEST, budget=5, strategy=Fixed, no_checks=True)
    assert (len(result.episodes), len(result.failures)) == (5, 3)
    assert [episode["failed"] for episode in told] == [True, False, True, False]


@pytest.mark.parametrize(
    ("asked", "error", "words"),
    [
        (lambda: 1 / 0, falter.BrokenError, "ZeroDivisionError"),
        (lambda: [], falter.BrokenError, "at least one scenario"),
        (lambda: [{"x": 7, "y": 0}], falter.InputError, "`x`"),
    ],
)
def test_a_broken_strategy_is_reported(asked, error, words):
    class Broken(Nearby):
        def ask(self, limit):
            return asked()

    with pytest.raises(error, match=words):
        falter.study(**TEST, strategies=[Broken], runs=2, budget=3)


def test_a_classifier_that_predicts_nan_is_reported():
    class Lost:
        def fit(self, inputs, labels):
            pass

        def predict_proba(self, inputs):
            return np.full((len(inputs), 2), np.nan)

    with pytest.raises(falter.BrokenError, match="is NaN"):
        falter.hunt(**TEST, budget=20, history=HISTORY, surrogate=Lost)


def test_nothing_held_out_reaches_training():
    """In a space of 60 scenarios, each seen thrice, a moved copy often lands on another."""
    seen = []

    class Spy:
        def fit(self, inputs, labels, sample_weight=None):
            seen.append({tuple(row) for row in inputs})

        def predict_proba(self, inputs):
            seen.append({tuple(row) for row in inputs})
            return np.full((len(inputs), 2), 0.5)

    history = [{"scenario": {"n": n}, "failed": n > 40} for n in range(60)] * 3
    space = {"n": falter.Integer(0, 59)}
    for seed in range(5):
        seen.clear()
        options = {"surrogate": Spy, "augment": True, "oversample": 1, "seed": seed}
        falter.fit_surrogate(Corner, history, space=space, **options)
        trained, validated, tested, _ = seen
        assert (len(validated), len(tested)) == (5, 12)
        assert not (trained & tested or trained & validated or validated & tested)


def test_a_classifier_by_name_on_the_command_line(cli, data):
    line = "surrogate fit --env parking --surrogate py:sklearn.naive_bayes:GaussianNB --history"
    found = cli.json(line, data / "parking/training-episodes.jsonl")
    assert found["test"]["auc"] > 0.6
    assert found["saved"] is None
    assert json.loads((Path(found["out"]) / "fit.json").read_text())["test"] == found["test"]


def test_the_published_figures(data):
    def auc(**options):
        history = data / "parking/training-episodes.jsonl"
        fits = [falter.fit_surrogate("parking", history, seed=s, **options) for s in range(21, 26)]
        assert [
            sum(part[key] for part in fits[0]["parts"]) for key in ("episodes", "failures")
        ] == [5099, 132]
        return np.mean([fit["test"]["auc"] for fit in fits])

    assert auc(surrogate="mlp", encoding="raw") > 0.697 - 0.05
    assert auc(surrogate="bnn", encoding="raw") > 0.703 - 0.05
    assert auc() > 0.88
