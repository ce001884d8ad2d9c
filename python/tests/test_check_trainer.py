"""`check-trainer` from the command line, from Python and from pytest."""

import functools
import json
import subprocess
import sys
import time
from pathlib import Path

import falter
import numpy as np
import pytest
import tabular
from conftest import ROOT


def check(trainer, **options):
    return falter.check_trainer(trainer, **{"workers": 0, "steps": 1500, **options})


def having(found, status):
    return [name for name, finding in found.probes.items() if finding.status == status]


def test_correct_code_that_declares_nothing_passes(cli):
    printed = cli("check-trainer --trainer py:tabular:q_learning --out here").stdout
    assert "passes: 11 of 11 probes held" in printed
    assert "the trainer does not handle continuous actions" in printed
    page = Path("here/report.html").read_text()
    assert page.count("<svg") == 11
    Path("here/report.html").unlink()
    cli("report here")
    assert Path("here/report.html").read_text() == page
    assert "never overwrites" in cli("check-trainer --trainer sb3:ppo --out here", status=2).stderr


@pytest.mark.parametrize(
    ("fault", "probe", "words"),
    [
        ("no discount", "chain", "has no discount"),
        ("no mask", "autoreset", "terminal mask is missing"),
        ("time-outs", "truncation", "treated as terminal"),
        ("reset observation", "truncation", "from the reset observation"),
        ("greedy", "explore", "exploration"),
        ("mean", "q-values", "the max over next actions"),
    ],
)
def test_a_fault_is_found_and_named(fault, probe, words):
    trainer = falter.declare(steps=1500)(functools.partial(tabular.q_learning, fault=fault))
    found = check(trainer, steps=None, probes=[probe])
    finding = found.probes[probe]
    assert (found.verdict, bool(found), having(found, "fail")) == ("fail", False, [probe])
    assert words in finding.message
    assert ": expected " in finding.message
    assert len({attempt["seed"] for attempt in finding.attempts}) == 3
    assert [attempt["steps"] for attempt in finding.attempts] == [1500, 4500, 4500]


def test_probes_that_rest_on_a_failed_one_are_skipped():
    found = check(functools.partial(tabular.q_learning, fault="no discount"))
    assert having(found, "fail") == ["chain"]
    assert "rests on `chain`" in found.probes["cycle"].message


def test_without_a_critic_the_policy_is_still_probed():
    def blind(task, fault=None):
        agent = tabular.q_learning(task, fault)
        agent.value = None
        return agent

    found = check(blind)
    assert (found.verdict, found.summary["warnings"][0]["code"]) == ("pass", "no-critic")
    assert having(check(functools.partial(blind, fault="no discount")), "fail") == ["haste"]
    assert "ending" in having(check(functools.partial(blind, fault="no mask")), "fail")


def test_code_is_judged_against_what_it_declares():
    def scaled(task):
        return tabular.Table(10 * tabular.q_learning(task).q)

    assert having(check(scaled), "fail") == ["value"]
    assert check(falter.declare(reward_scale=10, gae_lambda=0)(scaled))
    assert having(check(falter.declare(gae_lambda=0.9)(scaled)), "fail") == ["trace"]
    with pytest.raises(falter.InputError, match="did you mean `gae_lambda`"):
        check(falter.declare(gae_lamda=0.9)(scaled))


def test_a_slow_learner_gets_longer_and_is_not_blamed():
    def slow(task, pace):
        return tabular.Table(tabular.q_learning(task).q * min(1, task.steps / pace) ** 0.5)

    assert check(functools.partial(slow, pace=9000), steps=1000, probes=["value"])
    found = check(functools.partial(slow, pace=4500), steps=100, probes=["value"])
    assert found.verdict == "inconclusive", found


def test_a_probe_can_be_waived_in_the_config(cli):
    config = 'env = "parking"\ntrainer = "py:tabular:times_out"\nsteps = 1500\n'
    Path("falter.toml").write_text(config)
    assert json.loads(cli("check-trainer --json", status=1).stdout)["verdict"] == "fail"
    Path("falter.toml").write_text(config + 'waive = ["truncation"]')
    assert cli.json("check-trainer")["verdict"] == "pass"
    assert "did you mean `cycle`" in cli("check-trainer --waive cycel", status=2).stderr


def test_workers_do_not_change_the_result():
    results = [check(tabular.times_out, workers=count, seed=3).probes for count in (0, 3)]
    assert results[0] == results[1]
    assert results[0] != check(tabular.times_out, seed=4).probes


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("raises", 'in raises\n    raise KeyError("no such layer")'),
        ("hangs", "in hangs\nTimeout: it took no step for 2 s"),
        ("dies", "exited with status 7"),
        ("returns_a_matrix", "shape (5, 2) for 5 observations, and must return (5,)"),
        ("returns_nothing", "must return an agent"),
        ("handles_nothing", "NotImplementedError: only images"),
    ],
)
def test_a_broken_trainer_has_status_3(cli, name, words):
    line = f"check-trainer --trainer py:tabular:{name} --timeout 2 --workers 1"
    assert words in cli(line, status=3).stderr


def test_a_trainer_that_steps_is_not_timed_out():
    def leisurely(task):
        env = task.make_env()
        for _ in range(12):
            env.reset()
            env.step(0)
            time.sleep(0.25)
        return tabular.q_learning(task)

    assert check(leisurely, timeout=2, workers=1, probes=["value"])


def test_a_loop_without_end_is_stopped():
    def endless(task):
        env = task.make_env()
        while env.reset():
            env.step(0)

    with pytest.raises(falter.BrokenError, match=r"task\.steps is 10"):
        check(endless, steps=10)


def test_an_agent_that_still_explores_fails():
    def restless(task):
        agent = tabular.q_learning(task)
        greedy = agent.act
        agent.act = lambda seen: greedy(seen) * (np.random.random() > 0.2)
        return agent

    assert "still explores" in check(restless, probes=["bandit"]).probes["bandit"].diagnosis


def test_nan_fails():
    def lost(task):
        return tabular.Linear(np.full((2, 2), np.nan))

    assert "NaN" in check(tabular.learns_nan).probes["value"].diagnosis
    assert check(tabular.learns_nan).verdict == check(lost, oracle="lpea").verdict == "fail"


def test_lpea_stops_once_the_verdict_is_settled():
    good = check(tabular.identifies_the_plant, oracle="lpea", step_threshold=100)
    assert (good.verdict, len(good.plants)) == ("pass", 6)
    assert all(p["cost"] == pytest.approx(p["optimal_cost"], rel=1e-4) for p in good.plants)
    assert good.report.read_text().count("<svg") == 6
    bad = check(tabular.does_nothing, oracle="lpea", workers=2)
    assert (bad.verdict, len(bad.plants)) == ("fail", 3)
    assert len(check(tabular.does_nothing, oracle="lpea", all_plants=True).plants) == 8


def test_lpea_needs_continuous_actions():
    with pytest.raises(falter.BrokenError, match="need continuous actions"):
        check(tabular.q_learning, oracle="lpea")


def test_the_pytest_plugin_has_a_test_for_each_probe():
    Path("test_mine.py").write_text(
        "from falter.pytest_plugin import trainer_tests\n"
        "test_mine = trainer_tests('py:tabular:times_out', steps=1500)\n"
    )
    command = [sys.executable, "-m", "pytest", "--falter-trainer=py:tabular:q_learning", "-rf"]
    printed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert "1 failed, 20 passed" in printed, printed
    assert "FAILED test_mine.py::test_mine::truncation" in printed
    assert "expected 1.70, learned 0.50" in printed


@pytest.mark.parametrize("algorithm", ["ppo", "a2c", "dqn", "sac", "td3"])
def test_stable_baselines3_passes(algorithm):
    assert check(f"sb3:{algorithm}", steps=None)


def test_a_subclass_is_judged_on_its_own_settings():
    from falter.sb3 import Trainer
    from stable_baselines3 import A2C, DDPG

    class OneStep(A2C):
        def __init__(self, policy, env, **arguments):
            super().__init__(policy, env, gae_lambda=0, **arguments)

    found = check(OneStep, steps=None, probes=["trace"])
    assert (found.verdict, found.summary["declared"]["gae_lambda"]) == ("pass", 0)
    assert Trainer(DDPG).declared["target_noise_clip"] == 0
    assert "steps" not in Trainer(A2C, learning_rate=1e-4).declared


def test_a_published_fault_is_named(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    found = check("sb3:faults:a2c_flags_off_by_one", steps=None, probes=["chain"])
    assert "off by one" in found.probes["chain"].diagnosis


@pytest.mark.parametrize(
    ("example", "probes"), [("ppo", ["trace", "bounds", "clip"]), ("torchrl_dqn", ["truncation"])]
)
def test_the_examples_pass(monkeypatch, example, probes):
    monkeypatch.syspath_prepend(ROOT / "examples/trainers")
    assert having(check(f"py:{example}:train", steps=None, probes=probes), "pass") == probes
