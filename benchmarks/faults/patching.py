"""Makes a subclass of a Stable-Baselines3 algorithm with a change in its installed source."""

import copy
import inspect
import re
import sys
import textwrap
from dataclasses import dataclass, field
from typing import Any

import stable_baselines3
from stable_baselines3.common.buffers import ReplayBuffer, RolloutBuffer


@dataclass(frozen=True)
class Edit:
    """Replaces the one match of `pattern` in a method, or in the buffer's `buffer.method`."""

    method: str
    pattern: str
    replacement: str


@dataclass(frozen=True)
class Program:
    algorithm: str
    name: str
    edits: tuple[Edit, ...] = ()
    arguments: dict[str, Any] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return f"{self.algorithm}_{self.name}".lower().replace(" ", "_")

    def build(self) -> type:
        base = getattr(stable_baselines3, self.algorithm)
        fixed = dict(self.arguments)
        if on_buffer := [edit for edit in self.edits if edit.method.startswith("buffer.")]:
            is_rollout = self.algorithm in ("A2C", "PPO")
            argument = "rollout_buffer_class" if is_rollout else "replay_buffer_class"
            fixed[argument] = _edited(RolloutBuffer if is_rollout else ReplayBuffer, on_buffer)

        class Changed(_edited(base, [edit for edit in self.edits if edit not in on_buffer])):
            def __init__(self, *positional: Any, **named: Any) -> None:
                super().__init__(*positional, **(named | copy.deepcopy(fixed)))

        Changed.__name__ = self.key
        return Changed


def each(algorithms: str, name: str, *edits: Edit, **arguments: Any) -> list[Program]:
    return [Program(algorithm, name, edits, arguments) for algorithm in algorithms.split()]


def _edited(base: type, edits: list[Edit]) -> type:
    methods: dict[str, Any] = {}
    for method in {edit.method for edit in edits}:
        original = getattr(base, method.removeprefix("buffer."))
        source = textwrap.dedent(inspect.getsource(original))
        for edit in (edit for edit in edits if edit.method == method):
            source, count = re.subn(edit.pattern, edit.replacement, source)
            if count != 1:
                raise LookupError(f"{edit.pattern} matches {base.__name__}.{method} {count} times")
        exec(source, vars(sys.modules[original.__module__]).copy(), methods)
    return type(base.__name__, (base,), methods)
