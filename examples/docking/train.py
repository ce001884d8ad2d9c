"""Trains the barge with PPO, and records each training scenario for the hunt."""

from collections.abc import Callable
from pathlib import Path

import falter
import gymnasium
import numpy as np
import torch
from docking import Agent, Docking
from hunt import CHECKPOINT, HISTORY, SPACE
from torch import Tensor

ENVS, STEPS, UPDATES = 16, 64, 50
DISCOUNT, TRACE, CLIP = 0.98, 0.9, 0.2


def policy(agent: Agent, seen: Tensor) -> torch.distributions.Normal:
    return torch.distributions.Normal(agent.actor_mean(seen), agent.actor_logstd.exp())


@torch.no_grad()
def collect(
    agent: Agent,
    envs: gymnasium.vector.VectorEnv,
    seen: np.ndarray,
    scale: Callable[[np.ndarray], Tensor],
) -> tuple[np.ndarray, list[Tensor]]:
    """The next observation, and observations, actions, log-probabilities, advantages and values."""
    steps, ends = [], []
    for _ in range(STEPS):
        inputs = scale(seen)
        chances = policy(agent, inputs)
        action = chances.sample()
        seen, reward, terminated, truncated, _ = envs.step(action.numpy())
        steps.append([inputs, action, chances.log_prob(action), None, agent.critic(inputs)])
        ends.append((Tensor(reward)[:, None], Tensor(~(terminated | truncated))[:, None]))
    advantage, later = 0.0, agent.critic(scale(seen))
    for step, (reward, goes_on) in zip(steps[::-1], ends[::-1], strict=True):
        advantage = reward + DISCOUNT * goes_on * (later + TRACE * advantage) - step[4]
        step[3], later = advantage, step[4]
    return seen, [torch.cat(column) for column in zip(*steps, strict=True)]


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    Path(HISTORY).unlink(missing_ok=True)
    makers = [
        lambda: falter.RecordScenarios(Docking(), HISTORY, space=SPACE, total_steps=STEPS * UPDATES)
    ] * ENVS
    envs = gymnasium.vector.SyncVectorEnv(makers, autoreset_mode="SameStep")
    seen, _ = envs.reset(seed=0)
    agent, mean, spread = Agent(), seen.mean(axis=0), seen.std(axis=0)
    optimiser = torch.optim.Adam(agent.parameters(), 2e-3)
    for _ in range(UPDATES):
        seen, (inputs, actions, old, advantages, values) = collect(
            agent, envs, seen, lambda raw: Tensor((raw - mean) / spread)
        )
        targets, advantages = (
            values + advantages,
            (advantages - advantages.mean()) / advantages.std(),
        )
        for rows in torch.cat([torch.randperm(ENVS * STEPS) for _ in range(4)]).split(256):
            ratio = (policy(agent, inputs[rows]).log_prob(actions[rows]) - old[rows]).exp()
            gain = torch.min(
                ratio * advantages[rows], ratio.clamp(1 - CLIP, 1 + CLIP) * advantages[rows]
            )
            optimiser.zero_grad()
            ((agent.critic(inputs[rows]) - targets[rows]).square() - gain).mean().backward()
            optimiser.step()
    # The weights are of no use without the statistics that their inputs were scaled by.
    torch.save(
        {"model": agent.state_dict(), "mean": Tensor(mean), "spread": Tensor(spread)}, CHECKPOINT
    )


if __name__ == "__main__":
    main()
