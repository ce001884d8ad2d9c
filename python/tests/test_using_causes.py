"""`shrink`, `suite`, `explain` and `compare` on a task whose causes are known."""

import os
import signal
import subprocess
import time
from pathlib import Path

import falter
import numpy as np
import pytest
import tomllib
from toys import Echo

FIELDS = ["a", "b", "c", "d", "e"]
SPACE = {name: falter.Real(0, 1, nominal=0.5) for name in FIELDS}
TEST = {"space": SPACE, "failure": {"return_below": 0}, "workers": 0}


class Limits(Echo):
    """The action holds the agent's limits on the options `a` to `d`. Every failure ends alike."""

    def __init__(self):
        super().__init__()
        self.action_space = type(self.action_space)(-2, 2, (4,))

    def step(self, action):
        margin = min(limit - self.options[name] for name, limit in zip("abcd", action, strict=True))
        return np.zeros(1), 0.5 if margin >= 0.5 else float(margin), True, False, {}


def limited(*limits):
    return lambda observations: np.tile(limits, (len(observations), 1))


def fields_of(causes):
    return sorted("".join(cause["conditions"]) for cause in causes)


def hunt(*limits, **more):
    return falter.hunt(Limits, limited(*limits), budget=500, **TEST, **more)


def cases(path):
    return tomllib.loads(Path(path).read_text())["case"]


def test_shrinking_keeps_the_simplest_failure_of_each_cause():
    found = hunt(0.7, 0.97, 0.9, 2)
    assert fields_of(found.causes) == ["a", "b", "c"]
    small = falter.shrink(found, workers=0)
    for cause in small.causes:
        ((name, condition),) = cause["conditions"].items()
        scenario = small.episodes[cause["example"]].scenario
        assert [key for key, value in scenario.items() if value != 0.5] == [name]
        assert scenario[name] == pytest.approx(condition["low"], abs=0.03)
    assert {one.kind for one in small.episodes} == {one.kind for one in found.failures}


def test_a_suite_fails_until_every_cause_is_fixed():
    found = hunt(0.7, 0.97, 0.9, 2)
    falter.save_suite(found, "suite.toml", workers=0)
    assert {case["cause"] for case in cases("suite.toml")} == {one["text"] for one in found.causes}
    for limits, failing in [((2, 0.97, 2, 2), "b"), ((2, 2, 0.9, 2), "c")]:
        replayed = falter.replay("suite.toml", env=Limits, agent=limited(*limits), workers=0)
        assert not replayed["holds"]
        assert {case["cause"][0] for case in replayed["cases"] if case["failed"]} == {failing}
        assert len({case["name"] for case in replayed["cases"]}) == len(replayed["cases"])
    assert falter.replay("suite.toml", env=Limits, agent=limited(2, 2, 2, 2), workers=0)["holds"]


def test_appending_adds_a_new_cause_of_an_old_kind_once():
    falter.save_suite(hunt(0.8, 2, 2, 2), "suite.toml", workers=0)
    before = len(cases("suite.toml"))
    later = hunt(0.8, 2, 2, 0.9, seed=1)
    falter.save_suite(later, "suite.toml", append=True, workers=0)
    assert [case["cause"][0] for case in cases("suite.toml")[before:]] == ["d"]
    assert falter.save_suite(later, "suite.toml", append=True, workers=0)["cases"] == 0


def test_a_comparison_says_how_each_cause_changed():
    new, old = limited(0.9, 2, 0.8, 0.9), limited(2, 0.9, 0.9, 0.9)
    result = falter.compare(Limits, new, against=old, budget=3000, **TEST)
    changes = {min(cause["conditions"]): cause["change"] for cause in result.causes}
    assert changes == {"a": "new", "b": "gone", "c": "wider", "d": "same"}
    assert "new: a is over" in str(result)
    assert "wider" in Path(result.report()).read_text()


def test_explaining_checks_the_causes_and_its_shares_agree_with_its_rates():
    found = hunt(0.8, 0.9, 2, 2)
    explained = falter.explain(found, budget=2000, workers=0)
    rules = {rule["conditions"][0]["name"]: rule for rule in explained["rules"]}
    assert sorted(rules) == ["a", "b"]
    for name, prevalence in [("a", 0.2), ("b", 0.1)]:
        assert len(rules[name]["conditions"]) == 1
        assert rules[name]["share"] == pytest.approx(prevalence / 0.28, abs=0.1)


def test_failures_that_depend_on_no_field_get_no_rule():
    class Coin(Echo):
        def step(self, action):
            return np.zeros(1), self.np_random.random() - 0.2, True, False, {}

    ruled = 0
    for seed in range(5):
        run = falter.run(Coin, limited(0), random=300, seed=seed, **TEST)
        ruled += bool(falter.explain(run, budget=400, workers=0)["rules"])
    assert ruled <= 1


@pytest.mark.parametrize("command", ["shrink found --out small", "explain found --budget 600"])
def test_a_killed_command_goes_on_where_it_stopped(cli, monkeypatch, command):
    Path("falter.toml").write_text(
        'env = "py:toys:Corner"\nagent = "py:toys:constant"\nworkers = 1\n'
        "[space]\nx = { low = 0, high = 1, nominal = 0 }\ny = { low = 0, high = 1, nominal = 0 }\n"
        "[failure]\nreturn_below = 0\n"
    )
    cli("run --random 60 --out found")
    cli("run --random 60 --out twin")
    monkeypatch.setenv("CORNER_LOG", "whole")
    whole = cli.json(command.replace("found", "twin").replace("small", "other"))
    episodes = os.path.getsize("whole")

    monkeypatch.setenv("CORNER_LOG", "steps")
    running = subprocess.Popen(cli.arguments(command), stderr=subprocess.DEVNULL)
    while not Path("steps").exists() or os.path.getsize("steps") < 0.6 * episodes:
        time.sleep(0.001)
    running.send_signal(signal.SIGKILL)
    running.wait()
    monkeypatch.setenv("CORNER_LOG", "rest")
    resumed = cli.json(command)
    assert (os.path.getsize("rest") if Path("rest").exists() else 0) < 0.9 * episodes
    for key in {"rules", "base_rate", "trials", "simplified"} & whole.keys():
        assert resumed[key] == whole[key]
