"""Turns a function's arguments into the settings and the host that the Rust side takes."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from falter import _sb3
from falter._host import Host
from falter._plain import name_of, plain_entries, to_json


def prepare(arguments: dict[str, Any], scratch: Path) -> tuple[str, Path | None, Host]:
    """The settings as JSON, the config file and the host. Files that they need go to `scratch`."""
    settings = {name: value for name, value in arguments.items() if value is not None}
    config = settings.pop("config", None)
    _sb3.replace_model(settings, scratch, "agent", "vecnormalize")
    _sb3.replace_model(settings, scratch / "against", "against", "against_vecnormalize")
    _write_rows(settings, scratch)
    host = _take_objects(settings)
    return to_json(settings, "the arguments"), config and Path(config), host


def objects_of_test(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that say what is tested, and that a run's folder may not be able to keep."""
    names = ("env", "agent", "failure", "margin", "kind", "apply", "constraints", "constructor")
    given = {name: arguments.get(name) for name in names}
    return {
        name: one for name, one in given.items() if not isinstance(one, str | os.PathLike | None)
    }


def _write_rows(settings: dict[str, Any], scratch: Path) -> None:
    """Turns lists and data frames into files, so that one reader checks all input."""
    for name in ("scenarios", "history"):
        rows = settings.get(name)
        if rows is None or isinstance(rows, str | os.PathLike):
            continue
        settings[name] = scratch / name
        if hasattr(rows, "to_csv"):
            rows.to_csv(settings[name], index=False)
        else:
            plain = (
                row if isinstance(row, Mapping) else getattr(row, "__dict__", row) for row in rows
            )
            settings[name].write_text("".join(to_json(row, name) + "\n" for row in plain))


def _take_objects(settings: dict[str, Any]) -> Host:
    """Moves what JSON cannot hold from the settings to a host, and leaves labels."""
    objects: dict[str, Any] = {}
    for name in ("env", "agent", "against"):
        if name in settings and not isinstance(settings[name], str | os.PathLike):
            given = objects[name] = settings[name]
            label = f"object:{name_of(given)}"
            settings[name] = label + "'" * (name == "against" and label == settings.get("agent"))
    for name in ("failure", "margin", "kind", "apply"):
        if callable(settings.get(name)):
            objects[name] = settings.pop(name)
    for name in ("margin", "kind"):
        if name in settings:
            settings["failure"] = {**settings.get("failure", {}), name: settings.pop(name)}
    if "constructor" in settings:
        given = dict(settings["constructor"])
        settings["constructor"] = plain_entries(given)
        if repr(settings["constructor"]) != repr(given):
            objects["constructor"] = given
    constraints = settings.pop("constraints", [])
    if isinstance(constraints, str) or callable(constraints):
        constraints = [constraints]
    settings["constraints"] = [formula for formula in constraints if not callable(formula)]
    functions = [function for function in constraints if callable(function)]
    return Host(objects, functions, _take_methods(settings), settings.get("against"))


def _take_methods(settings: dict[str, Any]) -> dict[str, Any]:
    """Replaces each strategy and surrogate that is an object by a label, and returns them by it."""
    methods: dict[str, Any] = {}

    def labelled(given: Any) -> Any:
        if isinstance(given, str | os.PathLike):
            return given
        label = f"object:{name_of(given)}"
        while label in methods:
            label += "'"
        methods[label] = given
        return label

    for name in ("strategy", "surrogate", "strategies", "surrogates"):
        if (given := settings.get(name)) is not None:
            is_list = isinstance(given, list | tuple)
            settings[name] = [labelled(one) for one in given] if is_list else labelled(given)
    return methods
