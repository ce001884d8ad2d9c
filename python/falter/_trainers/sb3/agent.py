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
        if hasattr(self._policy, "critic"):
            return self._each_critic(observations).mean(1)
        return self.q_values(observations).amax(1)

    def q_values(self, observations: Any) -> Any:
        if hasattr(self._policy, "quantile_net"):
            return self._policy.quantile_net(self._tensor(observations)).mean(1)
        if hasattr(self._policy, "q_net"):
            return self._policy.q_net(self._tensor(observations))
        return None

    def probabilities(self, observations: Any) -> Any:
        if not hasattr(self._policy, "get_distribution"):
            return None
        return self._policy.get_distribution(self._tensor(observations)).distribution.probs

    def critics(self, observations: Any) -> Any:
        critic = getattr(self._policy, "critic", None)
        # Critics of quantiles are pooled, so their target is not the lowest's.
        has_twins = getattr(critic, "n_critics", 1) > 1 and not hasattr(critic, "n_quantiles")
        return self._each_critic(observations) if has_twins else None

    def _each_critic(self, observations: Any) -> Any:
        states = self._tensor(observations)
        actions = torch.as_tensor(self._policy.scale_action(self.act(observations))).to(states)
        outputs = self._policy.critic(states, actions)
        return outputs.mean(2) if torch.is_tensor(outputs) else torch.cat(outputs, dim=1)


class RecurrentAgent:
    """Each call is one more step of the episodes that began at `reset`."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._policy = model.policy
        self.reset()

    def reset(self) -> None:
        self._memory: Any = None

    def act(self, observations: Any) -> Any:
        actions, self._memory = self._model.predict(observations, self._memory, deterministic=True)
        return actions

    def value(self, observations: Any) -> Any:
        states, starts, blank = self._inputs(observations)
        memory = self._memory or type(self._model._last_lstm_states)(blank, blank)
        with torch.no_grad():
            _, values, _, self._memory = self._policy(states, memory, starts)
        return values

    def probabilities(self, observations: Any) -> Any:
        states, starts, blank = self._inputs(observations)
        memory = self._memory or blank
        with torch.no_grad():
            policy, self._memory = self._policy.get_distribution(states, memory, starts)
        return policy.distribution.probs

    def _inputs(self, observations: Any) -> tuple[Any, Any, Any]:
        """The observations, flags that start no episode, and an empty memory."""
        states = self._policy.obs_to_tensor(observations)[0]
        layers, _, size = self._policy.lstm_hidden_state_shape
        zeros = states.new_zeros(layers, len(states), size)
        return states, states.new_zeros(len(states)), (zeros, zeros)
