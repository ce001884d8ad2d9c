"""Faults of Tianshou."""

from typing import Any

import numpy as np
from falter.tianshou import Trainer
from gymnasium.spaces import Box
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.modelfree.sac import SACPolicy

from faults.patching import Edit, edited
from faults.real.entry import RealFault, shared


class LogProbabilityNotSummed(SACPolicy):
    """Each loss broadcast over the action's numbers and took the mean, which comes to this."""

    def forward(self, *positional: Any, **named: Any) -> Any:
        result = super().forward(*positional, **named)
        result.log_prob = result.log_prob / result.act.shape[1]
        return result


class ScaleInLogProbability(SACPolicy):
    def forward(self, *positional: Any, **named: Any) -> Any:
        result = super().forward(*positional, **named)
        radius = (self.action_space.high - self.action_space.low) / 2
        result.log_prob = result.log_prob - float(np.log(radius).sum())
        return result


class MeanSquashedTwice(SACPolicy):
    def __init__(self, *, actor: Any, **named: Any) -> None:
        actor._unbounded = False
        super().__init__(actor=actor, **named)


class WarmUpNotMapped(SACPolicy):
    def map_action_inverse(self, act: Any) -> Any:
        return act


class StoresClipped(ProbabilisticActorPolicy):
    def forward(self, *positional: Any, **named: Any) -> Any:
        result = super().forward(*positional, **named)
        if isinstance(self.action_space, Box):
            result.act = result.act.clamp(-1, 1)
        return result


def dual_clipped(algorithm: type = PPO) -> Trainer:
    return Trainer(algorithm, dual_clip=5.0)


EVERY_ADVANTAGE = Edit("_update_with_batch", r"torch\.where\(advantages < 0, .*?\)", "clip2")

FAULTS = [
    RealFault(
        "tianshou_log_probability_not_summed",
        "Tianshou #40",
        "SAC's log-probability is averaged over the action's numbers, and not summed",
        lambda: Trainer("sac", policy=LogProbabilityNotSummed),
        shared(Trainer, "sac"),
        shifts_answer=True,
        causes=("wrong-log-probability",),
    ),
    RealFault(
        "tianshou_scale_in_log_probability",
        "Tianshou #588",
        "SAC's log-probability includes the scale of the bounds, though its actions are within ±1",
        lambda: Trainer("sac", policy=ScaleInLogProbability),
        shared(Trainer, "sac"),
        shifts_answer=True,
        causes=("wrong-log-probability",),
    ),
    RealFault(
        "tianshou_mean_squashed_twice",
        "Tianshou #98",
        "SAC's mean passes through tanh twice, so it reaches only 76% of the way to a bound",
        lambda: Trainer("sac", policy=MeanSquashedTwice),
        shared(Trainer, "sac"),
        shifts_answer=True,
    ),
    RealFault(
        "tianshou_warm_up_not_mapped",
        "Tianshou #568",
        "the warm-up's actions are stored in the environment's bounds, and the rest within ±1",
        lambda: Trainer("sac", policy=WarmUpNotMapped),
        shared(Trainer, "sac"),
        shifts_answer=True,
        causes=("warm-up-not-scaled", "stored-actions-not-scaled"),
    ),
    RealFault(
        "tianshou_clipped_action_stored",
        "Tianshou #312",
        "PPO stores the clipped action, and takes the Gaussian's log-probability of that",
        lambda: Trainer("ppo", policy=StoresClipped),
        lambda: Trainer("ppo"),
        shifts_answer=True,
        causes=("stored-actions-altered", "wrong-log-probability"),
    ),
    RealFault(
        "tianshou_dual_clip_on_gains",
        "Tianshou #433",
        "PPO's dual clip applies to positive advantages too, which then have no gradient",
        lambda: dual_clipped(edited(PPO, [EVERY_ADVANTAGE])),
        dual_clipped,
        shifts_answer=False,
    ),
]
