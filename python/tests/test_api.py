"""The Python API."""

import _thread
import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import falter
import numpy as np
import pytest
import torch
import toys
from scipy.stats import binomtest


def test_every_route_delivers_its_field():
    space = {
        "x": falter.Real(0, 1),
        "scale": falter.Integer(1, 3, via="constructor"),
        "offset": falter.Choice([0, 10], via="attribute"),
        "extra": falter.Subset([100, 200], via="function"),
    }

    def add_extra(env, scenario):
        env.offset += sum(scenario["extra"])

    result = falter.hunt(
        toys.Echo,
        toys.constant(),
        100,
        space=space,
        apply=add_extra,
        constraints=[lambda s: s["x"] > 0.2, "x < 0.8"],
    )
    assert result.warnings == []
    for episode in result.episodes:
        s = episode.scenario
        assert episode.end_state == pytest.approx(
            [s["x"] * s["scale"] + s["offset"] + sum(s["extra"])]
        )
        assert 0.2 < s["x"] < 0.8


def test_functions_define_failures_margins_and_kinds():
    result = falter.hunt(
        toys.Echo,
        toys.constant(),
        150,
        space={"x": falter.Real(0, 1)},
        workers=0,
        failure=lambda episode: abs(episode.observation[0] - 0.3) < 0.001,
        margin=lambda episode: abs(episode.observation[0] - 0.3),
        kind=lambda episode: ("side", episode.observation[0] > 0.3),
    )
    assert set(result.kinds) == {"side, True", "side, False"}
    assert len(result.failures) > 15


def test_with_no_rule_a_hunt_seeks_the_lowest_return():
    def hunt(strategy):
        return falter.hunt(
            "gym:Pendulum-v1", lambda seen: [[0.0]], 150, max_steps=5, strategy=strategy, workers=0
        )

    guided, random = hunt("default"), hunt("random")
    assert {episode.verdict for episode in guided.episodes} == {"unjudged"}
    assert guided.summary["mean_return"] < 1.5 * random.summary["mean_return"] < 0
    assert guided.summary["screened"] > guided.summary["episodes"] == 150
    assert "The lowest returns" in guided.report().read_text()


def test_default_kinds_level_off_under_random_search():
    result = falter.run(
        "gym:CartPole-v1",
        lambda seen: np.random.randint(2, size=1),
        random=3000,
        failure={"terminated": True},
    )
    found_at = [failures[0].index for failures in result.kinds.values()]
    assert sum(index < 1500 for index in found_at) > 0.8 * len(found_at) > 4


@pytest.mark.parametrize(
    "agent",
    [lambda seen: np.random.random((1, 1)), lambda seen: torch.rand(1, 1)],
    ids=["numpy", "torch"],
)
def test_a_stochastic_agent_gives_a_failure_probability(agent):
    def run(workers):
        scenarios, space = [{"x": 0.2}, {"x": 0.7}], {"x": falter.Real(0, 1)}
        return falter.run(
            toys.Echo,
            agent,
            scenarios=scenarios,
            space=space,
            repeats=200,
            workers=workers,
            failure={"when": "total_reward < scenario.x"},
        )

    before = np.random.get_state()[1].copy()
    result = run(0)
    assert (np.random.get_state()[1] == before).all()
    assert result.episodes == run(2).episodes
    for row in result.probabilities():
        interval = binomtest(row["failures"], 200).proportion_ci(method="wilson")
        assert (row["low"], row["high"]) == pytest.approx(tuple(interval))
        assert row["probability"] == pytest.approx(row["scenario"]["x"], abs=0.12)


class Counting:
    def reset(self):
        self.count = 0

    def act(self, seen):
        self.count += 1
        return [[self.count / 10]]


def counting(seen, state):
    state = (state or 0) + 1
    return [[state / 10]], state


@pytest.mark.parametrize("agent", [Counting(), counting])
def test_an_agent_s_state_lasts_one_episode(agent):
    result = falter.run("gym:MountainCarContinuous-v0", agent, random=5, max_steps=3, workers=0)
    assert [episode.total_reward for episode in result.episodes] == pytest.approx([-0.014] * 5)


def test_a_result_shows_in_a_notebook_and_as_a_data_frame():
    result = falter.hunt("parking", "builtin:demo", 100, kind="'<script>' ~ outcome")
    frame = result.to_dataframe()
    assert (len(frame), frame["failed"].sum()) == (100, len(result.failures))
    assert frame["scenario.goal_lane_idx"].between(0, 19).all()
    assert "100 episodes" in repr(falter.load(result.out))
    assert "<iframe" in result._repr_html_()
    assert "<script" not in result._repr_html_()
    for failures in (result.failures, frame[frame["failed"]]):
        assert len(falter.run("parking", "builtin:demo", scenarios=failures).failures) == len(
            result.failures
        )


def test_a_hunt_releases_the_gil_and_obeys_ctrl_c():
    def interrupt_once_it_runs():
        while not Path("run/run.sqlite").exists():
            time.sleep(0.01)
        _thread.interrupt_main()

    threading.Thread(target=interrupt_once_it_runs, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        falter.hunt("parking", "builtin:demo", time=120, out="run")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"budgett": 5}, "did you mean `budget`"),
        ({"space": {"x": falter.Real(2, 1)}}, "`x`.*above"),
        ({"space": {"x": falter.Choice([print])}}, "not text, a number"),
        ({"failure": lambda episode: None}, "returned None"),
        ({"constructor": {"sclae": 2}}, "sclae"),
        ({"apply": lambda env, scenario, lock=threading.Lock(): None}, "workers=0"),  # noqa: B008
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    with pytest.raises(falter.InputError, match=cause):
        falter.hunt(toys.Echo, toys.constant(), 20, **arguments)


@pytest.mark.parametrize("how", ["space", "scenario", "seed"])
def test_recorded_training_episodes_replay_and_guide_a_hunt(how):
    space = {} if how == "seed" else {"x": falter.Real(0, 1)}
    read = (lambda env: {"x": env.unwrapped.state[0]}) if how == "scenario" else None
    env = falter.RecordScenarios(
        toys.Echo(), "logs/history.jsonl", space=space, scenario=read, total_steps=200
    )
    for episode in range(200):
        env.reset(seed=0 if episode == 0 else None)
        env.step([0.0])
    lines = [json.loads(line) for line in Path("logs/history.jsonl").read_text().splitlines()]
    assert (len(lines), lines[-1]["progress"]) == (200, 100)
    options = {"space": space, "workers": 0, "no_checks": True}
    replayed = falter.run(toys.Echo, toys.constant(), scenarios="logs/history.jsonl", **options)
    assert [episode.failed for episode in replayed.episodes] == [line["failed"] for line in lines]
    hunt = falter.hunt(toys.Echo, toys.constant(), 4, history="logs/history.jsonl", **options)
    assert len(hunt.failures) >= 3 if space else hunt.warnings[0]["code"] == "history-unused"


def test_the_stubs_match_the_extension():
    config = Path(__file__).parents[2] / "pyproject.toml"
    subprocess.run(
        [sys.executable, "-m", "mypy.stubtest", "falter._native", "--mypy-config-file", config],
        check=True,
    )


def test_arguments_add_to_a_config():
    Path("test.toml").write_text(
        "budget = 60\n[space]\nx = { low = 0, high = 1 }\n[failure]\nwhen = 'end[0] < 0.2'"
    )
    result = falter.hunt(
        toys.Echo,
        toys.constant(),
        config="test.toml",
        strategy="random",
        workers=0,
        kind="end[0] < 0.5",
        failure=lambda episode: episode.observation[0] > 0.8,
    )
    assert len(result.kinds) == 2
    assert all(e.failed != (0.2 <= e.scenario["x"] <= 0.8) for e in result.episodes)
