"""`inspect --against`: an export is told from its policy, and what it lacks is named."""

from pathlib import Path

import falter
import numpy as np
import pytest
import torch
from graphs import Recurrent, exported
from gymnasium.spaces import Discrete
from stable_baselines3 import DQN
from test_policy_files import Checkpoint
from test_sb3_agents import VECTOR, Sampled, untrained
from torch import nn

pytestmark = pytest.mark.filterwarnings("ignore")


class Export(nn.Module):
    def __init__(self, policy, before=None, after=None):
        super().__init__()
        self.normaliser, self.mlp = policy.normaliser, policy.mlp
        self.before, self.after = before or self.normaliser, after or nn.Identity()

    def forward(self, x):
        return self.after(self.mlp(self.before(x)))


POLICY = Checkpoint(3, actions=2)
MISTAKES = [
    ({}, []),
    ({"before": nn.Identity()}, ["missing-normaliser"]),
    ({"before": lambda x: (x - 0.3) / 2}, ["different-normaliser"]),
    ({"before": lambda x: POLICY.normaliser(x).clamp(-5, 5)}, ["missing-observation-clip"]),
    ({"before": lambda x: POLICY.normaliser(x.clamp(-100, 100))}, ["missing-observation-clip"]),
    ({"after": lambda a: a.clamp(-1, 1)}, ["missing-action-clip"]),
    ({"after": lambda a: a * 0.25}, ["missing-action-scale"]),
    ({"after": lambda a: a * torch.tensor([2, 3]) + 1}, ["missing-action-scale"]),
    ({"after": lambda a: 2 * a.tanh()}, ["missing-tanh", "missing-action-scale"]),
    (
        {"before": nn.Identity(), "after": lambda a: a / 4},
        ["missing-normaliser", "missing-action-scale"],
    ),
]


@pytest.mark.parametrize(("changes", "named"), MISTAKES)
def test_what_one_file_lacks_is_named_whichever_comes_first(changes, named):
    files = [POLICY.save(), exported("a.onnx", Export(POLICY, **changes), torch.zeros(1, 3))]
    for first, second in (files, files[::-1]):
        found = falter.inspect(first, against=second, activation="elu")
        assert [one["code"] for one in found.explanations] == named
        assert found.same == (not named) == (found.largest_difference < 1e-4)
        assert found["explained"] and found.warnings == []


def test_the_largest_difference_is_that_over_the_given_episode(cli):
    policy = Checkpoint(3, nn.LSTM)
    raw = Checkpoint(3, nn.LSTM)
    raw.normaliser = nn.Identity()
    export = Recurrent(raw.rnn, raw.mlp).export("a.onnx")
    observations = np.random.default_rng(0).normal(size=(9, 3))
    found = falter.inspect(policy.save(), against=export, observations=observations)
    gaps = np.abs(policy.episode(observations) - raw.episode(observations))
    assert found.largest_difference == pytest.approx(gaps.max(), abs=1e-5)
    assert found["step"] == gaps.argmax()
    shown = cli("inspect model_100.pt --against a.onnx").stdout
    assert "a.onnx lacks the observation normaliser of model_100.pt" in shown


@pytest.mark.parametrize("natively", [True, False])
def test_memory_is_compared_too(natively):
    policy = Checkpoint(1, nn.GRU)
    module = Recurrent(policy.rnn, policy.mlp, natively)
    assert falter.inspect(policy.save(), against=module.export("a.onnx")).same
    forgetful = exported("b.onnx", Forgetful(policy), torch.zeros(1, 3))
    found = falter.inspect("a.onnx", against=forgetful)
    assert [one["code"] for one in found.explanations] == ["different-memory"]


class Forgetful(nn.Module):
    def __init__(self, policy):
        super().__init__()
        self.rnn, self.mlp = policy.rnn, policy.mlp

    def forward(self, x):
        return self.mlp(self.rnn(x[None])[0][0])


def test_other_weights_and_other_layers_are_not_explained_away():
    other = Checkpoint(3, actions=2)
    with torch.no_grad():
        other.mlp[0].weight += 0.1
    found = falter.inspect(POLICY.save(), against=other.save("other.pt"))
    assert found.explanations[0]["code"] == "different-weights" and not found["explained"]
    export = exported("a.onnx", Export(POLICY), torch.zeros(1, 3))
    found = falter.inspect("model_100.pt", against=export, activation="relu")
    assert found.explanations[0]["code"] == "different-layers"
    with pytest.raises(falter.InputError, match=r"observes 3 numbers.*observes 5"):
        falter.inspect("model_100.pt", against=Checkpoint(1, inputs=5).save("wider.pt"))


def test_a_zip_is_compared_with_its_scores_and_with_python():
    model = untrained(DQN, Sampled(VECTOR, Discrete(4)))
    model.save("agent.zip")
    scores = exported("a.onnx", model.policy.q_net.q_net, torch.zeros(1, 5))
    assert falter.inspect("agent.zip", against=scores).same
    Path("loading.py").write_text(
        "from stable_baselines3 import DQN\ndef load():\n    return DQN.load('agent.zip')\n"
    )
    assert falter.inspect("agent.zip", against="py:loading:load").same


def test_a_config_s_other_agent_is_for_compare_alone():
    Path("falter.toml").write_text(f"agent = '{POLICY.save()}'\nagainst = 'absent.zip'")
    assert falter.inspect("model_100.pt", config="falter.toml")["format"] == "rsl_rl checkpoint"
