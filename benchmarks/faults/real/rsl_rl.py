"""Faults of rsl_rl."""

from typing import Any

import torch
from falter._trainers.rsl_rl.env import Wrapper
from falter.rsl_rl import Trainer
from mended import RslBootstrapsFromFinal, with_mend
from rsl_rl.algorithms import PPO

from faults.real.entry import RealFault

MendedPPO = with_mend(RslBootstrapsFromFinal, PPO)


class CriticStepsTwice(MendedPPO):
    def compute_returns(self, obs: Any) -> None:
        super().compute_returns(obs)
        self.critic(obs)


class DonesAsIndices(MendedPPO):
    def __init__(self, *positional: Any, **named: Any) -> None:
        super().__init__(*positional, **named)
        for model in (self.actor, self.critic):

            def reset(dones: Any = None, hidden_state: Any = None, own: Any = model.reset) -> None:
                indexed = None if dones is None else torch.zeros_like(dones).index_fill(0, dones, 1)
                own(indexed, hidden_state)

            model.reset = reset


class InPlace(Wrapper):
    """Keeps its observations in one tensor, as many simulators do."""

    def step(self, actions: Any) -> Any:
        kept = self._observations
        observations, *rest = super().step(actions)
        kept["policy"].copy_(observations["policy"])
        self._observations = kept
        return kept, *rest


class CopiesObservations(MendedPPO):
    def act(self, obs: Any) -> Any:
        return super().act(obs.clone())


def recurrent(algorithm: type = MendedPPO) -> Trainer:
    return Trainer(algorithm, like="recurrent_ppo")


FAULTS = [
    RealFault(
        "rsl_rl_critic_memory_steps_twice",
        "rsl_rl #130",
        "the value at a rollout's end advances the critic's memory, so it sees that state twice",
        lambda: recurrent(CriticStepsTwice),
        recurrent,
        shifts_answer=True,
    ),
    RealFault(
        "rsl_rl_dones_as_indices",
        "rsl_rl #35, Isaac Lab #888",
        "integer flags index the memory, so rows 0 and 1 are cleared and not those that ended",
        lambda: recurrent(DonesAsIndices),
        recurrent,
        shifts_answer=True,
        causes=("memory-kept-in-rollouts", "memory-lost"),
    ),
    RealFault(
        "rsl_rl_observation_aliased",
        "rsl_rl #222",
        "PPO keeps the simulator's own tensor, so each step is stored with the next observation",
        lambda: Trainer(MendedPPO, wrapper=InPlace),
        lambda: Trainer(CopiesObservations, wrapper=InPlace),
        shifts_answer=True,
        causes=("rewards-out-of-step",),
    ),
]
