"""The algorithms of Stable-Baselines3 and of sb3-contrib that have settings here."""

from dataclasses import dataclass
from typing import Any

from falter._support.importing import import_extra, resolve
from falter._trainers.libraries import plain_name
from falter.errors import InputError


@dataclass(frozen=True)
class Family:
    name: str
    kin: str  # the algorithm of Stable-Baselines3 whose settings and interface it shares
    module: str = "stable_baselines3"
    policy: str = "MlpPolicy"

    @property
    def is_recurrent(self) -> bool:
        return self.policy == "MlpLstmPolicy"


FAMILIES = (
    *(Family(name, name) for name in ("PPO", "A2C", "DQN", "SAC", "TD3")),
    Family("DDPG", "TD3"),
    Family("RecurrentPPO", "PPO", "sb3_contrib", "MlpLstmPolicy"),
    Family("TRPO", "A2C", "sb3_contrib"),
    Family("QRDQN", "DQN", "sb3_contrib"),
    Family("TQC", "SAC", "sb3_contrib"),
)


def family_of(algorithm: Any) -> Family:
    """That of the nearest base class. A fork's copy is known by its name."""
    by_name = {family.name: family for family in FAMILIES}
    for base in getattr(algorithm, "__mro__", ()):
        if base.__name__ in by_name and hasattr(base, "policy_aliases"):
            return by_name[base.__name__]
    raise InputError(
        f"{algorithm!r} is no subclass of {', '.join(by_name)}; write a "
        "train(task) function for it, and name that as py:module:function"
    )


def algorithm_named(name: str) -> Any:
    if ":" in name:
        return resolve(f"py:{name}")
    for family in FAMILIES:
        if plain_name(name) == plain_name(family.name):
            module = import_extra(family.module, family.module.replace("_", "-"))
            return getattr(module, family.name)
    choices = ", ".join(f"sb3:{family.name.lower()}" for family in FAMILIES)
    raise InputError(
        f"unknown trainer `sb3:{name}`; the choices are {choices} and sb3:module:Subclass"
    )
