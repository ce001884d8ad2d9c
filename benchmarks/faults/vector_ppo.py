"""A PPO on Gymnasium's vector environments, in the style of single-file trainers, with switches
that each plant one fault."""

from collections.abc import Callable
from typing import Any

import falter
import gymnasium
import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical, Independent, Normal

ENVS, ROLLOUT, EPOCHS = 16, 8, 3
LAMBDA, CLIP = 0.8, 0.2
STEPS, RATE = 2048, 0.02


def _network(inputs: int, outputs: int) -> nn.Sequential:
    layers = nn.Sequential(nn.Linear(inputs, 32), nn.Tanh(), nn.Linear(32, outputs))
    nn.init.normal_(layers[2].weight, std=0.01)
    nn.init.zeros_(layers[2].bias)
    return layers


class Agent(nn.Module):
    def __init__(self, envs: gymnasium.vector.VectorEnv) -> None:
        super().__init__()
        space, (inputs,) = envs.single_action_space, envs.single_observation_space.shape
        self.is_discrete = isinstance(space, gymnasium.spaces.Discrete)
        outputs = space.n if self.is_discrete else space.shape[0]
        self.actor, self.critic = _network(inputs, outputs), _network(inputs, 1)
        self.log_deviation = nn.Parameter(torch.full((outputs,), -0.5))

    def policy(self, observations: Any) -> Categorical | Independent:
        output = self.actor(torch.as_tensor(observations))
        if self.is_discrete:
            return Categorical(logits=output, validate_args=False)
        return Independent(Normal(output, self.log_deviation.exp(), validate_args=False), 1)

    def act(self, observations: Any) -> Tensor:
        return self.policy(observations).mode

    def value(self, observations: Any) -> Tensor:
        return self.critic(torch.as_tensor(observations)).squeeze(-1)

    def probabilities(self, observations: Any) -> Tensor:
        return self.policy(observations).probs


class Collector:
    """Steps the environments. In the next-step mode, the step after an end only resets."""

    def __init__(self, task: falter.Task, mode: str, fault: str) -> None:
        self.envs = task.make_vector_env(ENVS, autoreset=mode)
        self.agent, self.gamma, self.mode, self.fault = Agent(self.envs), task.gamma, mode, fault
        self.now = torch.tensor(self.envs.reset(seed=task.seed)[0])
        self.ended = torch.zeros(ENVS, dtype=torch.bool)

    def step(self) -> list[Tensor]:
        seen, had_ended = self.now, self.ended
        policy = self.agent.policy(seen)
        actions = policy.sample()
        after, rewards, terminated, truncated, info = self.envs.step(actions.numpy())
        self.now, self.ended = torch.tensor(after), torch.tensor(terminated | truncated)
        final = np.array(after)
        for row in np.flatnonzero(info.get("_final_obs", [])):
            final[row] = info["final_obs"][row]
        later = self.gamma * self.agent.value(final) * torch.tensor(truncated)
        only_resets = had_ended & (self.mode == "next-step" and self.fault != "autoreset")
        flags = had_ended if self.fault == "flags late" else self.ended
        paid = torch.tensor(rewards, dtype=torch.float32) + later
        return [seen, actions, policy.log_prob(actions), paid, flags, ~only_resets]

    @torch.no_grad()
    def rollout(self) -> list[Tensor]:
        """Observations, actions, log-probabilities, advantages and returns, a row for each step."""
        columns = zip(*(self.step() for _ in range(ROLLOUT)), strict=True)
        seen, actions, old, paid, flags, is_real = map(torch.stack, columns)
        values = self.agent.value(torch.cat([seen, self.now[None]]))
        advantages = torch.zeros(ROLLOUT + 1, ENVS)
        for time in reversed(range(ROLLOUT)):
            goes_on = ~flags[time]
            error = paid[time] + self.gamma * values[time + 1] * goes_on - values[time]
            carried = self.gamma * LAMBDA * advantages[time + 1]
            advantages[time] = error + carried * (self.fault == "trace unmasked" or goes_on)
        advantages, returns = advantages[:-1], (advantages + values)[:-1]
        if self.fault == "advantages transposed":
            advantages = advantages.T.reshape(ROLLOUT, ENVS)
        return [column[is_real] for column in (seen, actions, old, advantages, returns)]


def trainer(mode: str, fault: str = "") -> Callable[[falter.Task], Agent]:
    @falter.declare(steps=STEPS, gae_lambda=LAMBDA, clip_range=CLIP, normalizes_advantages=True)
    def train(task: falter.Task) -> Agent:
        collector = Collector(task, mode, fault)
        agent = collector.agent
        optimizer = torch.optim.Adam(agent.parameters(), betas=(0.5, 0.99), eps=1e-5)
        peak = 1e-3 if task.epochs else RATE * min(1.0, STEPS / task.steps) ** 0.5
        rollouts = max(1, task.steps // (ENVS * ROLLOUT))
        for rollout in range(rollouts):
            optimizer.param_groups[0]["lr"] = peak * (1 - rollout / rollouts)
            seen, actions, old, advantages, returns = collector.rollout()
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
            for _ in range(task.epochs or EPOCHS):
                ratio = (agent.policy(seen).log_prob(actions) - old).exp()
                gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
                optimizer.zero_grad()
                ((agent.value(seen) - returns).square().mean() - gain.mean()).backward()
                optimizer.step()
        return agent

    return train
