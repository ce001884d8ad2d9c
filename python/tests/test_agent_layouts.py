"""What lies beside a Stable-Baselines3 zip: its statistics, and the Zoo's settings."""

import collections
import pickle
import shutil
from pathlib import Path

import falter
import gymnasium
import numpy as np
import pytest
import torch
from graphs import exported
from gymnasium.spaces import Box, Discrete
from sb3_contrib.common.wrappers import TimeFeatureWrapper
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from test_sb3_agents import (
    LOPSIDED,
    VECTOR,
    Sampled,
    codes,
    normalised,
    played,
    untrained,
    zoo_folder,
)

pytestmark = pytest.mark.filterwarnings("ignore")


def test_each_checkpoint_is_normalised_by_its_own_statistics():
    venv = VecNormalize(DummyVecEnv([lambda: Sampled(VECTOR, LOPSIDED)]))
    saving = CheckpointCallback(4, "saved", "x", save_replay_buffer=True, save_vecnormalize=True)
    untrained(SAC, venv).learn(8, callback=saving)
    observations = np.random.default_rng(0).normal(size=(3, 5))
    for steps in (4, 8):
        shown = falter.inspect(f"saved/x_{steps}_steps.zip", observations=observations)
        statistics = VecNormalize.load(f"saved/x_vecnormalize_{steps}_steps.pkl", venv.venv)
        model = SAC.load(f"saved/x_{steps}_steps.zip")
        expected, _ = model.predict(statistics.normalize_obs(observations), deterministic=True)
        np.testing.assert_allclose(shown.actions, expected, atol=1e-4)
        assert codes(shown) == ["statistics-found"]

    Path("saved/x_vecnormalize_4_steps.pkl").unlink()
    shown = falter.inspect("saved/x_4_steps.zip")
    assert shown["normalisation"] is None and codes(shown) == ["unused-statistics"]


def test_statistics_are_found_by_the_names_that_people_give_them():
    venv = normalised(VECTOR)
    untrained(SAC, venv).save("walker.zip")
    names = ["walker", "walker_vec_normalize", "vecnormalize-walker", "vec_normalize"]
    for name in (f"{name}.pkl" for name in names):
        venv.save(name)
        assert falter.inspect("walker.zip")["normalisation"] == name
        assert codes(falter.inspect("walker.zip", vecnormalize=name)) == []
        assert codes(falter.inspect("walker.zip", no_normalize=True)) == ["not-normalised"]
        Path(name).unlink()

    # With two agents, there is no telling whose these are.
    venv.save("vec_normalize.pkl")
    shutil.copy("walker.zip", "runner.zip")
    assert codes(falter.inspect("walker.zip")) == ["unused-statistics"]


class History(gymnasium.Wrapper):
    """The last observations and then the last actions, as in the Zoo's `HistoryWrapper`."""

    def __init__(self, env, horizon):
        super().__init__(env)
        self.horizon = horizon
        size = env.observation_space.shape[0] + env.action_space.shape[0]
        self.observation_space = Box(-np.inf, np.inf, (horizon * size,))

    def reset(self, **arguments):
        observation, info = self.env.reset(**arguments)
        self.seen, self.done = (
            collections.deque([np.zeros(space.shape)] * self.horizon, self.horizon)
            for space in (self.env.observation_space, self.action_space)
        )
        self.seen.append(observation)
        return np.concatenate([*self.seen, *self.done]), info

    def step(self, action):
        observation, *rest = self.env.step(action)
        self.seen.append(observation)
        self.done.append(action)
        return np.concatenate([*self.seen, *self.done]), *rest


class Smoothing(gymnasium.ActionWrapper):
    def reset(self, **arguments):
        self.mean = 0
        return super().reset(**arguments)

    def action(self, action):
        self.mean = 0.25 * self.mean + 0.75 * action
        return self.mean


def total_reward(model, env, seed, steps, normalise=lambda seen: seen):
    observation, _ = env.reset(seed=seed)
    total = 0
    for _ in range(steps):
        action, _ = model.predict(normalise(observation), deterministic=True)
        observation, reward, *_ = env.step(action)
        total += reward
    return total


TIME = "sb3_contrib.common.wrappers.TimeFeatureWrapper"
HISTORY = "{rl_zoo3.wrappers.HistoryWrapper: {horizon: 3}}"
SMOOTHING = "{utils.wrappers.ActionSmoothingWrapper: {smoothing_coef: 0.25}}"


@pytest.mark.parametrize(
    ("listed", "wrap"),
    [
        (TIME, TimeFeatureWrapper),
        (f"[{{{TIME}: {{test_mode: true}}}}]", lambda env: TimeFeatureWrapper(env, test_mode=True)),
        (f"[{HISTORY}, {TIME}]", lambda env: TimeFeatureWrapper(History(env, 3))),
        (f"[{SMOOTHING}, {HISTORY}]", lambda env: History(Smoothing(env), 3)),
        (f"[{HISTORY}, {SMOOTHING}]", lambda env: Smoothing(History(env, 3))),
    ],
)
def test_the_zoo_s_wrappers_run_with_the_agent(listed, wrap):
    env = wrap(gymnasium.make("Pendulum-v1", max_episode_steps=20))
    model = untrained(PPO, env)
    agent = zoo_folder(model, ("env_wrapper", listed))
    plain = gymnasium.make("Pendulum-v1", max_episode_steps=20)
    for episode in played(plain, agent, 2):
        expected = total_reward(model, env, episode.seed, 20)
        assert episode.total_reward == pytest.approx(expected, abs=1e-3)
    with pytest.raises(falter.InputError, match="pass --wrapped"):
        played(env, agent)


def test_the_published_walker_acts_as_in_stable_baselines3(data):
    folder = data / "zoo/ppo/Walker2d-v3_1"
    (episode,) = played("gym:Walker2d-v5", folder / "Walker2d-v3.zip", 1)
    env = TimeFeatureWrapper(gymnasium.make("Walker2d-v5"))
    model, statistics = in_stable_baselines3(folder, env)
    # The walk is chaotic, so each step is checked from falter's own observation.
    left = 1 - np.arange(episode.steps) / env.spec.max_episode_steps
    seen = np.column_stack([episode.observations[:-1], left])
    expected, _ = model.predict(statistics.normalize_obs(seen), deterministic=True)
    np.testing.assert_allclose(episode.actions, expected, atol=1e-4)
    assert episode.steps > 100


def in_stable_baselines3(folder, env):
    """The files are from 2021, and name Gym's classes, of which nothing is needed here."""

    class Renaming(pickle.Unpickler):
        def find_class(self, module, name):
            if module.split(".")[0] == "gym" or module.startswith("numpy.random"):
                return Ignored
            return super().find_class(module, name)

    with open(folder / "Walker2d-v3/vecnormalize.pkl", "rb") as file:
        statistics = Renaming(file).load()
    stale = dict.fromkeys(["learning_rate", "lr_schedule", "clip_range"], 0.0)
    spaces = {"observation_space": env.observation_space, "action_space": env.action_space}
    return PPO.load(folder / "Walker2d-v3.zip", custom_objects=stale | spaces), statistics


class Ignored:
    def __init__(self, *arguments):
        pass

    def __setstate__(self, state):
        pass


def test_the_hash_covers_the_settings_that_change_how_the_agent_runs():
    agent = zoo_folder(untrained(PPO, Sampled(Box(-1, 1, (6,)), LOPSIDED)), ("gamma", 0.9))
    config = Path("Task-v0_1/Task-v0/config.yml")

    def hash_with(settings):
        config.write_text(settings)
        return falter.inspect(agent)["sha256"]

    assert hash_with("gamma: 0.9") == hash_with("gamma: 0.99")
    assert hash_with("frame_stack: 2") == hash_with("# Two frames\nframe_stack: 2\ngamma: 1")
    settings = ["gamma: 0.9", "frame_stack: 2", "frame_stack: 3", f"env_wrapper: {TIME}"]
    assert len(set(map(hash_with, settings))) == len(settings)


@pytest.mark.parametrize(
    ("kind", "option"),
    [
        ("zip", {"rescale_actions": True}),
        ("zip", {"wrapped": True}),
        ("zip", {"no_normalize": True}),
        ("zip", {"vecnormalize": "other/rewards.pkl"}),
        ("zip", {"observation_keys": ["a"]}),
        ("zip", {"action_output": "mu"}),
        ("zip", {"activation": "elu"}),
        ("onnx", {"wrapped": True}),
        ("onnx", {"no_normalize": True}),
        ("onnx", {"observation_keys": ["a"]}),
        ("onnx", {"rescale_actions": False}),
        ("onnx", {"activation": "elu"}),
    ],
)
def test_an_option_that_does_nothing_for_this_agent_is_warned_of(kind, option):
    env = Sampled(VECTOR, Discrete(2))
    Path("other").mkdir()
    VecNormalize(DummyVecEnv([lambda: env]), norm_obs=False).save("other/rewards.pkl")
    if kind == "zip":
        untrained(PPO, env).save("a.zip")
    else:
        exported("a.onnx", torch.nn.Linear(5, 2), torch.zeros(1, 5))
    result = falter.run(env, f"a.{kind}", random=1, workers=0, no_checks=True, **option)
    (message,) = (one["message"] for one in result.warnings if one["code"] == "setting-unused")
    assert next(iter(option)).replace("_", "-") in message
