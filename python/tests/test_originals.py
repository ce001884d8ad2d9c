"""What runs is what the user has, and what the user has is left as it was."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import falter
import gymnasium
import numpy as np
import pytest
import torch
import toys
from falter._bridge.host import Host
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)
from torch import nn


def returns(env, agent, seeds=(0, 1), **options):
    scenarios = [{"seed": seed} for seed in seeds]
    result = falter.run(env, agent, scenarios=scenarios, **{"workers": 0, **options})
    assert not result.errors, result.errors[0].error
    assert result.warnings == []
    return [episode.total_reward for episode in result.episodes]


def played_by_hand(env, action, seed):
    env.reset(seed=seed)
    total = 0.0
    is_over = False
    while not is_over:
        _, reward, terminated, truncated, _ = env.step(action)
        total += reward
        is_over = terminated or truncated
    return total


def lighter_moon(env):
    env.unwrapped.gravity = -3.0


def heavier_pole(env):
    env.unwrapped.model.body_mass[1] *= 3
    env.unwrapped.model.opt.gravity[2] = -4


@pytest.mark.parametrize(
    ("name", "change", "action"),
    [("LunarLander-v3", lighter_moon, 0), ("InvertedDoublePendulum-v5", heavier_pole, [0.125])],
)
def test_a_worker_has_what_was_set_after_the_environment_was_made(name, change, action):
    """Gymnasium #737."""
    env = gymnasium.make(name)
    before = played_by_hand(env, action, 0)
    change(env)
    expected = [played_by_hand(env, action, seed) for seed in (0, 1)]
    assert returns(env, lambda seen: [action], workers=1) == pytest.approx(expected)
    assert expected[0] != pytest.approx(before)
    assert played_by_hand(env, action, 0) == expected[0]


def test_a_copy_that_cannot_be_made_whole_is_refused():
    env = toys.Driven()
    env.engine.power = 0.5
    with pytest.raises(falter.InputError, match=r"copy of the test.*step 1.*workers=0"):
        returns(env, toys.constant(), workers=1)
    assert returns(env, toys.constant()) == [0.5, 0.5]


def test_a_change_to_an_imported_module_is_refused(monkeypatch):
    monkeypatch.setattr(toys.Engine, "power", 0.5)
    with pytest.raises(falter.InputError, match="imported module"):
        returns(toys.Driven, toys.constant(), workers=1)


def test_comparing_with_the_original_takes_no_episode_and_leaves_it_alone():
    env = toys.Driven()
    space = {"x": falter.Real(0, 1), "offset": falter.Real(1, 2, via="attribute")}
    result = falter.hunt(env, toys.constant(), 12, space=space, workers=1)
    assert len(result.episodes) == len(Path("episodes.log").read_text()) == 12
    assert (env.offset, env.episodes) == (0, 0)


def test_ids_that_a_script_registers_or_changes_reach_the_workers():
    """stable-baselines3 #1869."""
    script = """
import falter, gymnasium, toys
class Own(toys.Echo): pass
gymnasium.register("Own-v0", "__main__:Own")
gymnasium.register("Short-v0", "gymnasium.envs.classic_control:PendulumEnv", max_episode_steps=7)
gymnasium.spec("Pendulum-v1").max_episode_steps = 9
for name in ("gym:Own-v0", "gym:Short-v0", "gym:Pendulum-v1", "py:__main__:Own"):
    print(falter.run(name, toys.constant(), random=1, workers=1).episodes[0].steps)
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert printed.stdout.split() == ["1", "7", "9", "1"], printed.stderr


class Remembers(nn.Module):
    """Its action grows with each step that it has ever taken, in four ways."""

    def __init__(self):
        super().__init__()
        self.register_buffer("changed_in_place", torch.zeros(1, 1))
        self.register_buffer("replaced", torch.zeros(1, 1))
        self.attribute = torch.zeros(1, 1)
        self.steps = 0

    def forward(self, observation):
        self.changed_in_place += 1
        self.replaced = self.replaced + 1
        self.attribute = self.attribute + 1
        self.steps += 1
        return (self.changed_in_place + self.replaced + self.attribute + self.steps) / 100


class Holder:
    def __init__(self, module):
        self.module = module

    def act(self, observation):
        return self.module(torch.as_tensor(observation))


@pytest.mark.parametrize(
    "form",
    [nn.Sequential, Holder, lambda net: lambda seen: net(torch.tensor(seen))],
)
def test_a_module_starts_each_episode_afresh(form):
    module = Remembers()
    assert returns(toys.Echo, form(module), seeds=range(4)) == pytest.approx([0.04] * 4)
    assert (module.steps, module.changed_in_place.item(), module.replaced.item()) == (0, 0, 0)


def test_an_object_s_memory_is_not_blamed_on_random_numbers():
    (warning,) = falter.run(toys.Echo, toys.Counts(), random=5, workers=1).warnings
    assert warning["code"] == "not-repeatable"
    assert "outlives" in warning["message"]


class Named(nn.Module):
    def __init__(self, act):
        super().__init__()
        self.reset = nn.Linear(1, 1)
        self.dropout = nn.Dropout(0.9)
        self.act = act

    def forward(self, observation):
        return self.act(self.dropout(0 * observation + 0.5))


@pytest.mark.parametrize("act", [nn.Tanh(), torch.tanh, lambda values: values.tanh()])
def test_an_activation_called_act_is_not_the_agent_and_modes_are_kept(act):
    """stable-baselines3 #535."""
    module = Named(act)
    module.reset.eval()
    assert returns(toys.Echo, module) == pytest.approx([np.tanh(0.5)] * 2)
    assert (module.training, module.dropout.training, module.reset.training) == (True, True, False)


def test_scenarios_leave_the_user_s_environment_as_it_was():
    env = toys.Echo()
    space = {"offset": falter.Real(1, 2, via="attribute")}
    falter.run(
        env,
        toys.constant(),
        random=2,
        space=space,
        apply=lambda env, scenario: setattr(env, "scale", 5),
        workers=0,
    )
    assert (env.offset, env.scale) == (0, 1)


class Renamed(PPO):
    pass


class Halved(PPO):
    def __init__(self, policy, env, **arguments):
        super().__init__(policy, env, **arguments)
        self.share = 0.5

    def predict(self, *arguments, **keywords):
        actions, state = super().predict(*arguments, **keywords)
        return self.share * actions, state


def pendulum():
    return gymnasium.make("Pendulum-v1", max_episode_steps=15)


def model_under(wrap, algorithm=PPO):
    envs = wrap(DummyVecEnv([pendulum]))
    model = algorithm("MlpPolicy", envs, seed=0)
    with torch.no_grad():
        model.policy.action_net.weight *= 100
    envs.reset()
    for _ in range(30):
        envs.step(np.ones((1, 1)))
    if normaliser := model.get_vec_normalize_env():
        normaliser.training = normaliser.norm_reward = False
    return model


def evaluated(model):
    model.get_env().seed(3)
    return evaluate_policy(model, model.get_env(), 1, warn=False)[0]


@pytest.mark.parametrize(
    ("algorithm", "wrap"),
    [
        (Renamed, VecNormalize),
        (Halved, lambda envs: VecNormalize(VecMonitor(envs), clip_obs=0.7)),
        (PPO, lambda envs: VecFrameStack(envs, 3)),
        (PPO, lambda envs: VecFrameStack(VecNormalize(envs), 2)),
        (Renamed, lambda envs: VecNormalize(VecFrameStack(envs, 2))),
    ],
)
def test_a_model_in_memory_gives_the_return_that_evaluate_policy_gives(algorithm, wrap):
    """stable-baselines3 #614."""
    model = model_under(wrap, algorithm)
    model.policy.set_training_mode(True)
    ours = returns(pendulum, model, seeds=(3, 4, 3))
    assert model.policy.training
    assert ours[0] == ours[2] == pytest.approx(evaluated(model), rel=1e-4)


def test_a_network_that_was_changed_after_it_was_built_is_not_converted_to_the_stock_one():
    model = model_under(VecMonitor)
    model.policy.mlp_extractor.policy_net[1] = nn.ReLU()
    assert returns(pendulum, model, seeds=[3]) == pytest.approx([evaluated(model)], rel=1e-4)


class VecPassThrough(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        return self.venv.step_wait()


def test_an_unknown_vector_wrapper_is_refused_by_name():
    model = model_under(VecPassThrough)
    with pytest.raises(falter.InputError, match=r"VecPassThrough.*wrapped=True"):
        returns(pendulum, model)
    ours = returns(pendulum, model, seeds=[3], wrapped=True)
    assert ours == pytest.approx([evaluated(model)], rel=1e-4)


def test_compare_plays_the_agent_that_the_config_names():
    Path("test.toml").write_text('against = "py:toys:weaker"')
    result = falter.compare(
        toys.Echo,
        toys.constant(),
        budget=20,
        config="test.toml",
        failure={"return_below": 0.9},
        workers=0,
    )
    assert result.fixes == result.pairs > 0


@pytest.mark.filterwarnings("ignore::falter.GateWarning")
def test_a_model_in_memory_is_kept_with_its_run_and_its_suite(cli):
    model = model_under(VecNormalize, Renamed)
    found = falter.run("pendulum", model, random=2, failure={"return_below": 0}, out="run")
    falter.save_suite(found, "suite.toml", no_shrink=True)
    for source in ("run", "suite.toml"):
        replayed = json.loads(cli(f"replay {source} --json", status=1).stdout)
        assert replayed["failures"] == replayed["episodes"] > 0
        assert replayed["warnings"] == []
        shutil.rmtree("run", ignore_errors=True)


@pytest.mark.parametrize(
    ("env", "agent", "options", "words"),
    [
        ("gym:Pendulum-v1", toys.constant(), {"max_steps": 300}, "end at 200 steps"),
        (toys.Echo, Remembers(), {}, "buffers"),
    ],
)
def test_a_run_from_the_release_keeps_its_old_meaning(monkeypatch, env, agent, options, words):
    def play():
        return falter.run(env, agent, random=2, workers=0, no_checks=True, **options)

    corrected = play()
    connect = Host.connect

    def connect_as_released(host, request):
        request["settings"]["edition"] = 1
        return connect(host, request)

    monkeypatch.setattr(Host, "connect", connect_as_released)
    old = play()
    assert old.episodes[1].total_reward != corrected.episodes[1].total_reward
    (warning,) = old.warnings
    assert words in warning["message"]
