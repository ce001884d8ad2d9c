"""The libraries that have an adapter, and the trainer that a name or a class stands for."""

import importlib
from dataclasses import dataclass
from typing import Any

from falter._support.importing import import_extra, resolve
from falter.errors import InputError


@dataclass(frozen=True)
class Library:
    prefix: str  # what `--trainer` calls it
    module: str
    package: str  # what pip calls it
    adapter: str  # the package beside this file whose `trainer` module adapts it

    def adapt(self, algorithm: Any) -> Any:
        import_extra(self.module, self.package)
        adapter = importlib.import_module(f"falter._trainers.{self.adapter}.trainer")
        return adapter.Trainer(algorithm)


LIBRARIES = (
    Library("sb3", "stable_baselines3", "stable-baselines3", adapter="sb3"),
    Library("sb3_contrib", "sb3_contrib", "sb3-contrib", adapter="sb3"),
)


def find_trainer(given: Any) -> Any:
    """The `train(task)` for a name, a library's class, or a function."""
    if isinstance(given, str):
        if not given.startswith("py:"):
            return _named(given)
        given = resolve(given)
    bases = given.__mro__ if isinstance(given, type) else ()
    modules = {base.__module__.partition(".")[0] for base in bases}
    for library in LIBRARIES:
        if library.module in modules:
            return library.adapt(given)
    return given


def plain_name(name: str) -> str:
    """The form in which names are compared, so that `rsl-rl` and `RSL_RL` are one."""
    return name.lower().replace("-", "").replace("_", "")


def _named(name: str) -> Any:
    prefix, colon, algorithm = name.partition(":")
    for library in LIBRARIES:
        if colon and plain_name(prefix) == plain_name(library.prefix):
            return library.adapt(algorithm)
    prefixes = ", ".join(library.prefix for library in LIBRARIES)
    raise InputError(
        f"`{name}` is not a trainer's name: use LIBRARY:ALGORITHM (such as sb3:ppo), "
        f"LIBRARY:module:Subclass or py:module:function. The libraries are {prefixes}"
    )
