"""Algorithms with known faults. With `benchmarks` on the path, name `sb3:faults:KEY`."""

from faults import extra, published
from faults.patching import each

STOCK = each("A2C PPO TD3 DQN SAC", "stock")
GROUPS = {
    "published": published.FAULTS,
    "legal": published.LEGAL,
    "stock": STOCK,
    "extra": extra.FAULTS,
}
PROGRAMS = {program.key: program for group in GROUPS.values() for program in group}


def __getattr__(key: str) -> type:
    if key not in PROGRAMS:
        raise AttributeError(key)
    return PROGRAMS[key].build()
