"""Agents saved by today's Stable-Baselines3 act natively as they do in PyTorch."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import falter
import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from sb3_contrib import ARS, QRDQN, TQC, TRPO, CrossQ, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize
from torch import nn

VECTOR, MATRIX = Box(-3, 3, (5,)), Box(-3, 3, (2, 3))
GOALS = Dict([("z", Box(-1, 1, (2,))), ("mode", Discrete(3)), ("a", MATRIX)])
LOPSIDED = Box(np.float32([0, -5]), np.float32([10, -1]))


class Sampled(gymnasium.Env):
    """Observes random points of its space for six steps."""

    def __init__(self, observations, actions):
        self.observation_space, self.action_space = observations, actions

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.steps = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        self.steps += 1
        return self.observation_space.sample(), 0.0, self.steps == 6, False, {}

    def action_masks(self):
        return np.arange(self.action_space.n) != self.steps % self.action_space.n


def untrained(algorithm, env, policy=None, **settings):
    if algorithm in (DQN, QRDQN, SAC, TD3, DDPG, TQC, CrossQ):
        settings["buffer_size"] = 10
    policy = policy or (
        "MultiInputPolicy" if isinstance(env.observation_space, Dict) else "MlpPolicy"
    )
    model = algorithm(policy, env, seed=0, **settings)
    with torch.no_grad():
        for weights in model.policy.parameters():
            weights += 0.15 * torch.randn_like(weights)
    return model


def played(env, agent, episodes=5, **options):
    seen = []
    result = falter.run(
        env,
        agent,
        random=episodes,
        workers=0,
        no_checks=True,
        failure=lambda e: bool(seen.append(e)),
        **options,
    )
    assert not result.errors, result.errors[0].error
    return seen


def codes(result):
    return [warning["code"] for warning in result.warnings]


def arch(**policy_kwargs):
    return {"policy_kwargs": policy_kwargs}


CASES = [
    (PPO, VECTOR, Discrete(4), {}),
    (PPO, GOALS, MultiDiscrete([3, 2, 4]), arch(activation_fn=nn.ELU)),
    (PPO, Discrete(7), MultiBinary(3), arch(net_arch={"pi": [17], "vf": [5, 5]})),
    (PPO, VECTOR, LOPSIDED, {"use_sde": True, **arch(squash_output=True)}),
    (PPO, MATRIX, LOPSIDED, arch(net_arch=[], share_features_extractor=False)),
    (A2C, MultiDiscrete([3, 4]), LOPSIDED, {"use_sde": True, **arch(activation_fn=nn.GELU)}),
    (A2C, Box(0, 10, (3, 3, 2), np.uint8), Discrete(3), {}),
    (A2C, MultiBinary(6), Discrete(3), arch(activation_fn=nn.LeakyReLU)),
    (TRPO, VECTOR, LOPSIDED, arch(activation_fn=nn.SiLU)),
    (DQN, GOALS, Discrete(5), {}),
    (DQN, VECTOR, Discrete(3), arch(net_arch=[9, 8, 7], activation_fn=nn.Tanh)),
    (QRDQN, VECTOR, Discrete(4), arch(n_quantiles=11)),
    (SAC, GOALS, LOPSIDED, {}),
    (SAC, VECTOR, LOPSIDED, {"use_sde": True, **arch(activation_fn=nn.Mish)}),
    (TD3, VECTOR, LOPSIDED, {}),
    (DDPG, GOALS, LOPSIDED, arch(net_arch=[33], activation_fn=nn.Softplus)),
    (TQC, MATRIX, LOPSIDED, {"use_sde": True, **arch(activation_fn=nn.Sigmoid)}),
    (ARS, VECTOR, LOPSIDED, {}),
    (ARS, VECTOR, LOPSIDED, {"policy": "LinearPolicy"}),
    (ARS, VECTOR, Discrete(3), {}),
]


@pytest.mark.parametrize(("algorithm", "observations", "actions", "settings"), CASES)
def test_native_actions_match_predict(algorithm, observations, actions, settings):
    env = Sampled(observations, actions)
    model = untrained(algorithm, env, **settings)
    model.save("agent.zip")
    for episode in played(env, "agent.zip"):
        for seen, action in zip(episode.observations, episode.actions, strict=False):
            np.testing.assert_allclose(
                action, model.predict(seen, deterministic=True)[0], atol=1e-4
            )


def normalised(observations, **settings):
    venv = VecNormalize(
        DummyVecEnv([lambda: Sampled(observations, LOPSIDED)]), clip_obs=1.2, **settings
    )
    venv.reset()
    for _ in range(20):
        venv.step(np.zeros((1, 2)))
    venv.training = False
    return venv


@pytest.mark.parametrize(
    ("observations", "settings"), [(VECTOR, {}), (GOALS, {"norm_obs_keys": ["a"]})]
)
def test_a_model_in_memory_brings_its_normalisation(observations, settings):
    venv = normalised(observations, **settings)
    model = untrained(SAC, venv)
    for episode in played(Sampled(observations, LOPSIDED), model):
        expected, _ = model.predict(venv.normalize_obs(episode.observations[0]), deterministic=True)
        np.testing.assert_allclose(episode.actions[0], expected, atol=1e-4)


def zoo_folder(model, *entries):
    Path("Task-v0_1/Task-v0").mkdir(parents=True)
    listed = "".join(f"  - - {key}\n    - {value}\n" for key, value in entries)
    Path("Task-v0_1/Task-v0/config.yml").write_text(
        f"!!python/object/apply:collections.OrderedDict\n- {listed[2:]}"
    )
    model.save("Task-v0_1/Task-v0.zip")
    return "Task-v0_1/Task-v0.zip"


def test_the_zoo_s_frame_stack_is_applied_after_normalisation():
    inner = normalised(VECTOR)
    venv = VecFrameStack(inner, 3)
    model = untrained(PPO, venv)
    agent = zoo_folder(model, ("frame_stack", 3), ("normalize", "true"))
    inner.save("Task-v0_1/Task-v0/vecnormalize.pkl")
    for episode in played(Sampled(VECTOR, LOPSIDED), agent):
        venv.seed(episode.seed)
        seen = venv.reset()
        for action in episode.actions:
            np.testing.assert_allclose(
                action, model.predict(seen, deterministic=True)[0][0], atol=1e-4
            )
            seen, *_ = venv.step(action[None])


def test_the_zoo_s_other_wrappers_are_refused_until_the_user_applies_them():
    env = Sampled(VECTOR, LOPSIDED)
    agent = zoo_folder(untrained(PPO, env), ("env_wrapper", "rl_zoo3.wrappers.FrameSkip"))
    with pytest.raises(falter.InputError, match="FrameSkip"):
        played(env, agent)
    assert played(env, agent, wrapped=True)


class Doubling(FlattenExtractor):
    def forward(self, observations):
        return 2 * super().forward(observations)


class Wobble(nn.ReLU):
    def forward(self, values):
        return values.sin()


@pytest.mark.parametrize(
    ("algorithm", "observations", "settings", "named"),
    [
        (PPO, VECTOR, arch(features_extractor_class=Doubling), "Doubling"),
        (PPO, VECTOR, arch(activation_fn=Wobble), "Wobble"),
        (PPO, Box(0, 255, (40, 40, 3), np.uint8), {"policy": "CnnPolicy"}, "Cnn|image"),
        (RecurrentPPO, VECTOR, {"policy": "MlpLstmPolicy"}, "Recurrent"),
        (MaskablePPO, VECTOR, {}, "Maskable"),
    ],
)
def test_other_agents_are_refused_by_name_and_run_in_python(
    algorithm, observations, settings, named
):
    env = Sampled(observations, Discrete(4))
    model = untrained(algorithm, env, **settings)
    model.save("agent.zip")
    with pytest.raises(falter.InputError, match=f"({named}).*py:"):
        played(env, "agent.zip")
    for episode in played(env, model):
        state = None
        for env.steps, action in enumerate(episode.actions):
            masks = {"action_masks": env.action_masks()} if algorithm is MaskablePPO else {}
            expected, state = model.predict(
                episode.observations[env.steps], state, deterministic=True, **masks
            )
            assert action == expected


@pytest.mark.parametrize(
    ("algorithm", "actions"),
    [(PPO, Discrete(3)), (PPO, MultiBinary(2)), (A2C, Box(-9, 9, (2,))), (SAC, LOPSIDED)],
)
def test_sampled_actions_have_the_policy_s_distribution(algorithm, actions):
    env = Sampled(Discrete(1), actions)
    model = untrained(algorithm, env)
    ours = np.array(
        [episode.actions for episode in played(env, model, 500, stochastic=True)], float
    ).reshape(3000, -1)
    theirs = model.predict(np.zeros(30_000, int))[0].reshape(30_000, -1)
    spread = theirs.std(axis=0)
    assert (np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) < 0.08 * spread).all()
    np.testing.assert_allclose(ours.std(axis=0), spread, rtol=0.15)


def test_inspect_shows_what_was_understood(data, cli):
    shutil.copytree(data / "zoo/a2c/Pendulum-v1_1", "zoo")
    Path("one.json").write_text(json.dumps([[1, 0]]))
    shown = cli("inspect zoo/Pendulum-v1.zip").stdout
    assert all(part in shown for part in ("A2C", "3 numbers", "vecnormalize.pkl", "Dense(64)"))
    assert (
        "observation 1"
        in cli("inspect zoo/Pendulum-v1.zip --observations one.json", status=2).stderr
    )


def test_a_linear_ars_policy_from_before_version_1_7_acts_the_same():
    env = Sampled(VECTOR, LOPSIDED)
    model, weights = untrained(ARS, env, "LinearPolicy"), io.BytesIO()
    model.save("new.zip")
    torch.save(
        {key.replace(".0.", "."): value for key, value in model.policy.state_dict().items()},
        weights,
    )
    with zipfile.ZipFile("new.zip") as new, zipfile.ZipFile("old.zip", "w") as old:
        for name in new.namelist():
            old.writestr(name, weights.getvalue() if name == "policy.pth" else new.read(name))
    np.testing.assert_equal(*(played(env, agent)[0].actions for agent in ("old.zip", "new.zip")))


def test_statistics_are_used_or_missed_aloud_wherever_the_agent_is_moved(data, cli):
    def understood(agent):
        shown = cli.json("inspect", agent)
        return shown["normalisation"] is not None, [
            warning["code"] for warning in shown["warnings"]
        ]

    shutil.copytree(data / "zoo/a2c/Pendulum-v1_1", "zoo")
    Path("zoo/Pendulum-v1.zip").rename("zoo/renamed.zip")
    assert understood("zoo/renamed.zip") == (False, ["unused-settings", "statistics-missing"])
    assert understood(shutil.copy("zoo/renamed.zip", "zoo/best_model.zip")) == (True, [])
    shutil.copytree("zoo/Pendulum-v1", "zoo/other")
    assert "other" in cli("inspect zoo/best_model.zip", status=2).stderr
    Path("zoo/other/vecnormalize.pkl").rename("zoo/other/vec_normalize.pkl")
    Path("zoo/other/args.yml").write_text("env_kwargs: {g: 3.0}")
    assert understood(shutil.copy("zoo/renamed.zip", "zoo/other")) == (True, ["zoo-env-kwargs"])
