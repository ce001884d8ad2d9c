"""Prints the released package's names, signatures and accepted keywords, as a JSON list.

It runs in a process of its own, so that the release is the only `falter` that it can import.
"""

import contextlib
import dataclasses
import importlib
import inspect
import json
import sys
import typing
from typing import Any

import flags
import tomllib
from release import PINS, workspace

# Each function's command, and the arguments that it takes in place of the command's positional one.
FUNCTIONS = {
    "hunt": ("hunt", {}),
    "run": ("run", {}),
    "measure_coverage": ("coverage", {}),
    "risk": ("risk", {}),
    "compare": ("compare", {}),
    "mark_avoidable": ("compare hunt", {"run": "hunt"}),
    "shrink": ("shrink hunt", {"run": "hunt"}),
    "explain": ("explain hunt", {"run": "hunt"}),
    "save_suite": ("suite hunt", {"run": "hunt"}),
    "replay": ("replay hunt", {"suite": "hunt"}),
    "resume": ("resume hunt", {"folder": "hunt"}),
    "fit_surrogate": ("surrogate fit", {}),
    "tune_surrogate": ("surrogate tune", {}),
    "study": ("study", {}),
}
MODULES = [
    "falter",
    "falter.api",
    "falter.checking",
    "falter.coverage",
    "falter.episode",
    "falter.errors",
    "falter.fields",
    "falter.findings",
    "falter.recording",
    "falter.research",
    "falter.result",
    "falter.sb3",
    "falter.stats",
    "falter.strategies",
    "falter.tasks",
    "falter.triage",
]
# These were exported under no `__all__` and used only inside the package.
INTERNAL = {"request", "as_array"}
PARTS_OF_A_TEST = {"margin": "80 - steps", "kind": ["outcome"]}


def parameters(function: Any) -> list[dict[str, Any]]:
    """Keywords that a TypedDict declares for `**options` count as keyword-only parameters."""
    listed = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name.startswith("_") or parameter.name == "self":
            continue
        if parameter.kind is parameter.VAR_KEYWORD:
            declared = typing.get_args(parameter.annotation)
            names = getattr(declared[0], "__annotations__", []) if declared else []
            listed += [{"name": name, "positional": False} for name in names]
        else:
            is_positional = parameter.kind is not parameter.KEYWORD_ONLY
            listed.append({"name": parameter.name, "positional": is_positional})
            if parameter.default is parameter.empty:
                listed[-1]["required"] = True
    return listed


def describe(module_name: str) -> list[dict[str, Any]]:
    module = importlib.import_module(module_name)
    own = [n for n, one in vars(module).items() if getattr(one, "__module__", "") == module_name]
    top_level = importlib.import_module("falter").__all__
    pins = []
    for name in getattr(module, "__all__", own):
        if name in INTERNAL or (name.startswith("_") and name != "__version__"):
            continue
        value = getattr(module, name)
        pin: dict[str, Any] = {"module": module_name, "name": name}
        pins.append(pin)
        if module_name != "falter" and name in top_level and value is getattr(falter, name):
            continue
        if inspect.isfunction(value):
            pin["parameters"] = parameters(value)
        elif inspect.isclass(value) and not typing.is_typeddict(value):
            members = {key: one for key, one in vars(value).items() if not key.startswith("_")}
            fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else []
            names = {*members, *(field.name for field in fields if field.name[0] != "_")}
            pin["members"] = sorted(names)
            pin["methods"] = {
                key: parameters(one) for key, one in members.items() if inspect.isfunction(one)
            }
            pin["bases"] = [base.__name__ for base in value.__mro__[1:-1]]
            # The user never makes these.
            if "__init__" in vars(value) and name not in ("Search", "Findings", "Task", "TaskEnv"):
                pin["parameters"] = parameters(value.__init__)
    return pins


def calls(function: str) -> dict[str, Any]:
    """Calls that between them pass every keyword that works, and the keywords that need more."""
    command, source = FUNCTIONS[function]
    lines = (PINS / "flags.jsonl").read_text().splitlines()
    pinned = next(pin for pin in map(json.loads, lines) if pin["command"] == command)
    stated = {}
    for word in " ".join(pinned["runs"] + pinned["parses"]).split():
        name, has_value, value = word.removeprefix("--").partition("=")
        is_number = value.replace(".", "").isdigit()
        stated[name] = tomllib.loads(f"x = {value}")["x"] if is_number else value or not has_value
    keywords = {**flags.as_keys(stated), **flags.TABLES, **PARTS_OF_A_TEST}
    for name in ("json", "study", "seeds"):
        keywords.pop(name, None)
    needs_more = [name for name in ("ray", "apply") if keywords.pop(name, None)]

    def call(arguments: dict[str, Any]) -> Any:
        with workspace() as folder, contextlib.chdir(folder):
            (folder / "empty.toml").touch()
            return getattr(falter, function)(**arguments)

    def works(arguments: dict[str, Any]) -> bool:
        try:
            call(arguments)
        except falter.InputError:
            return False
        return True

    least = {**source, **flags.as_keys(flags.COMMANDS[command])}
    groups, unusable = flags.pack(least, keywords, works)
    result = call(least)
    return {
        "function": function,
        "calls": groups,
        "keywords": [*needs_more, *unusable],
        "returns": type(result).__name__,
        "attributes": [name for name in vars(result) if not name.startswith("_")],
        "keys": list(getattr(result, "summary", result)),
    }


sys.path.insert(0, sys.argv[1])
falter = importlib.import_module("falter")
names = [pin for module in MODULES for pin in describe(module)]
print(json.dumps(names + [calls(function) for function in FUNCTIONS]))
