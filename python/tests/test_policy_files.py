"""TorchScript files and rsl_rl checkpoints, against PyTorch and against recorded episodes."""

import json
from pathlib import Path

import falter
import numpy as np
import pytest
import torch
from conftest import ROOT
from falter._agents.files import open_policy
from gymnasium.spaces import Box
from test_sb3_agents import Sampled, codes, played
from torch import nn

FIXTURES = ROOT / "tests" / "fixtures"
VERSIONS = ["torchscript-1.10", "torchscript-2.5"]


def recorded(version):
    return json.loads((FIXTURES / version / "expected.json").read_text())


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", recorded(VERSIONS[0])["actions"])
def test_torchscript_acts_as_in_pytorch_in_every_episode(version, name):
    expected = recorded(version)
    output = "1" if name == "with-value" else None
    policy = open_policy(FIXTURES / version / f"{name}.pt", action_output=output)
    for _ in range(2):
        policy.begin()
        actions = [policy.act(observation) for observation in expected["observations"]]
        np.testing.assert_allclose(actions, expected["actions"][name], atol=1e-5)
    has_normaliser = name.startswith("normalised") or name in ("gru", "lstm-two-layers")
    assert (policy.normaliser is not None) == has_normaliser


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("noisy", "`torch.randn_like`"),
        ("branching", "depends on the observation"),
        ("with-value", "--action-output"),
    ],
)
def test_torchscript_that_cannot_be_run_faithfully_is_refused_by_name(version, name, words):
    with pytest.raises(falter.InputError, match=words):
        open_policy(FIXTURES / version / f"{name}.pt")


@pytest.mark.parametrize("file", ["h1/motion.pt", "go1/go1_policy.onnx", "g1/g1_policy.onnx"])
def test_a_published_policy_gives_its_recorded_actions_natively(file, data):
    path = data / "robots" / file
    trace = json.loads(path.with_name("trace.json").read_text())
    shown = falter.inspect(path, observations=trace["observation"], sequence=True)
    np.testing.assert_allclose(shown.actions, trace["action"], atol=2e-5)
    assert shown["widths"][-1] == len(trace["action"][0])


class Normaliser(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.register_buffer("_mean", torch.randn(1, size))
        self.register_buffer("_var", 0.1 + torch.rand(1, size))
        self.register_buffer("_std", self._var.sqrt())
        self.register_buffer("count", torch.tensor(9))

    def forward(self, x):
        return (x - self._mean) / (self._std + 0.01)


class Checkpoint:
    """A policy, saved under the keys that a version of rsl_rl gives its parts."""

    def __init__(self, version, memory=None, activation=nn.ELU, inputs=3, actions=1, ending=()):
        torch.manual_seed(0)
        self.normaliser = Normaliser(inputs) if version > 1 else nn.Identity()
        self.rnn = memory and memory(inputs, 6, num_layers=2)
        first = nn.Linear(6 if memory else inputs, 8)
        layers = [first, activation(), nn.Linear(8, 4), activation(), nn.Linear(4, actions)]
        self.mlp = nn.Sequential(*layers, *ending)
        memory = nn.ModuleDict({"rnn": self.rnn} if memory else {})
        deviations = nn.Parameter(torch.full((actions,), 0.5))
        if version < 4:
            parts = {"actor": self.mlp, "critic": nn.Linear(9, 1), "memory_a": memory}
            self.model = nn.ModuleDict(parts)
            if version == 3:
                self.model["actor_obs_normalizer"] = self.normaliser
            if not ending:
                self.model.std = deviations
        else:
            parts = {"obs_normalizer": self.normaliser, "mlp": self.mlp, "rnn": memory}
            self.model = nn.ModuleDict(parts | {"distribution": nn.Module()})
            if not ending:
                self.model["distribution"].std_param = deviations
        self.version = version

    def save(self, path="model_100.pt", **options):
        key = "model_state_dict" if self.version < 4 else "actor_state_dict"
        optimiser = torch.optim.Adam(self.model.parameters())
        saved = {key: self.model.state_dict(), "optimizer_state_dict": optimiser.state_dict()}
        if self.version == 2:
            saved["obs_norm_state_dict"] = self.normaliser.state_dict()
        torch.save({**saved, "iter": 100, "infos": None}, path, **options)
        return path

    @torch.no_grad()
    def episode(self, observations):
        x = self.normaliser(torch.tensor(np.array(observations), dtype=torch.float32))
        return self.mlp(self.rnn(x)[0] if self.rnn else x).numpy()


OBSERVATIONS = np.random.default_rng(0).normal(0, 2, (6, 3))


def actions_of(path, **options):
    return falter.inspect(path, observations=OBSERVATIONS, sequence=True, **options).actions


@pytest.mark.parametrize("version", [1, 2, 3, 5])
@pytest.mark.parametrize("memory", [None, nn.LSTM, nn.GRU])
def test_a_checkpoint_acts_as_its_policy(version, memory):
    policy = Checkpoint(version, memory)
    path = policy.save(_use_new_zipfile_serialization=version > 1)
    np.testing.assert_allclose(actions_of(path), policy.episode(OBSERVATIONS), atol=1e-5)
    if version > 1:
        mean, deviation = open_policy(path).normaliser
        np.testing.assert_allclose(mean, policy.normaliser._mean[0], atol=1e-6)
        np.testing.assert_allclose(deviation, policy.normaliser._std[0] + 0.01, atol=1e-6)


def test_the_activation_is_the_user_s_or_the_run_s_or_else_assumed_aloud():
    policy = Checkpoint(3, activation=nn.Tanh)
    path, expected = policy.save(), policy.episode(OBSERVATIONS)
    assumed = falter.inspect(path)
    assert codes(assumed) == ["activation-assumed"] and "Elu(1.0)" in assumed["layers"]
    np.testing.assert_allclose(actions_of(path, activation="Tanh"), expected, atol=1e-5)

    Path("params").mkdir()
    Path("params/agent.yaml").write_text("seed: 1\npolicy:\n  activation: tanh\n")
    found = falter.inspect(path)
    assert codes(found) == [] and found["sha256"] != assumed["sha256"]
    np.testing.assert_allclose(actions_of(path), expected, atol=1e-5)
    with pytest.raises(falter.InputError, match="did you mean `tanh`"):
        falter.inspect(path, activation="tan")


def test_a_policy_that_predicts_its_deviations_acts_on_its_means():
    policy = Checkpoint(3, actions=4, ending=[nn.Unflatten(-1, (2, 2))])
    expected = policy.episode(OBSERVATIONS)[:, 0]
    np.testing.assert_allclose(actions_of(policy.save()), expected, atol=1e-5)

    squashed = Checkpoint(5, actions=4, ending=[nn.Unflatten(-1, (2, 2))])
    with pytest.raises(falter.InputError, match="distribution that it does not name"):
        falter.inspect(squashed.save())
    squashed.model["distribution"].register_buffer("range_scale", torch.tensor([2.0, 3.0]))
    squashed.model["distribution"].register_buffer("range_offset", torch.tensor([0.0, 1.0]))
    expected = np.tanh(squashed.episode(OBSERVATIONS)[:, 0]) * [2, 3] + [0, 1]
    np.testing.assert_allclose(actions_of(squashed.save()), expected, atol=1e-5)


def test_a_checkpoint_with_parts_that_rsl_rl_does_not_have_is_refused():
    policy = Checkpoint(1)
    policy.model["estimator"] = nn.Linear(3, 3)
    with pytest.raises(falter.InputError, match="extra weights `estimator"):
        falter.inspect(policy.save())
    policy = Checkpoint(1)
    policy.mlp.append(nn.Tanh())
    with pytest.raises(falter.InputError, match="last layer"):
        falter.inspect(policy.save())
    torch.save(policy.mlp.state_dict(), "weights.pt")
    with pytest.raises(falter.InputError, match="bare checkpoint"):
        falter.inspect("weights.pt")


def test_memory_is_fresh_in_each_episode_whichever_run_beside_it():
    policy = Checkpoint(3, nn.LSTM)
    path = policy.save()
    for episode in played(Sampled(Box(-3, 3, (3,)), Box(-9, 9, (1,))), path):
        np.testing.assert_allclose(
            episode.actions, policy.episode(episode.observations[:-1]), atol=1e-5
        )
    # More episodes than a thread runs at once, so that later ones take the places of earlier ones.
    together = falter.run("pendulum", path, random=120, threads=1).episodes
    last = {"scenario": together[-1].scenario, "seed": together[-1].seed}
    (alone,) = falter.run("pendulum", path, scenarios=[last]).episodes
    assert (alone.total_reward, alone.end_state) == (
        together[-1].total_reward,
        together[-1].end_state,
    )


def test_coverage_counts_a_recurrent_layer_s_state_as_its_neurons():
    policy = Checkpoint(3, nn.GRU)
    env, seen = Sampled(Box(-3, 3, (3,)), Box(-9, 9, (1,))), []
    options = {
        "workers": 0,
        "no_checks": True,
        "failure": lambda episode: bool(seen.append(episode)),
    }
    summary = falter.measure_coverage(env, policy.save(), random=1, **options).summary
    assert summary["widths"] == [6, 6, 8, 4, 1]
    with torch.no_grad():
        hidden, _ = policy.rnn(policy.normaliser(torch.tensor(np.array(seen[0].observations[:-1]))))
        layers = [hidden, policy.mlp[:2](hidden), policy.mlp[:4](hidden), policy.mlp(hidden)]
    expected = [(layer > 0).any(0).double().mean().item() for layer in layers]
    np.testing.assert_allclose(summary["cnlc"][1:], expected)


def test_sampled_actions_have_the_checkpoint_s_deviation():
    policy = Checkpoint(2)
    shown = falter.inspect(policy.save(), observations=[OBSERVATIONS[0]] * 2000, stochastic=True)
    errors = np.array(shown.actions) - policy.episode(OBSERVATIONS[:1])
    assert abs(errors.mean()) < 0.04 and abs(errors.std() - 0.5) < 0.03
