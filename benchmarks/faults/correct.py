"""Trainers with no known fault, on which any failure is a false alarm."""

from faults.field import on_vectors
from faults.patching import each, with_real_actions

STOCK = each("A2C PPO TD3 DQN SAC", "stock")
OTHERS = [
    *each("RecurrentPPO TQC TRPO QRDQN", "stock"),
    *map(with_real_actions, each("PPO", "stock")),
    on_vectors("same step", "same-step"),
    on_vectors("next step", "next-step"),
]
