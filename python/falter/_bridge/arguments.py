"""Turns a function's arguments into the settings and the host that the Rust side takes."""

import contextlib
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from falter._bridge.host import Host
from falter._support.conversion import name_of, plain_entries, to_plain
from falter.disturbances import Disturbance
from falter.errors import InputError

# The arguments that say what is tested, and that may be objects which no file can keep.
_TEST_PARTS = (
    "env",
    "agent",
    "failure",
    "margin",
    "kind",
    "apply",
    "constraints",
    "constructor",
    "robot",
    "disturb",
)


@dataclass
class Call:
    """A call as Rust takes it."""

    settings: dict[str, Any]
    config: Path | None
    host: Host


@contextlib.contextmanager
def prepared(arguments: Mapping[str, Any]) -> Iterator[Call]:
    """The call that these arguments stand for. Files that it needs last as long as the block."""
    with tempfile.TemporaryDirectory(prefix="falter-") as folder:
        scratch = Path(folder)
        settings = {name: value for name, value in arguments.items() if value is not None}
        config = settings.pop("config", None)
        _replace_models(settings, scratch)
        _write_rows(settings, scratch)
        _write_observations(settings, scratch)
        host = Host(
            _take_objects(settings),
            _take_constraints(settings),
            _take_methods(settings),
            {name: settings.get(name) for name in ("agent", "against")},
            scratch,
        )
        host.starts_from_stored_test = "source" in settings
        yield Call(to_plain(settings, "the arguments"), Path(config) if config else None, host)


def objects_of_test(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The parts of the test that were not given as names or files."""
    given = {name: arguments.get(name) for name in _TEST_PARTS}
    return {
        name: part for name, part in given.items() if not isinstance(part, str | os.PathLike | None)
    }


def _replace_models(settings: dict[str, Any], scratch: Path) -> None:
    """Turns each Stable-Baselines3 model into files, or into a copy that workers can take."""
    if "stable_baselines3" not in sys.modules:
        return
    from falter._bridge.models import replace_model

    if "agent" in settings:
        replace_model(settings, "agent", "vecnormalize", scratch)
    if "against" in settings:
        replace_model(settings, "against", "against_vecnormalize", scratch / "against")


def _write_rows(settings: dict[str, Any], scratch: Path) -> None:
    """Turns lists and data frames into files, so that one reader checks all input."""
    for name in ("scenarios", "history"):
        rows = settings.get(name)
        if rows is None or isinstance(rows, str | os.PathLike):
            continue
        path = settings[name] = scratch / name
        if hasattr(rows, "to_csv"):
            rows.to_csv(path, index=False)
            continue
        tables = (
            row if isinstance(row, Mapping) else getattr(row, "__dict__", row) for row in rows
        )
        path.write_text("".join(json.dumps(to_plain(table, name)) + "\n" for table in tables))


def _write_observations(settings: dict[str, Any], scratch: Path) -> None:
    observations = settings.get("observations")
    if not isinstance(observations, str | os.PathLike | None):
        path = settings["observations"] = scratch / "observations.json"
        path.write_text(json.dumps(to_plain(observations, "observations")))


def _take_objects(settings: dict[str, Any]) -> dict[str, Any]:
    """Takes the test's objects out of the settings, and leaves labels where Rust needs a name."""
    objects: dict[str, Any] = {}
    for name in ("env", "agent", "against"):
        if name in settings and not isinstance(settings[name], str | os.PathLike):
            objects[name] = settings[name]
            label = f"object:{name_of(objects[name])}"
            # Two agents of one class must not share a label.
            is_taken = name == "against" and label == settings.get("agent")
            settings[name] = f"{label}'" if is_taken else label
    for name in ("failure", "margin", "kind", "apply"):
        if callable(settings.get(name)):
            objects[name] = settings.pop(name)
    # As formulas, these two are entries of the failure rule's table.
    for name in ("margin", "kind"):
        if name in settings:
            settings["failure"] = {**settings.get("failure", {}), name: settings.pop(name)}
    if own := _take_disturbances(settings):
        objects["disturb"] = own
    if functions := _take_terms(settings):
        objects["robot"] = functions
    if "constructor" in settings:
        given = dict(settings["constructor"])
        settings["constructor"] = plain_entries(given)
        if repr(settings["constructor"]) != repr(given):
            objects["constructor"] = given
    return objects


def _take_disturbances(settings: dict[str, Any]) -> dict[str, Disturbance]:
    """Takes the user's own disturbances out, and leaves the declaration of each one's field."""
    entries = settings.get("disturb")
    if not isinstance(entries, Mapping):
        return {}
    own = {name: entry for name, entry in entries.items() if isinstance(entry, Disturbance)}
    settings["disturb"] = dict(entries)
    for name, disturbance in own.items():
        if disturbance.field is None:
            raise InputError(
                f"the disturbance `{name}` needs a field, as in "
                f"{name_of(disturbance)}(falter.Real(0, 1))"
            )
        label = f"object:{name_of(disturbance)}"
        settings["disturb"][name] = {**disturbance.field.declaration, "use": label}
    return own


def _take_terms(settings: dict[str, Any]) -> dict[str, Any]:
    """Replaces each function among a robot's terms by a label, and returns them by it."""
    functions: dict[str, Any] = {}

    def labelled(term: Any) -> Any:
        given = term.get("term") if isinstance(term, Mapping) else term
        if not callable(given):
            return term
        label = f"py:object:{name_of(given)}:{len(functions) + 1}"
        functions[label] = given
        return {**term, "term": label} if isinstance(term, Mapping) else label

    robot = settings.get("robot")
    if isinstance(robot, Mapping) and isinstance(robot.get("observation"), list | tuple):
        settings["robot"] = {**robot, "observation": [*map(labelled, robot["observation"])]}
    return functions


def _take_constraints(settings: dict[str, Any]) -> list[Any]:
    """Takes the functions out of the constraints, and leaves the formulas."""
    constraints = settings.pop("constraints", [])
    if isinstance(constraints, str) or callable(constraints):
        constraints = [constraints]
    if formulas := [constraint for constraint in constraints if not callable(constraint)]:
        settings["constraints"] = formulas
    return [constraint for constraint in constraints if callable(constraint)]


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
