"""Finds the modules and functions that users name."""

import difflib
import importlib
from typing import Any

from falter.errors import InputError


def import_extra(name: str, package: str | None = None) -> Any:
    """`package` is what pip calls it, where that is not the module's name."""
    package = package or name
    try:
        return importlib.import_module(name)
    except ImportError as cause:
        raise InputError(f"this needs {package} ({cause}); run `pip install {package}`") from None


def import_module(module: str, name: str) -> Any:
    """Imports `module`, which `name` mentions. What the module itself raises passes through."""
    if not module or module.startswith(".") or module.endswith(".py") or "/" in module:
        raise InputError(f"{name}: name a module as `import` would, with no folder and no .py")
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as cause:
        if not f"{module}.".startswith(f"{cause.name}."):
            raise
        where = "in the current folder or on PYTHONPATH"
        raise InputError(f"{name}: there is no module `{module}` {where}") from None


def resolve(name: str) -> Any:
    """The function that `py:module:function` names."""
    parts = name.split(":")
    if len(parts) != 3 or parts[0] != "py":
        raise InputError(f"`{name}` does not have the form py:module:function")
    found = import_module(parts[1], name)
    for attribute in parts[2].split("."):
        if not hasattr(found, attribute):
            near = difflib.get_close_matches(attribute, dir(found), n=1)
            hint = f"; did you mean `{near[0]}`?" if near else ""
            raise InputError(f"{name}: `{parts[1]}` has no `{attribute}`{hint}")
        found = getattr(found, attribute)
    if not callable(found):
        raise InputError(f"{name}: this is not a function or a class")
    return found
