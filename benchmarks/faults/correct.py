"""Trainers with no known fault, on which any failure is a false alarm."""

from functools import partial

import mended

from faults.field import on_vectors
from faults.patching import Written, each, with_real_actions

TIANSHOU = "ppo a2c trpo npg reinforce dqn qrdqn c51 discrete_sac redq sac ddpg td3"


def as_released(library: str, algorithm: str) -> Written:
    return Written(library, algorithm, partial("{}:{}".format, library, algorithm))


def with_its_mend(key: str) -> Written:
    """A released trainer that has a fault, with the least change that mends it."""
    library = next(name for name in ("rsl_rl", "skrl") if key.startswith(name))
    name = key.removeprefix(f"{library}_")
    return Written(library, f"{name} mended", partial(getattr, mended, key))


STOCK = each("A2C PPO TD3 DQN SAC", "stock")
OTHERS = [
    *each("RecurrentPPO TQC TRPO QRDQN", "stock"),
    *map(with_real_actions, each("PPO", "stock")),
    on_vectors("same step", "same-step"),
    on_vectors("next step", "next-step"),
    as_released("rsl_rl", "sac"),
    *(as_released("tianshou", algorithm) for algorithm in TIANSHOU.split()),
    *map(with_its_mend, mended.MENDED),
]
