"""A hunt with disturbances and no file, and what is stored so that it can be repeated."""

import json
import shutil
from pathlib import Path

import falter
import gymnasium
import numpy as np
import pytest


class Balance(gymnasium.Env):
    """A pole that stays up for 50 steps unless its control lags, is weak or is misled."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,), np.float64)
    action_space = gymnasium.spaces.Box(-2, 2, (1,))
    max_episode_steps = 50
    played = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.tilt, self.steps = self.np_random.uniform(-0.2, 0.2), 0
        return np.array([self.tilt]), {}

    def step(self, action):
        Balance.played += self.steps == 0
        self.steps += 1
        self.tilt = 1.3 * self.tilt + action[0] + 0.02 * self.np_random.normal()
        return np.array([self.tilt]), 1.0, abs(self.tilt) > 1, self.steps == 50, {}


def make_agent():
    return lambda batch: -0.7 * batch


def make_weak_agent():
    return lambda batch: -0.1 * batch


TEST = "--env py:test_first_run:Balance --agent py:test_first_run:make_agent --workers 0"


def exported(cli, folder):
    return [json.loads(line) for line in cli(f"export {folder}").stdout.splitlines()]


def test_it_chooses_a_rule_within_the_budget_and_keeps_it(cli):
    summary = cli.json(f"hunt {TEST} --disturb all --budget 120 --out run")
    assert summary["nominal"]["chosen_rule"] == {"return_below": 35, "terminated": True}
    assert "fails-at-nominal" not in [warning["code"] for warning in summary["warnings"]]
    episodes = exported(cli, "run")
    assert len(episodes) == 120
    assert [each["purpose"] for each in episodes if each.get("nominal")] == ["check"] * 10
    assert all(each["failed"] == (each["outcome"] == "terminated") for each in episodes)
    assert all(each["broken"] == [] for each in episodes)
    assert len({each["seed"] for each in episodes}) > 20
    assert 0 < summary["failures"] < 110

    # A replay that measured anew would choose a rule that this agent keeps.
    cli("suite run --out suite.toml --no-shrink")
    assert "scales" in Path("suite.toml").read_text()
    for agent in ("make_agent", "make_weak_agent"):
        line = f"replay suite.toml --agent py:test_first_run:{agent} --workers 0 --json"
        replayed = json.loads(cli(line, status=1).stdout)
        assert agent == "make_weak_agent" or replayed["failures"] == replayed["episodes"]


def test_a_report_needs_none_of_the_users_code(cli):
    shutil.copy(__file__, "gone.py")
    cli(f"hunt {TEST.replace('test_first_run', 'gone')} --disturb all --budget 40 --out run")
    Path("gone.py").write_text("raise SystemExit(9)")
    cli("report run")
    assert "With no failure rule given" in Path("run/report.html").read_text()


def test_every_episode_that_is_stepped_counts():
    for command in (falter.hunt, falter.risk):
        Balance.played = 0
        result = command(Balance, make_agent(), budget=60, disturb="all", workers=0)
        assert Balance.played == len(result.episodes) == 60


def test_an_interrupted_hunt_goes_on_with_what_it_measured():
    def agent(batch):
        if Balance.played == stop_at:
            raise KeyboardInterrupt
        return make_agent()(batch)

    options = {"budget": 150, "disturb": "all", "workers": 0}
    Balance.played, stop_at = 0, 100
    with pytest.raises(KeyboardInterrupt):
        falter.hunt(Balance, agent, out="stopped", **options)
    Balance.played = 101
    resumed = falter.hunt(Balance, agent, out="stopped", resume=True, **options)
    assert Balance.played < 101 + 140
    assert resumed.episodes == falter.hunt(Balance, agent, **options).episodes


def test_an_agent_that_fails_at_nominal_is_told_so_first(cli):
    done = cli(f"hunt {TEST.replace('make_agent', 'make_weak_agent')} --disturb all --budget 40")
    assert done.stdout.startswith("The agent already fails at nominal")


def test_risk_says_when_it_rests_on_default_distributions():
    def codes(disturb):
        result = falter.risk(Balance, make_agent(), budget=40, disturb=disturb, workers=0)
        return [warning["code"] for warning in result.warnings]

    assert "default-distributions" in codes(["action_delay"])
    assert "default-distributions" not in codes({"action_delay": falter.Integer(0, 3)})


def test_all_skips_a_name_that_the_space_has_and_favours_nominal():
    space = {"action_scale": falter.Real(5, 6, via="attribute")}
    result = falter.run(Balance, make_agent(), random=200, disturb="all", space=space, workers=0)
    assert "disturbance-skipped" in [warning["code"] for warning in result.warnings]
    scenarios = [episode.scenario for episode in result.episodes]
    assert all(5 <= scenario["action_scale"] <= 6 for scenario in scenarios)
    assert 150 < sum(scenario["dead_actuator"] == "none" for scenario in scenarios) < 200


def test_init_writes_ranges_that_reach_a_little_past_where_the_agent_breaks(cli):
    names = TEST.removesuffix(" --workers 0")
    listed = cli.json(f"init {names}")["disturbances"]
    assert {"action_delay", "observation_noise", "stuck_sensor"} <= set(listed)
    # The loop multiplies the tilt by 1.3 - 0.7 * scale, so it diverges outside 0.43 to 3.29.
    assert 0.1 < listed["action_scale"]["low"] < 0.43
    assert listed["action_scale"]["high"] == 1.4
    assert listed["action_delay"]["high"] in (2, 3)
    assert cli.json("hunt --budget 60 --workers 0")["failures"] > 0


def test_init_writes_its_file_before_the_agent_exists(cli):
    summary = cli.json("init --env gym:CartPole-v1 --agent later.zip")
    assert "action_scale" not in summary["disturbances"]
    assert [warning["code"] for warning in summary["warnings"]] == ["disturbances-unmeasured"]
    assert "# action_delay = " in Path("falter.toml").read_text()
