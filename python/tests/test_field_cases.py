"""Faults that users of other tools have reported. Each test names the public report."""

import json
import math
import os
import shutil
import zipfile
from pathlib import Path

import falter
import gymnasium
import pytest
import toys
from graphs import constant_output


def codes(result):
    return [warning["code"] for warning in result.warnings]


@pytest.mark.parametrize("garbage", ["not base64!", "Y29zCnN5c3RlbQooUyd0b3VjaCByYW4nCnRSLg=="])
def test_a_pickled_schedule_is_never_read(garbage, data):
    """stable-baselines3 #2115. The second pickle would run `touch ran`."""
    source = data / "zoo/ppo/CartPole-v1_1/CartPole-v1.zip"
    with zipfile.ZipFile(source) as good, zipfile.ZipFile("bad.zip", "w") as bad:
        settings = json.loads(good.read("data"))
        settings["lr_schedule"][":serialized:"] = garbage
        for name in good.namelist():
            bad.writestr(name, json.dumps(settings) if name == "data" else good.read(name))
    assert (
        falter.run("cartpole", "bad.zip", random=9).episodes
        == falter.run("cartpole", source, random=9).episodes
    )
    assert not os.path.exists("ran")


@pytest.mark.parametrize("before", [[], ["Sin", "Asin"]], ids=["native", "onnxruntime"])
def test_a_squashed_output_is_scaled_to_the_bounds(before):
    """tract #895."""
    agent = constant_output("a.onnx", 0, then=[*before, "Tanh", "Identity"])
    assert falter.run(toys.Echo(low=0, high=10), agent, random=1).episodes[0].total_reward == 5


@pytest.mark.parametrize("then", [[], ["Floor"], None], ids=["native", "onnxruntime", "python"])
def test_an_output_is_clipped_to_the_bounds(then):
    agent = (lambda seen: [[3.0]]) if then is None else constant_output("a.onnx", 3, then)
    assert falter.run(toys.Echo, agent, random=1, workers=0).episodes[0].total_reward == 1


def test_normalisation_is_frozen(data):
    """IsaacLab #2635."""
    agent, seeds = data / "zoo/a2c/Pendulum-v1_1/Pendulum-v1.zip", [{"seed": i} for i in range(6)]
    forwards, backwards = (
        [
            e.total_reward
            for e in falter.run("gym:Pendulum-v1", agent, scenarios=order, workers=1).episodes
        ]
        for order in (seeds, seeds[::-1])
    )
    assert forwards == backwards[::-1]


def test_missing_statistics_are_refused_unless_the_user_insists(data, cli):
    """cleanrl #425."""
    shutil.copytree(data / "zoo/a2c/Acrobot-v1_1", "zoo", ignore=shutil.ignore_patterns("*.pkl"))
    command = "run --env acrobot --agent zoo/Acrobot-v1.zip --random 1"
    assert "vecnormalize.pkl" in cli(command, status=2).stderr
    assert cli.json(f"{command} --no-normalize")["episodes"] == 1


def test_each_episode_runs_its_own_scenario():
    """stable-baselines3 #1790."""
    values, space = [0.1, 0.2, 0.3, 0.4, 0.95], {"x": falter.Real(0, 1)}
    result = falter.run(
        toys.Echo, toys.constant(), scenarios=[{"x": x} for x in values], space=space, workers=2
    )
    assert [episode.end_state for episode in result.episodes] == [[x] for x in values]
    assert [failure.index for failure in result.failures] == [4]


def test_a_setter_with_no_effect_is_reported_before_the_budget_is_spent(capfd):
    """gym #1502."""

    def set_on_the_wrapper(env, scenario):
        print("episode")
        env.state = scenario["angle"]

    space = {"angle": falter.Real(-0.1, 0.1, via="function")}
    result = falter.hunt(
        "gym:CartPole-v1", lambda seen: [0], 30, space=space, apply=set_on_the_wrapper
    )
    assert codes(result) == ["scenario-has-no-effect"]
    assert capfd.readouterr().err.partition("warning")[0].count("episode") == 4


def test_the_failure_rate_is_the_same_on_1_and_8_workers():
    """rlpyt #93."""
    one, eight = (
        falter.run(toys.Uneven, toys.constant(), random=300, workers=count) for count in (1, 8)
    )
    assert one.episodes == eight.episodes
    assert 0.2 < len(one.failures) / 300 < 0.4


def test_an_environment_that_breaks_costs_that_one_episode():
    """stable-baselines3 #1890 and #1814."""
    causes = {
        "raise": "RuntimeError: the wheel came off",
        "exit": "exited with status 7",
        "quit": "SystemExit",
        "crash": "Segmentation fault",
        "sleep": "took over 1.5 s",
        "nan": "the return is NaN",
    }
    hows = ["fine", "fine"] + [how for cause in causes for how in (cause, "fine")]
    space, scenarios = {"how": falter.Choice(set(hows))}, [{"how": how} for how in hows]
    result = falter.run(
        toys.Fragile,
        toys.constant(),
        scenarios=scenarios,
        space=space,
        workers=2,
        episode_timeout=1.5,
        no_checks=True,
    )
    assert [error.scenario["how"] for error in result.errors] == list(causes)
    assert len(result.episodes) == len(hows)
    for error, (how, cause) in zip(result.errors, causes.items(), strict=True):
        assert cause in error.error
        assert not error.failed
        assert how in ("exit", "nan") or 'File "toys.py"' in error.error


def test_truncation_passes_in_cartpole_and_fails_in_parking(data):
    balanced = falter.run(
        "cartpole", data / "zoo/ppo/CartPole-v1_1/CartPole-v1.zip", random=20
    ).episodes
    assert {episode.verdict for episode in balanced if episode.steps == 500} == {"pass"}
    (idle,) = falter.run("parking", lambda seen: [[0, 0]], random=1, workers=0).episodes
    assert (idle.steps, idle.outcome, idle.failed) == (100, "timeout", True)


@pytest.mark.parametrize(("env", "steps"), [("py:toys:OldApi", 3), ("gym:toys:OldApi-v0", 2)])
def test_the_old_gym_api_works(env, steps):
    result = falter.run(env, lambda seen: [1], random=4, failure={"terminated": True})
    assert {(e.steps, e.outcome, e.verdict) for e in result.episodes} == {
        (steps, "truncated", "pass")
    }
    assert codes(result) == []


def test_state_is_set_behind_the_wrappers_and_observed():
    space, first = {"state": falter.Vector([-0.1] * 4, [0.1] * 4, via="state")}, []
    result = falter.run(
        gymnasium.make("CartPole-v1"),
        lambda seen: [0],
        random=3,
        space=space,
        workers=0,
        no_checks=True,
        failure=lambda episode: bool(first.append(episode.observations[0])),
    )
    for episode, seen in zip(result.episodes, first, strict=True):
        assert seen == pytest.approx(episode.scenario["state"])
    assert Path(result.report()).is_file()


def test_the_warning_of_stretched_actions_gives_the_nominal_episode_both_ways():
    agent = constant_output("a.onnx", 0.55, then=["Tanh"])
    rule = {"return_above": 1}
    result = falter.run(toys.Echo(low=-100, high=100), agent, random=1, failure=rule, workers=0)
    (warning,) = result.warnings
    assert "fails with a return of 50.05 when stretched" in warning["message"]
    assert "passes with a return of 0.50 when not" in warning["message"]
    assert result.episodes[0].total_reward == pytest.approx(100 * math.tanh(0.55))
