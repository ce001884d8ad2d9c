"""ONNX agents, against the PyTorch modules that they were exported from."""

import hashlib
import json
from pathlib import Path

import falter
import numpy as np
import onnx
import pytest
import torch
from graphs import Recurrent, beyond_native, exported
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from stable_baselines3 import PPO, SAC
from test_sb3_agents import LOPSIDED, VECTOR, Sampled, codes, played, untrained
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
    ("algorithm", "actions"),
    [(PPO, Discrete(4)), (PPO, LOPSIDED), (PPO, Box(-2, 2, (1,))), (SAC, LOPSIDED)],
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


class Heads(nn.Module):
    """Several outputs of these widths, on one body."""

    def __init__(self, widths, natively, ending=None):
        super().__init__()
        torch.manual_seed(0)
        self.heads = nn.ModuleList(nn.Linear(5, width) for width in widths)
        self.natively, self.ending = natively, ending or nn.Identity()

    def forward(self, seen):
        seen = seen if self.natively else beyond_native(seen)
        return tuple(self.ending(head(seen)) for head in self.heads)

    def export(self, names=None):
        exported("a.onnx", self, torch.zeros(1, 5), output_names=names)
        return "a.onnx"

    @torch.no_grad()
    def on(self, episode):
        return self(torch.tensor(np.array(episode.observations[:-1])))


BOTH_RUNTIMES = pytest.mark.parametrize("natively", [True, False])


@BOTH_RUNTIMES
@pytest.mark.parametrize(
    ("names", "widths", "options", "action"),
    [
        (["value", "mu"], [1, 1], {}, 1),
        (["log_std", "Mu", "value"], [2, 2, 1], {}, 1),
        (["state_value", "torques"], [1, 1], {}, 1),
        (["continuous_actions", "deterministic_continuous_actions"], [2, 2], {}, 1),
        (None, [1, 2], {}, 1),
        (["left", "right"], [2, 2], {"action_output": "right"}, 1),
        (["mu", "actions"], [2, 2], {"action_output": "mu"}, 0),
    ],
)
def test_the_action_is_found_among_the_outputs(natively, names, widths, options, action):
    module = Heads(widths, natively)
    env = Sampled(VECTOR, Box(-9, 9, (widths[action],)))
    (episode,) = played(env, module.export(names), 1, **options)
    np.testing.assert_allclose(episode.actions, module.on(episode)[action], atol=1e-5)
    assert ("runs" in falter.inspect("a.onnx", **options)) != natively


@BOTH_RUNTIMES
@pytest.mark.parametrize(("names", "widths"), [(["left", "right"], [2, 2]), (None, [1, 1, 1])])
def test_outputs_that_cannot_be_told_apart_are_refused(natively, names, widths):
    agent = Heads(widths, natively).export(names)
    with pytest.raises(falter.InputError, match=r"not clear which .* --action-output"):
        falter.inspect(agent)
    with pytest.raises(falter.InputError, match="unknown output `other`"):
        falter.inspect(agent, action_output="other")


@BOTH_RUNTIMES
def test_a_final_sigmoid_gives_the_probabilities_of_binary_actions(natively):
    module = Heads([4], natively, nn.Sigmoid())
    (episode,) = played(Sampled(VECTOR, MultiBinary(4)), module.export(), 1)
    np.testing.assert_array_equal(episode.actions, module.on(episode)[0] > 0.5)


@pytest.mark.parametrize(
    ("layer", "natively", "dynamo"),
    [(nn.LSTM, True, False), (nn.GRU, True, False), (nn.LSTM, True, True), (nn.LSTM, False, False)],
)
def test_a_recurrent_graph_remembers_within_an_episode_and_no_longer(layer, natively, dynamo):
    torch.manual_seed(0)
    module = Recurrent(layer(5, 7, num_layers=2), nn.Linear(7, 2), natively)
    agent = module.export("a.onnx", dynamo)
    assert falter.inspect(agent).get("widths") == ([5, 7, 7, 2] if natively else None)
    for episode in played(Sampled(VECTOR, Box(-9, 9, (2,))), agent, 3):
        outputs, _ = module.rnn(torch.tensor(np.array(episode.observations[:-1])))
        np.testing.assert_allclose(episode.actions, module.head(outputs).detach(), atol=1e-5)


def test_a_graph_for_a_fixed_batch_runs_on_one_observation():
    module = Heads([2], True)
    (episode,) = played(
        Sampled(VECTOR, Box(-9, 9, (2,))), exported("a.onnx", module, torch.zeros(8, 5)), 1
    )
    np.testing.assert_allclose(episode.actions, module.on(episode)[0], atol=1e-5)


@BOTH_RUNTIMES
def test_external_weights_are_part_of_the_agent(natively):
    def hash_of(path):
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()

    agent = Heads([2], natively).export()
    assert falter.inspect(agent)["sha256"] == hash_of(agent)
    onnx.save(onnx.load(agent), agent, save_as_external_data=True, location="w", size_threshold=0)
    env = Sampled(VECTOR, Box(-9, 9, (2,)))
    run = {"random": 2, "workers": 0, "no_checks": True, "out": "run", "resume": True}
    falter.run(env, agent, **run)
    falter.run(env, agent, **run)

    graph, weights = hash_of(agent), bytearray(Path("w").read_bytes())
    weights[1] ^= 1
    Path("w").write_bytes(weights)
    assert hash_of(agent) == graph
    with pytest.raises(falter.InputError, match=r"a\.onnx has changed"):
        falter.run(env, agent, **run)


def test_metadata_is_shown():
    model = onnx.load(Heads([2], True).export())
    onnx.helper.set_model_props(model, {"joint_names": "hip,knee"})
    onnx.save(model, "a.onnx")
    assert falter.inspect("a.onnx")["metadata"] == {"joint_names": "hip,knee"}


NOMINAL = {"angle": 0, "angular_velocity": 0, "mass": 1, "length": 1, "gravity": 10}


def test_a_guess_to_stretch_a_tanh_shows_the_nominal_episode_both_ways():
    agent = exported("a.onnx", nn.Sequential(nn.Linear(3, 1), nn.Tanh()), torch.zeros(1, 3))
    (warning,) = falter.run("pendulum", agent, random=1).warnings
    stretched, as_they_are = warning["message"].split("nominal episode")[1].split(";")
    for words, rescale in ((stretched, True), (as_they_are, False)):
        result = falter.run("pendulum", agent, scenarios=[NOMINAL], rescale_actions=rescale)
        assert f"{result.episodes[0].total_reward:.1f}" in words and codes(result) == []


def test_the_set_up_notices_where_onnx_runtime_computes_something_else():
    class Precise(nn.Module):
        """It needs double precision, and the native network has single."""

        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(5, 2)

        def forward(self, seen):
            return self.layer(((seen.double() + 1e9) - 1e9).float())

    env = Sampled(VECTOR, Box(-9, 9, (2,)))
    agent = exported("precise.onnx", Precise(), torch.zeros(1, 5))
    assert "runtimes-differ" in codes(falter.run(env, agent, random=1, workers=0))
    plain = Heads([2], True).export()
    assert "runtimes-differ" not in codes(falter.run(env, plain, random=1, workers=0))


def test_a_suite_of_the_release_keeps_its_reading_of_its_own_agent_alone():
    def exported_with(name, seed):
        module = Heads([1, 1], True)
        torch.manual_seed(seed)
        module.heads = nn.ModuleList(nn.Linear(3, 1) for _ in range(2))
        return exported(name, module, torch.zeros(1, 3), output_names=["value", "mu"])

    agent = exported_with("old.onnx", 0)
    Path("suite.toml").write_text(f"""
        format = 1
        env = "pendulum"
        agent = "{agent}"
        [recorded]
        environment_version = "1"
        agent_sha256 = "{hashlib.sha256(Path(agent).read_bytes()).hexdigest()}"
        [[case]]
        kind = "any"
        scenario = {{ angle = 3, angular_velocity = 0, mass = 1, length = 1, gravity = 10 }}
        seed = 0
    """)
    (warning,) = falter.replay("suite.toml").warnings
    assert warning["code"] == "old-meaning" and "`value`" in warning["message"]
    assert "old-meaning" not in codes(falter.replay("suite.toml", exported_with("new.onnx", 1)))
