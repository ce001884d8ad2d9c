"""A trained model, as the oracles question it."""

from typing import Any

import torch


class Agent:
    """A method that an algorithm has no answer for returns `None`."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._policy = model.policy

    def _tensor(self, observations: Any) -> Any:
        return self._policy.obs_to_tensor(observations)[0]

    def act(self, observations: Any) -> Any:
        return self._model.predict(observations, deterministic=True)[0]

    def value(self, observations: Any) -> Any:
        if hasattr(self._policy, "predict_values"):
            return self._policy.predict_values(self._tensor(observations))
        if hasattr(self._policy, "q_net"):
            return self.q_values(observations).amax(1)
        return self._each_critic(observations).mean(1)

    def q_values(self, observations: Any) -> Any:
        if not hasattr(self._policy, "q_net"):
            return None
        return self._policy.q_net(self._tensor(observations))

    def probabilities(self, observations: Any) -> Any:
        if not hasattr(self._policy, "get_distribution"):
            return None
        return self._policy.get_distribution(self._tensor(observations)).distribution.probs

    def critics(self, observations: Any) -> Any:
        has_twins = getattr(getattr(self._policy, "critic", None), "n_critics", 1) > 1
        return self._each_critic(observations) if has_twins else None

    def _each_critic(self, observations: Any) -> Any:
        states = self._tensor(observations)
        actions = torch.as_tensor(self._policy.scale_action(self.act(observations))).to(states)
        return torch.cat(self._policy.critic(states, actions), dim=1)
