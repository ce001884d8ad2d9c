"""PPO in one file, for discrete and continuous actions.

falter check-trainer --trainer py:ppo:train
"""

from typing import Any

import falter
import gymnasium
import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical, Independent, Normal

ENVS, ROLLOUT, EPOCHS = 16, 8, 4
LAMBDA, CLIP = 0.8, 0.2
STEPS, RATE = 2048, 0.02


def network(inputs: int, outputs: int) -> nn.Sequential:
    layers = nn.Sequential(nn.Linear(inputs, 32), nn.Tanh(), nn.Linear(32, outputs))
    # A new policy has no leaning.
    nn.init.zeros_(layers[2].weight)
    nn.init.zeros_(layers[2].bias)
    return layers


class Agent(nn.Module):
    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__()
        self.space, (inputs,) = env.action_space, env.observation_space.shape
        self.is_discrete = isinstance(self.space, gymnasium.spaces.Discrete)
        outputs = self.space.n if self.is_discrete else self.space.shape[0]
        self.actor, self.critic = network(inputs, outputs), network(inputs, 1)
        self.log_deviation = nn.Parameter(torch.full((outputs,), -0.5))

    def policy(self, observations: Any) -> Categorical | Independent:
        output = self.actor(torch.as_tensor(observations))
        if self.is_discrete:
            return Categorical(logits=output)
        return Independent(Normal(output, self.log_deviation.exp()), 1)

    # falter needs `act`. Each of the other two unlocks more probes.
    def act(self, observations: Any) -> Tensor:
        return self.policy(observations).mode

    def value(self, observations: Any) -> Tensor:
        return self.critic(torch.as_tensor(observations)).squeeze(-1)

    def probabilities(self, observations: Any) -> Tensor:
        return self.policy(observations).probs


@torch.no_grad()
def collect(agent: Agent, envs: list[gymnasium.Env], now: np.ndarray, gamma: float) -> list[Tensor]:
    """A rollout's observations, actions, log-probabilities, advantages and returns."""
    rows = []
    for _ in range(ROLLOUT):
        policy = agent.policy(now)
        actions = policy.sample()
        steps = [env.step(action)[:4] for env, action in zip(envs, actions.numpy(), strict=True)]
        after, rewards, terminated, truncated = map(np.array, zip(*steps, strict=True))
        # A time limit is no end of the task, so only `terminated` stops the bootstrap.
        later = agent.value(after) * torch.tensor(~terminated)
        errors = torch.tensor(rewards, dtype=torch.float32) + gamma * later - agent.value(now)
        ended = terminated | truncated
        rows.append([torch.tensor(now), actions, policy.log_prob(actions), errors, ended])
        now[:] = [envs[i].reset()[0] if ended[i] else after[i] for i in range(len(envs))]

    advantage = torch.zeros(len(envs))
    for row in reversed(rows):
        observations, _, _, errors, ended = row
        advantage = errors + gamma * LAMBDA * torch.tensor(~ended) * advantage
        row[3:] = advantage, advantage + agent.value(observations)
    return [torch.cat(column) for column in zip(*rows, strict=True)]


@falter.declare(steps=STEPS, gae_lambda=LAMBDA, clip_range=CLIP, normalizes_advantages=True)
def train(task: falter.Task) -> Agent:
    torch.manual_seed(task.seed)
    envs = [task.make_env() for _ in range(ENVS)]
    now = np.array([env.reset()[0] for env in envs])
    agent = Agent(envs[0])
    optimizer = torch.optim.Adam(agent.parameters(), betas=(0.5, 0.99), eps=1e-5)
    # Declaring `clip_range` promises to honour `task.epochs`, with small steps.
    peak = 1e-3 if task.epochs else RATE * min(1.0, STEPS / task.steps) ** 0.5
    rollouts = max(1, task.steps // (ENVS * ROLLOUT))
    for rollout in range(rollouts):
        optimizer.param_groups[0]["lr"] = peak * (1 - rollout / rollouts)
        observations, actions, old, advantages, returns = collect(agent, envs, now, task.gamma)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        for _ in range(task.epochs or EPOCHS):
            ratio = (agent.policy(observations).log_prob(actions) - old).exp()
            gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
            loss = (agent.value(observations) - returns).square().mean() - gain.mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return agent
