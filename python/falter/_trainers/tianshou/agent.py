"""A trained Tianshou algorithm, as the oracles question it."""

from typing import Any

import torch
from tianshou.data import Batch

from falter.tasks import as_array


class Agent:
    def __init__(self, algorithm: Any) -> None:
        algorithm.eval()
        self._algorithm = algorithm
        self._policy = algorithm.policy

    def act(self, observations: Any) -> Any:
        return self._policy.map_action(self._decide(observations).act)

    def _decide(self, observations: Any) -> Any:
        with torch.no_grad():
            return self._policy(Batch(obs=observations, info=Batch()))


class OnPolicyAgent(Agent):
    """A method that the policy has no answer for returns `None`."""

    def value(self, observations: Any) -> Any:
        if not hasattr(self._algorithm, "critic"):
            return None
        values = as_array(self._algorithm.critic(observations))
        if self._algorithm.return_scaling:
            # The critic has learned returns that were divided by their deviation.
            return values * self._algorithm.ret_rms.var**0.5
        return values

    def probabilities(self, observations: Any) -> Any:
        return getattr(self._decide(observations).dist, "probs", None)


class QAgent(Agent):
    def value(self, observations: Any) -> Any:
        return self.q_values(observations).amax(1)

    def q_values(self, observations: Any) -> Any:
        return self._policy.compute_q_value(self._decide(observations).logits, None)


class ActorCriticAgent(Agent):
    def value(self, observations: Any) -> Any:
        return self._each_critic(observations).mean(1)

    def critics(self, observations: Any) -> Any:
        values = self._each_critic(observations)
        return values if values.shape[1] > 1 else None

    def _each_critic(self, observations: Any) -> Any:
        actions = self._decide(observations).act
        names = [name for name in ("critic", "critic2") if hasattr(self._algorithm, name)]
        critics = [getattr(self._algorithm, name) for name in names]
        if actions.is_floating_point():
            values = [critic(observations, actions) for critic in critics]
        else:
            values = [critic(observations).gather(1, actions[:, None]) for critic in critics]
        # One critic may be an ensemble, whose members come first in its shape.
        return torch.cat([own.reshape(-1, len(observations)) for own in values]).T
