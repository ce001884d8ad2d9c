"""A trained skrl agent, as the oracles question it."""

from typing import Any

import torch
from gymnasium.spaces import Box

from falter._trainers.envs import Bounds


class Agent:
    def __init__(self, trained: Any, action_space: Any) -> None:
        trained.enable_training_mode(False, apply_to_models=True)
        self._trained = trained
        self._bounds = Bounds(action_space) if isinstance(action_space, Box) else None
        self._memories: dict[str, list[Any]] = {}

    def _ask(self, role: str, observations: Any, **inputs: Any) -> tuple[Any, dict[str, Any]]:
        """Runs one of the models, and advances its memory if it has one."""
        model = self._trained.models[role]
        seen = self._trained._observation_preprocessor(torch.as_tensor(observations))
        sizes = model.get_specification().get("rnn", {}).get("sizes", [])
        if sizes:
            cleared = [torch.zeros(layers, len(seen), width) for layers, _, width in sizes]
            inputs["rnn"] = self._memories.get(role, cleared)
        answer, outputs = model.act({"observations": seen, "states": None, **inputs}, role=role)
        if sizes:
            self._memories[role] = outputs["rnn"]
        return answer, outputs


class OnPolicyAgent(Agent):
    """A method that the policy has no answer for returns `None`."""

    def reset(self) -> None:
        self._memories.clear()

    def act(self, observations: Any) -> Any:
        _, outputs = self._ask("policy", observations)
        if self._bounds:
            return self._bounds.from_unit(outputs["mean_actions"])
        return outputs["net_output"].argmax(1)

    def value(self, observations: Any) -> Any:
        values, _ = self._ask("value", observations)
        return self._trained._value_preprocessor(values, inverse=True)

    def probabilities(self, observations: Any) -> Any:
        if self._bounds:
            return None
        self._ask("policy", observations)
        return self._trained.policy.distribution(role="policy").probs


class QAgent(Agent):
    def act(self, observations: Any) -> Any:
        return self.q_values(observations).argmax(1)

    def value(self, observations: Any) -> Any:
        return self.q_values(observations).amax(1)

    def q_values(self, observations: Any) -> Any:
        return self._ask("q_network", observations)[0]


class ActorCriticAgent(Agent):
    def act(self, observations: Any) -> Any:
        actions, outputs = self._ask("policy", observations)
        return outputs.get("mean_actions", actions)

    def value(self, observations: Any) -> Any:
        return self._each_critic(observations).mean(1)

    def critics(self, observations: Any) -> Any:
        return self._each_critic(observations) if "critic_2" in self._trained.models else None

    def _each_critic(self, observations: Any) -> Any:
        actions = self.act(observations)
        roles = [role for role in self._trained.models if role.startswith("critic")]
        values = [self._ask(role, observations, taken_actions=actions)[0] for role in roles]
        return torch.cat(values, dim=1)
