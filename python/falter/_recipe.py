"""All that a worker needs to make the environment and the agent."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from falter.episode import Episode

# A rollout on its way to Rust. `crates/python/src/wire.rs` lists the keys.
Reply = dict[str, Any]
Method = Literal["probe", "play", "check", "screen"]


class Task(TypedDict):
    scenario: dict[str, Any]
    slots: list[float]  # the scenario as a native environment takes it
    reset_seed: int
    seed: int  # the agent's
    fresh: bool  # make the environment anew


@dataclass
class Recipe:
    env: Any  # a name, a factory or an instance
    is_native: bool
    constructor: dict[str, Any]
    routes: dict[str, str]  # each field's `via`
    apply: Callable[[Any, dict[str, Any]], None] | str | None
    max_steps: int | None
    sample: Task  # a valid scenario to make the first instance with

    agent: Any  # a name, an object, or an ONNX file's path and content
    agent_form: Literal["native", "graph", "python"]
    stochastic: bool

    user_judges: bool
    failure: Callable[[Episode], bool] | None
    margin: Callable[[Episode], float] | None
    kind: Callable[[Episode], Any] | None
