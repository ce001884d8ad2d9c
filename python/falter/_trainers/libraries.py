"""The libraries that have an adapter, and the trainer that a name or a class stands for."""

import ast
import importlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from falter._support.importing import import_extra, resolve
from falter.errors import InputError


@dataclass(frozen=True)
class Library:
    prefix: str  # what `--trainer` calls it
    module: str
    package: str  # what pip calls it
    adapter: str  # the package beside this file whose `trainer` module adapts it

    def adapt(self, algorithm: Any, **settings: Any) -> Any:
        import_extra(self.module, self.package)
        adapter = importlib.import_module(f"falter._trainers.{self.adapter}.trainer")
        return adapter.Trainer(algorithm, **settings)


LIBRARIES = (
    Library("sb3", "stable_baselines3", "stable-baselines3", adapter="sb3"),
    Library("sb3_contrib", "sb3_contrib", "sb3-contrib", adapter="sb3"),
    Library("rsl_rl", "rsl_rl", "rsl-rl-lib", adapter="rsl_rl"),
    Library("skrl", "skrl", "skrl", adapter="skrl"),
    Library("tianshou", "tianshou", "tianshou", adapter="tianshou"),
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


def require(module: str, package: str, since: str, mark: str) -> None:
    """Refuses a library that is missing, or from before the version whose interface is adapted.

    `mark` is a file that came with that version. A fork's own version number would not tell.
    """
    import_extra("torch")
    folder = Path(import_extra(module, package).__path__[0])
    if not (folder / mark).exists():
        raise InputError(
            f"the {module} in {folder.parent} is from before {since}, and has another interface; "
            f"run `pip install -U {package}`, or write a train(task) function for it and name "
            "that as py:module:function"
        )


def _named(name: str) -> Any:
    # A comma within a setting's value is followed by no other setting's name.
    head, *pairs = re.split(r",\s*(?=\w+=)", name)
    prefix, colon, algorithm = head.partition(":")
    if "," in algorithm:
        raise InputError(f"`{name}`: write each setting as ,NAME=VALUE, such as skrl:ppo,envs=1")
    for library in LIBRARIES:
        if colon and plain_name(prefix) == plain_name(library.prefix):
            return library.adapt(algorithm, **dict(map(_setting, pairs)))
    prefixes = ", ".join(library.prefix for library in LIBRARIES)
    raise InputError(
        f"`{name}` is not a trainer's name: use LIBRARY:ALGORITHM (such as sb3:ppo), "
        f"LIBRARY:module:Subclass or py:module:function. The libraries are {prefixes}"
    )


def _setting(pair: str) -> tuple[str, Any]:
    """The value of NAME=VALUE is a Python literal, a py:module:name, or else plain text."""
    name, _, text = pair.partition("=")
    if text.startswith("py:"):
        return name, resolve(text)
    try:
        # As text, `false` would count as true.
        return name, ast.literal_eval(text.title() if text in ("true", "false", "none") else text)
    except (ValueError, SyntaxError):
        return name, text
