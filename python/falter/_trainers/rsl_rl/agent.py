"""A trained rsl_rl algorithm, as the oracles question it."""

from typing import Any

import torch
from tensordict import TensorDict

from falter._trainers.envs import Bounds


class Agent:
    def __init__(self, runner: Any, bounds: Bounds) -> None:
        self._actor = runner.get_inference_policy()
        self._algorithm = runner.alg
        self._bounds = bounds

    def act(self, observations: Any) -> Any:
        return self._bounds.from_unit(self._actor(_grouped(observations)))


class PpoAgent(Agent):
    def __init__(self, runner: Any, bounds: Bounds) -> None:
        super().__init__(runner, bounds)
        self.reset()

    def reset(self) -> None:
        self._actor.reset()
        self._algorithm.critic.reset()

    def value(self, observations: Any) -> Any:
        return self._algorithm.critic(_grouped(observations))


class SacAgent(Agent):
    def value(self, observations: Any) -> Any:
        return self.critics(observations).mean(1)

    def critics(self, observations: Any) -> Any:
        grouped = _grouped(observations)
        actions = self._actor(grouped)
        outputs = [critic(grouped, actions) for critic in self._algorithm.critics]
        # A critic may give a distribution over values.
        return torch.stack([self._algorithm._expected_value(output) for output in outputs], dim=1)


def _grouped(observations: Any) -> Any:
    return TensorDict({"policy": torch.as_tensor(observations)}, batch_size=[len(observations)])
