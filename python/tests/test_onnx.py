"""ONNX agents, against the PyTorch modules that they were exported from."""

import json
from pathlib import Path

import falter
import numpy as np
import pytest
import torch
from graphs import exported
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from stable_baselines3 import PPO, SAC
from test_sb3_agents import LOPSIDED, VECTOR, Sampled, played, untrained
from torch import nn

pytestmark = pytest.mark.filterwarnings("ignore")


class Normalising(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(5, 20), nn.LeakyReLU(0.2), nn.Linear(20, 9), nn.Tanh(), nn.Linear(9, 3)
        )
        self.mean, self.spread = torch.randn(5), 1 + torch.rand(5)

    def forward(self, seen):
        return self.body(((seen - self.mean) / self.spread).clamp(-1, 1))


class Deterministic(nn.Module):
    """The export that Stable-Baselines3's manual describes."""

    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, seen):
        return self.network(seen, deterministic=True)


@pytest.mark.parametrize("dynamo", [False, True])
def test_an_mlp_runs_natively(dynamo, cli):
    torch.manual_seed(0)
    module, seen = Normalising(), torch.randn(20, 5)
    Path("seen.json").write_text(json.dumps(seen.tolist()))
    shown = cli.json(
        "inspect --observations seen.json", exported("a.onnx", module, seen[:1], dynamo)
    )
    assert shown["widths"] == [5, 20, 9, 3]
    np.testing.assert_allclose(shown["actions"], module(seen).detach(), atol=1e-5)


@pytest.mark.parametrize(
    ("algorithm", "actions"), [(PPO, Discrete(4)), (PPO, LOPSIDED), (SAC, LOPSIDED)]
)
def test_an_exported_policy_acts_as_its_model(algorithm, actions):
    env = Sampled(VECTOR, actions)
    model = untrained(algorithm, env)
    agent = exported(
        "a.onnx", Deterministic(getattr(model, "actor", model.policy)), torch.zeros(1, 5)
    )
    for episode in played(env, agent):
        expected, _ = model.predict(np.array(episode.observations[:-1]), deterministic=True)
        np.testing.assert_allclose(episode.actions, expected, atol=1e-4)


def test_any_other_graph_runs_in_onnxruntime(cli):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.LayerNorm(32), nn.Linear(32, 4))
    agent = exported("a.onnx", module, torch.zeros(1, 1, 6, 6))
    assert "onnxruntime" in cli.json("inspect a.onnx")["runs"]
    for episode in played(Sampled(Box(-1, 1, (1, 6, 6)), Discrete(4)), agent):
        assert (
            episode.actions
            == module(torch.tensor(np.array(episode.observations[:-1]))).argmax(1).tolist()
        )
    with pytest.raises(falter.InputError, match="takes shape"):
        falter.run(Sampled(VECTOR, Discrete(4)), agent, random=3)


class Grouped(nn.Linear):
    def forward(self, seen):
        return super().forward(seen).reshape(-1, 2).argmax(1)


def test_a_reshape_that_regroups_scores_is_kept():
    module = Grouped(5, 4)
    agent = exported("a.onnx", module, torch.zeros(1, 5))
    for episode in played(Sampled(VECTOR, MultiDiscrete([2, 2])), agent):
        assert episode.actions[0].tolist() == module(torch.tensor(episode.observations[0])).tolist()
