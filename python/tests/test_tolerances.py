"""`tolerances` on environments in Python, whose limits are known."""

import json
import subprocess
import sys

import falter
import gymnasium as gym
import numpy as np
import pytest
from falter import _native

pytestmark = pytest.mark.filterwarnings("ignore::falter.GateWarning")

SPACE = {
    "load": falter.Real(0, 10, nominal=1),
    "floor": falter.Choice(["wood", "ice", "sand"]),
}


class Shelf(gym.Env):
    """It bears a load of up to five times the agent's action, and nothing on ice."""

    observation_space = gym.spaces.Box(0, 1, (1,))
    action_space = gym.spaces.Box(0, 2, (1,))

    def __init__(self, breaks_over=np.inf):
        self.breaks_over = breaks_over

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.scenario = {"load": 1, "floor": "wood", **(options or {})}
        return np.zeros(1, np.float32), {}

    def step(self, action):
        if self.scenario["load"] > self.breaks_over:
            raise RuntimeError("the simulator has diverged")
        bears = self.scenario["load"] <= 5 * action[0] and self.scenario["floor"] != "ice"
        return np.zeros(1, np.float32), 0.0, True, False, {"is_success": bears}


def strong(observation):
    return np.array([1.0])


def weak(observation):
    return np.array([0.5])


def measure(agent=strong, **settings):
    return falter.tolerances(Shelf, agent, **{"space": SPACE, "workers": 0, **settings})


def gate(result, name):
    return next(gate for gate in result.summary["gates"] if gate["name"] == name)


def test_two_agents_stand_side_by_side():
    result = measure(weak, against=strong, require={"load": [0.5, 2], "floor": "sand"})
    load = {"nominal": 1, "low": 0, "high": 2.5, "fails_below": None, "fails_above": 2.6}
    assert result.tolerances["load"] == load
    assert result.against_tolerances["load"] == {**load, "high": 5, "fails_above": 5.1}
    assert result.tolerances["floor"]["fails"] == ["ice"]
    assert result.summary["holds"]
    assert "takes less than the other of: load." in repr(result)
    assert falter.load(result.out).tolerances == result.tolerances
    page = result.report().read_text()
    assert "holds at 0 to 2.5; fails at 2.6" in page
    assert "holds at 0 to 5; fails at 5.1" in page


def test_stated_repeats_are_all_played():
    result = measure(repeats=3)
    at_limit = [one for one in result.episodes if one.scenario == {"load": 5, "floor": "wood"}]
    assert len({one.seed for one in at_limit}) == 3


def test_an_error_never_holds():
    result = measure(constructor={"breaks_over": 3}, require={"load": 4})
    assert result.tolerances["load"]["high"] == 3
    assert "3.1 (an error)" in repr(result)
    assert "holds up to 3" in gate(result, "require")["reason"]
    assert not measure(constructor={"breaks_over": 3}, require={"load": 2}).summary["holds"]


def test_an_agent_that_fails_at_nominal_has_no_tolerances():
    result = measure(lambda observation: np.zeros(1), require={"load": 1})
    assert result.tolerances == {}
    assert "fails at nominal" in repr(result)
    assert not gate(result, "nominal")["holds"]
    assert not gate(result, "require")["holds"]


@pytest.mark.parametrize(
    ("require", "message"),
    [
        ({"laod": 2}, "did you mean `load`"),
        ({"load": 11}, "outside the field's range, 0 to 10"),
        ({"load": [1, 2, 3]}, "a number, or two"),
        ({"floor": ["snad"]}, "did you mean `sand`"),
    ],
)
def test_a_requirement_that_cannot_be_shown_is_refused_first(require, message, tmp_path):
    with pytest.raises(falter.InputError, match=message):
        measure(require=require, out="run")
    assert not (tmp_path / "run").exists()


def test_a_seed_alone_cannot_be_moved():
    with pytest.raises(falter.InputError, match="--disturb all"):
        measure(space=None)


def test_a_stopped_search_resumes_to_the_same_episodes():
    def agent(observation):
        agent.calls += 1
        if agent.calls == agent.stops_at:
            raise KeyboardInterrupt
        return np.array([1.0])

    def episodes(result):
        lines = _native.export(result.out, False, False).splitlines()
        return [json.loads(line) for line in lines]

    agent.calls, agent.stops_at = 0, None
    whole = measure(agent)
    agent.calls, agent.stops_at = 0, 18
    with pytest.raises(KeyboardInterrupt):
        measure(agent, out="stopped")
    resumed = measure(agent, out="stopped", resume=True)
    assert episodes(resumed) == episodes(whole)
    assert resumed.tolerances == whole.tolerances


@pytest.mark.parametrize(("lane", "status"), [(2, 0), (3, 1), (20, 2)])
def test_the_exit_status_follows_the_requirements(lane, status, tmp_path):
    (tmp_path / "falter.toml").write_text(f"[require]\ngoal_lane_idx = {lane}\n")
    command = ["-m", "falter", "tolerances", "--env", "parking", "--agent", "builtin:demo"]
    assert subprocess.run([sys.executable, *command], capture_output=True).returncode == status


class Tightrope(Shelf):
    """It pays for each step, and the agent falls off within a few, whatever it does."""

    def step(self, action):
        return np.zeros(1, np.float32), 1.0, self.np_random.random() < 0.3, False, {}


def test_a_rule_is_not_chosen_to_suit_an_agent_that_always_falls():
    result = falter.tolerances(Tightrope, strong, disturb="all", max_steps=500, workers=0)
    assert result.tolerances == {}
    assert not result.summary["holds"]
