"""Small networks for skrl's agents, which leave their models to the user."""

import math
from typing import Any

import torch
from gymnasium.spaces import Box
from skrl.models.torch import CategoricalMixin, DeterministicMixin, GaussianMixin, Model
from torch import nn

from falter._trainers.adapter import Family
from falter._trainers.envs import Bounds
from falter._trainers.pace import Pace, start_undecided

Inputs = dict[str, Any]
Outputs = tuple[Any, dict[str, Any]]


class Network(Model):
    """One hidden layer. A `memory` follows that layer."""

    def __init__(
        self, env: Any, width: int, outputs: int, activation: Any, more_inputs: int = 0
    ) -> None:
        Model.__init__(
            self,
            observation_space=env.observation_space,
            action_space=env.action_space,
            device="cpu",
        )
        inputs = self.num_observations + more_inputs
        self.hidden = nn.Sequential(nn.Linear(inputs, width), activation())
        self.last = nn.Linear(width, outputs)
        self.memory: Memory | None = None

    def get_specification(self) -> dict[str, Any]:
        return {"rnn": self.memory.specification} if self.memory else {}

    def compute(self, inputs: Inputs, role: str = "") -> Outputs:
        features = self.hidden(inputs["observations"])
        if not self.memory:
            return self.last(features), {}
        features, state = self.memory(features, inputs)
        return self.last(features), {"rnn": [state]}


class Memory(nn.Module):
    """A GRU. skrl gives it one step in a rollout, and whole sequences in an update."""

    def __init__(self, width: int, pace: Pace) -> None:
        super().__init__()
        self.cell = nn.GRUCell(width, width)
        self.specification = {"sequence_length": pace.rollout, "sizes": [(1, pace.envs, width)]}
        self._length = pace.rollout

    def forward(self, features: Any, inputs: Inputs) -> tuple[Any, Any]:
        stored = inputs["rnn"][0][0]
        if "terminated" not in inputs:
            state = self.cell(features, stored)
            return state, state.unsqueeze(0)
        ended = (inputs["terminated"] | inputs["truncated"]).view(-1, self._length, 1)
        sequences = features.view(len(ended), self._length, -1)
        state = stored[:: self._length]
        outputs = []
        for step in range(self._length):
            outputs.append(self.cell(sequences[:, step], state))
            state = outputs[-1] * ~ended[:, step]
        return torch.stack(outputs, dim=1).flatten(0, 1), state.unsqueeze(0)


class Values(DeterministicMixin, Network):
    """V, or the Q of each discrete action."""

    def __init__(self, env: Any, width: int, outputs: int, activation: Any) -> None:
        Network.__init__(self, env, width, outputs, activation)
        DeterministicMixin.__init__(self)


class CategoricalPolicy(CategoricalMixin, Network):
    def __init__(self, env: Any, pace: Pace) -> None:
        Network.__init__(self, env, pace.actor_width, env.action_space.n, nn.Tanh)
        CategoricalMixin.__init__(self)
        start_undecided(self.last)


class GaussianPolicy(GaussianMixin, Network):
    def __init__(self, env: Any, pace: Pace) -> None:
        Network.__init__(self, env, pace.actor_width, env.action_space.shape[0], nn.Tanh)
        GaussianMixin.__init__(self)
        start_undecided(self.last)
        self.log_std = nn.Parameter(torch.full((self.num_actions,), math.log(pace.deviation)))

    def compute(self, inputs: Inputs, role: str = "") -> Outputs:
        mean, outputs = super().compute(inputs, role)
        if "alpha" in inputs and "taken_actions" in inputs:
            # RPO leaves it to the model to perturb the mean.
            mean = mean + torch.empty_like(mean).uniform_(-inputs["alpha"], inputs["alpha"])
        return mean, outputs | {"log_std": self.log_std}


class BoundedNetwork(Network):
    """It works with actions within ±1, and takes and gives them in the environment's bounds."""

    def __init__(self, env: Any, width: int, outputs: int, more_inputs: int = 0) -> None:
        Network.__init__(self, env, width, outputs, nn.ReLU, more_inputs)
        bounds = Bounds(env.action_space)
        self.centre = torch.as_tensor(bounds.centre)
        self.radius = torch.as_tensor(bounds.radius)


class DeterministicPolicy(DeterministicMixin, BoundedNetwork):
    def __init__(self, env: Any, pace: Pace) -> None:
        BoundedNetwork.__init__(self, env, pace.actor_width, env.action_space.shape[0])
        DeterministicMixin.__init__(self)

    def compute(self, inputs: Inputs, role: str = "") -> Outputs:
        return self.centre + self.radius * super().compute(inputs, role)[0].tanh(), {}


class SquashedPolicy(GaussianMixin, BoundedNetwork):
    """SAC's policy as it was published. skrl's Gaussian is clipped, or has no bounds."""

    def __init__(self, env: Any, pace: Pace) -> None:
        BoundedNetwork.__init__(self, env, pace.actor_width, 2 * env.action_space.shape[0])
        GaussianMixin.__init__(self)

    def compute(self, inputs: Inputs, role: str = "") -> Outputs:
        mean, log_std = super().compute(inputs, role)[0].chunk(2, dim=1)
        return mean, {"log_std": log_std}

    def act(self, inputs: Inputs, *, role: str = "") -> Outputs:
        unbounded, outputs = super().act(inputs, role=role)
        squashed = unbounded.tanh()
        outputs["log_prob"] -= torch.log(1 - squashed**2 + 1e-6).sum(1, keepdim=True)
        outputs["mean_actions"] = self.centre + self.radius * outputs["mean_actions"].tanh()
        return self.centre + self.radius * squashed, outputs


class Critic(DeterministicMixin, BoundedNetwork):
    def __init__(self, env: Any, pace: Pace) -> None:
        BoundedNetwork.__init__(self, env, pace.critic_width, 1, env.action_space.shape[0])
        DeterministicMixin.__init__(self)

    def compute(self, inputs: Inputs, role: str = "") -> Outputs:
        actions = (inputs["taken_actions"] - self.centre) / self.radius
        return self.last(self.hidden(torch.cat([inputs["observations"], actions], dim=1))), {}


def make_models(family: Family, env: Any, pace: Pace) -> dict[str, Any]:
    """The models of a kind of agent, by skrl's names for them."""
    kind = family.kind
    if kind == "dqn":
        roles = ["q_network", "target_q_network"]
        return {role: Values(env, pace.critic_width, env.action_space.n, nn.ReLU) for role in roles}
    if kind in ("sac", "td3", "ddpg"):
        critics = ["critic"] if kind == "ddpg" else ["critic_1", "critic_2"]
        roles = critics + [f"target_{critic}" for critic in critics]
        models: dict[str, Any] = {role: Critic(env, pace) for role in roles}
        if kind == "sac":
            return models | {"policy": SquashedPolicy(env, pace)}
        return models | {
            role: DeterministicPolicy(env, pace) for role in ("policy", "target_policy")
        }
    policy = GaussianPolicy if isinstance(env.action_space, Box) else CategoricalPolicy
    models = {"policy": policy(env, pace), "value": Values(env, pace.critic_width, 1, nn.Tanh)}
    if family.recurrent:
        for model in models.values():
            model.memory = Memory(model.last.in_features, pace)
    return models
