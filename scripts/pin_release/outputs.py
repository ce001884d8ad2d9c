"""Records the exit status of typical commands, and the keys and types of what `--json` prints."""

import json
from typing import Any

from release import SUBJECT, Release, workspace

FIT = "--env parking --history history.jsonl --epochs 1"
LINES = [
    "demo --budget 30",
    f"run {SUBJECT} --random 30",
    f"run {SUBJECT} --scenarios history.jsonl --repeats 2 --fail-on-failure",
    f"hunt {SUBJECT} --budget 20 --history history.jsonl",
    f"hunt {SUBJECT} --budget 20 --history history.jsonl --fail-on-failure",
    f"risk {SUBJECT} --budget 60 --plain --max-risk 0.9",
    f"risk {SUBJECT} --budget 60 --max-risk 0.001",
    f"compare {SUBJECT} --against builtin:demo --budget 60 --fail-if-worse",
    "compare hunt --against builtin:demo",
    f"coverage {SUBJECT} --random 40 --criteria all --reference 10",
    "explain hunt --budget 1500",
    "shrink hunt --budget 100",
    "suite hunt --out new.toml --no-shrink",
    "replay suite.toml",
    "replay hunt",
    f"surrogate fit {FIT}",
    f"surrogate tune {FIT} --surrogate trees --fits 2",
    f"study {SUBJECT} --budget 20 --runs 2 --history history.jsonl",
    "study coverage --runs 1 --budget 2",
    "resume hunt-interrupted",
    "report hunt",
    "export hunt",
    "export hunt --failures",
    "export hunt --by-scenario",
    "inspect agent.onnx --observations observations.json",
    "init --env parking",
    f"hunt {SUBJECT} --budget 0",
    f"hunt {SUBJECT} --budget 5 --out hunt",
    "hunt --env nowhere --agent agent.onnx --budget 5",
    "hunt --env parking --agent absent.zip --budget 5",
    "run --env cartpole --agent agent.onnx --random 5",
    "resume absent",
    "export absent",
]


def shape(value: Any) -> Any:
    """An object's keys, what all of a list's entries share, or a type's name. None is any type."""
    if isinstance(value, dict):
        return {key: shape(entry) for key, entry in value.items()}
    if isinstance(value, list):
        shapes = [shape(entry) for entry in value]
        while len(shapes) > 1:
            shapes.append(shared(shapes.pop(), shapes.pop()))
        return shapes
    return {bool: "bool", str: "text", int: "number", float: "number"}.get(type(value))


def shared(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: shared(first[key], second[key]) for key in first if key in second}
    if isinstance(first, list) and isinstance(second, list):
        return [shared(first[0], second[0])] if first and second else first or second
    return first if first == second else None


def pin(release: Release) -> list[dict[str, Any]]:
    pins = []
    for line in LINES:
        with workspace() as folder:
            done = release.run(f"{line} --json", folder)
        printed = shape(json.loads(done.stdout))
        pins.append({"line": line, "status": done.returncode, "json": printed})
    return pins
