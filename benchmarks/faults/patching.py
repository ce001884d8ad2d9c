"""Makes a subclass of a Stable-Baselines3 algorithm with a change in its installed source."""

import copy
import inspect
import re
import sys
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import falter
import gymnasium
import sb3_contrib
import stable_baselines3
from falter.sb3 import Trainer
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
        library = stable_baselines3 if hasattr(stable_baselines3, self.algorithm) else sb3_contrib
        base = getattr(library, self.algorithm)
        fixed = dict(self.arguments)
        if on_buffer := [edit for edit in self.edits if edit.method.startswith("buffer.")]:
            is_rollout = self.algorithm in ("A2C", "PPO")
            argument = "rollout_buffer_class" if is_rollout else "replay_buffer_class"
            fixed[argument] = edited(RolloutBuffer if is_rollout else ReplayBuffer, on_buffer)

        class Changed(edited(base, [edit for edit in self.edits if edit not in on_buffer])):
            def __init__(self, *positional: Any, **named: Any) -> None:
                super().__init__(*positional, **(named | copy.deepcopy(fixed)))

        Changed.__name__ = self.key
        return Changed


@dataclass(frozen=True)
class Written:
    """A program that is no edit of Stable-Baselines3. `build` gives what `check_trainer` takes."""

    algorithm: str
    name: str
    build: Callable[[], Any]

    key = Program.key


def with_real_actions(program: Program) -> Written:
    """The same program, declining discrete actions as a robot's trainer does."""

    def build() -> Callable[[falter.Task], Any]:
        trainer = Trainer(program.build())

        @falter.declare(**trainer.declared)
        def train(task: falter.Task) -> Any:
            if isinstance(task.make_env().action_space, gymnasium.spaces.Discrete):
                raise NotImplementedError
            return trainer(task)

        return train

    return Written(f"real {program.algorithm}", program.name, build)


def each(algorithms: str, name: str, *edits: Edit, **arguments: Any) -> list[Program]:
    return [Program(algorithm, name, edits, arguments) for algorithm in algorithms.split()]


def edited(base: type, edits: list[Edit]) -> type:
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
