"""Tensor environments as rsl_rl's `VecEnv`."""

from typing import Any

import torch
from rsl_rl.env import VecEnv
from tensordict import TensorDict

from falter.vector import TensorEnv


class Wrapper(VecEnv):
    """rsl_rl leaves this to each simulator. It gives what Isaac Lab's wrapper gives."""

    def __init__(self, envs: TensorEnv) -> None:
        self.envs = envs
        self.num_envs = envs.num_envs
        self.num_actions = envs.single_action_space.sample().size
        self.device = envs.device
        self.cfg: dict[str, Any] = {}
        # A runner reads these only to stagger the first episodes, which a task does not allow.
        self.max_episode_length = 1
        self.episode_length_buf = torch.zeros(envs.num_envs, dtype=torch.long)
        self._observations = self._grouped(envs.reset()[0])

    def get_observations(self) -> Any:
        return self._observations

    def step(self, actions: Any) -> tuple[Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, extras = self.envs.step(actions)
        self._observations = self._grouped(observations)
        extras["final_obs"] = self._grouped(extras["final_obs"])
        return self._observations, rewards, (terminated | truncated).long(), extras

    def _grouped(self, observations: dict[str, Any]) -> Any:
        return TensorDict(observations, batch_size=[self.num_envs])
