"""An agent that gets many episodes' observations at once, against one that gets them singly."""

import os
import random
import time
from typing import ClassVar

import falter
import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

CARTPOLE = "gym:CartPole-v1"


class Walk(gymnasium.Env):
    """The seed sets the start and the length. The return is the sum of the positions."""

    observation_space = Box(-9, 9, (2,))
    action_space = Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.number = seed
        self.left = 3 + seed % 7
        # One array serves for every observation.
        self.seen = self.np_random.uniform(-1, 1, 2).astype(np.float32)
        return self.seen, {}

    def step(self, action):
        self.left -= 1
        self.seen[:] = self.seen[0] + 0.3 * action[0] + self.drift(), self.seen[0]
        return self.seen, float(self.seen[0]), self.left == 0, False, {}

    def drift(self):
        return 0.0


def steer(seen):
    return -3 * seen[:, :1] + seen[:, 1:]


def balance(seen):
    return (seen[:, 2] + 0.1 * seen[:, 3] > 0).astype(int)


def endings(result):
    keys = ("scenario", "steps", "total_reward", "failed", "kind", "margin", "error")
    return [[repr(getattr(episode, key)) for key in keys] for episode in result.episodes]


def play(env, agent, count=30, **more):
    seeds = [{"seed": seed} for seed in range(count)]
    given = {"random": count} if "disturb" in more else {"scenarios": seeds}
    return falter.run(env, agent, **{"workers": 0, **given, **more})


def assert_as_unbatched(env, agent, **more):
    batched = play(env, agent, agent_batch=4, **more)
    assert endings(batched) == endings(play(env, agent, **more))
    return batched


def test_one_call_serves_many_episodes_and_always_has_one_shape():
    shapes = []

    def agent(seen):
        shapes.append(seen.shape)
        return balance(seen)

    result = play(CARTPOLE, agent, 100, agent_batch=8, max_steps=60)
    assert set(shapes) == {(8, 4)}
    assert len(shapes) < sum(episode.steps for episode in result.episodes) / 3
    assert endings(result) == endings(play(CARTPOLE, balance, 100, max_steps=60))


def test_a_module_matches_its_unbatched_run_to_rounding():
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Linear(2, 64), torch.nn.Tanh(), torch.nn.Linear(64, 1))
    returns = [
        [episode.total_reward for episode in play(Walk, module, agent_batch=size).episodes]
        for size in (1, 5)
    ]
    np.testing.assert_allclose(*returns, atol=1e-5)


def by_row(seen):
    """As a kernel may, it rounds differently in each row."""
    return steer(seen) / 4 + 1e-6 * np.arange(len(seen))[:, None]


def test_workers_replays_and_resuming_give_the_same_bits(tmp_path, monkeypatch):
    test = {"agent_batch": 5, "failure": {"return_below": 0.0}, "no_checks": True}
    whole = play(Walk, by_row, out=tmp_path / "whole", **test)
    assert endings(whole) != endings(play(Walk, by_row, **test | {"agent_batch": 1}))
    assert endings(whole) == endings(play(Walk, by_row, workers=2, **test))
    assert endings(whole)[:3] == endings(play(Walk, by_row, 3, **test))

    calls = iter(range(1000))

    def interrupted(seen):
        if "STOPS" in os.environ and next(calls) == 150:
            raise KeyboardInterrupt
        return by_row(seen)

    # A variable that the agent could see would be part of its hash.
    monkeypatch.setenv("STOPS", "1")
    with pytest.raises(KeyboardInterrupt):
        play(Walk, interrupted, 200, out=tmp_path / "cut", **test)
    monkeypatch.delenv("STOPS")
    resumed = falter.resume(tmp_path / "cut", env=Walk, agent=interrupted, workers=0)
    assert endings(resumed) == endings(play(Walk, by_row, 200, **test))

    indices = [failure.index for failure in whole.failures]
    with pytest.warns(falter.GateWarning):
        replayed = falter.replay(whole, env=Walk, agent=by_row, workers=0, episode=indices)
    assert [case.status for case in replayed.cases] == ["fail"] * len(indices)


class Lag(falter.Disturbance):
    def begin(self, env):
        self.last = 0.0

    def change_action(self, action, value, step):
        self.last = value * self.last + action + self.rng.normal(0, 0.01)
        return self.last


def test_disturbances_and_rules_stay_with_their_episodes():
    disturb = {"action_delay": {}, "observation_noise": {}, "lag": Lag(falter.Real(0, 0.9))}
    rules = {"signals": {"x": "observation[0]"}, "rules": {"near": {"always": "x", "below": 0.6}}}
    result = assert_as_unbatched(Walk, steer, count=60, disturb=disturb, **rules)
    assert {episode.failed for episode in result.episodes} == {True, False}


def test_a_native_environment_with_dict_observations():
    def agent(seen):
        return 9 * (seen["desired_goal"] - seen["observation"])[:, :2]

    runs = [falter.run("parking", agent, random=9, workers=0, agent_batch=n) for n in (1, 3)]
    assert endings(runs[0]) == endings(runs[1])


class OwnModel(PPO):
    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return super().predict(observation, state, episode_start, deterministic)


def test_a_model_keeps_a_stack_of_frames_for_each_episode():
    envs = VecNormalize(VecFrameStack(DummyVecEnv([lambda: gymnasium.make("CartPole-v1")]), 3))
    envs.reset()
    assert_as_unbatched(CARTPOLE, OwnModel("MlpPolicy", envs, seed=1), count=12, max_steps=25)


class Masked(Walk):
    action_space = Discrete(3)

    def step(self, action):
        assert self.action_masks()[action]
        return super().step([action - 1])

    def action_masks(self):
        return np.arange(3) == (self.number + self.left) % 3


class TakesMasks:
    def predict(self, seen, action_masks):
        return action_masks.argmax(axis=1), None


class Windy(Walk):
    def drift(self):
        return np.random.normal() + random.random() + float(torch.rand(1))


class FirstInDoubles(Walk):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0].astype(float) / 3, {}


class Narrowing(Walk):
    def reset(self, *, seed=None, options=None):
        self.action_space = Box(-1 / (1 + seed % 3), 1, (1,))
        return super().reset(seed=seed)


@pytest.mark.parametrize(
    ("env", "agent"),
    [(Masked, TakesMasks()), (Windy, steer), (FirstInDoubles, steer), (Narrowing, steer)],
)
def test_what_differs_between_episodes_is_kept_apart(env, agent):
    assert not any(episode.error for episode in assert_as_unbatched(env, agent).episodes)


class Troubled(Walk):
    def drift(self):
        if self.number == 11:
            raise StopIteration("the wheel came off")
        return np.nan if self.number == 12 else 0.0


def strict(seen):
    if np.isnan(seen).any():
        raise ValueError("no position")
    return steer(seen)


@pytest.mark.parametrize("agent", [steer, strict])
def test_an_error_belongs_to_its_episode_alone(agent):
    result = assert_as_unbatched(Troubled, agent)
    errors = {each.scenario["seed"]: each.error for each in result.episodes if each.error}
    assert errors.keys() == {11, 12}
    assert errors[11].endswith("StopIteration: the wheel came off")


class Dies(Walk):
    def drift(self):
        return os._exit(7) if self.number == 11 else 0.0


class Endless(Walk):
    def drift(self):
        self.left += self.number == 11
        return 0.0


class Hangs(Walk):
    def drift(self):
        return time.sleep(99) if self.number == 11 else 0.0


@pytest.mark.parametrize(("env", "workers"), [(Dies, 1), (Endless, 0), (Hangs, 0)])
def test_a_crash_or_a_hang_belongs_to_its_episode_alone(env, workers):
    timeout = 30 if workers else 0.5
    result = play(env, steer, 14, agent_batch=4, workers=workers, episode_timeout=timeout)
    expected = endings(play(Walk, steer, 14))
    pairs = zip(result.episodes, endings(result), expected, strict=True)
    assert [(one.scenario, bool(one.error)) for one, got, due in pairs if got != due] == [
        ({"seed": 11}, True)
    ]


class WithReset:
    def reset(self):
        self.sum = 0.0

    def act(self, seen):
        self.sum += steer(seen)
        return self.sum


class Recurrent:
    def predict(self, seen, state=None, episode_start=None, deterministic=True):
        return steer(seen), seen


class Smoothing:
    def predict(self, seen, episode_start):
        self.mean = steer(seen) if episode_start.all() else (self.mean + steer(seen)) / 2
        return self.mean / 9, None


class Counting(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("age", torch.zeros(()))

    def forward(self, seen):
        self.age += 1
        return steer(seen) * (self.age < 500)


@pytest.mark.parametrize(
    ("agent", "more", "reason"),
    [
        (WithReset(), {}, "has a `reset`"),
        (Recurrent(), {}, "returns a state"),
        (Recurrent(), {"stochastic": True}, "`stochastic`"),
        (Smoothing(), {}, "two actions for one observation"),
        (Counting(), {}, "changes its `age`"),
        (lambda seen: steer(seen - seen.mean(axis=0)), {}, "rows affect each other"),
        (lambda seen: np.random.rand(len(seen), 1), {}, "draws random numbers"),
        (lambda seen: [[-seen[0, 0]]], {}, r"not on 4:\nit gave an array of shape \(1, 1\)"),
        (lambda seen: steer(seen.reshape(1, 2)), {}, r"not on 4:.*cannot reshape"),
    ],
)
@pytest.mark.parametrize("no_checks", [False, True])
def test_an_agent_that_cannot_take_batches_is_refused(agent, more, reason, no_checks):
    with pytest.raises(falter.InputError, match=f"(?s)`agent_batch` cannot be used.*{reason}"):
        play(Walk, agent, agent_batch=4, no_checks=no_checks, **more)


class SharesWind(Walk):
    weather: ClassVar[dict] = {}

    def reset(self, *, seed=None, options=None):
        self.weather["wind"] = seed / 100
        return super().reset(seed=seed)

    def drift(self):
        return self.weather["wind"]


@pytest.mark.parametrize(
    ("env", "reason"), [(SharesWind, "share some state"), (Walk(), "only one environment")]
)
def test_environments_that_cannot_run_side_by_side_are_refused(env, reason):
    with pytest.raises(falter.InputError, match=reason):
        play(env, steer, agent_batch=4)


def test_it_says_where_it_does_nothing():
    for more in ({}, {"failure": lambda episode: False, "workers": 0}):
        result = falter.run("parking", "builtin:demo", random=2, agent_batch=4, **more)
        assert [warning["code"] for warning in result.warnings] == ["setting-unused"]
