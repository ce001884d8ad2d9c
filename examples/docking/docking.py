"""A barge that must come to rest at a quay, and the network that steers it."""

from typing import Any

import gymnasium
import numpy as np
from torch import Tensor, nn

THRUST = 1.5  # m/s² when empty
STEPS = 40  # of 1 s


class Docking(gymnasium.Env):
    """It observes its distance in metres and its speed, but neither its load nor the current."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,), np.float64)
    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        given = {"distance": 40.0, "speed": 0.0, "load": 0.0, "current": 0.0, **(options or {})}
        self.distance, self.speed = given["distance"], given["speed"]
        self.load, self.current, self.steps = given["load"], given["current"], 0
        return np.array([self.distance, self.speed]), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        self.speed += THRUST * float(np.clip(action[0], -1, 1)) / (1 + self.load)
        self.speed += 0.05 * (self.current - self.speed)
        self.distance -= self.speed
        self.steps += 1
        hit, docked = self.distance < 0, 0 <= self.distance < 6 and abs(self.speed) < 1
        reward = 0.02 * self.speed - 0.01 + docked - hit * (1 + 0.3 * self.speed)
        seen = np.array([self.distance, self.speed])
        return seen, reward, hit or docked, self.steps == STEPS, {"is_success": docked}


def mlp() -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(2, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 1)
    )


class Agent(nn.Module):
    """Its parameters have the names that CleanRL's PPO checkpoints use."""

    def __init__(self) -> None:
        super().__init__()
        self.critic, self.actor_mean = mlp(), mlp()
        self.actor_logstd = nn.Parameter(Tensor([[-0.5]]))
