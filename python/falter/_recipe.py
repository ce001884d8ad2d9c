"""All that a worker needs to start: an environment and an agent, or a trainer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol, TypedDict

from falter.episode import Episode

# A rollout on its way to Rust. `crates/python/src/wire.rs` lists the keys.
Reply = dict[str, Any]
Method = Literal["probe", "play", "check", "screen", "train"]


class Task(TypedDict):
    scenario: dict[str, Any]
    slots: list[float]  # the scenario as a native environment takes it
    reset_seed: int
    seed: int  # the agent's
    fresh: bool  # make the environment anew


class Performer(Protocol):
    """What a recipe starts in a worker."""

    def fit(self, fitting: bytes) -> None: ...
    def perform(self, method: Method, task: Any) -> Reply: ...
    def close(self) -> None: ...


@dataclass
class TrainerRecipe:
    overdue: ClassVar[str] = "it took no step for {:g} s (--timeout)"
    sample: ClassVar[None] = None

    trainer: Any  # a name, a function or a Stable-Baselines3 class

    def start(self, may_remake: bool) -> Performer:
        from falter._coach import Coach

        return Coach(self.trainer)


@dataclass
class Recipe:
    overdue: ClassVar[str] = "it took over {:g} s (--episode-timeout)"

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

    def start(self, may_remake: bool) -> Performer:
        from falter._player import Player

        return Player(self, may_remake)


@dataclass(frozen=True)
class Patience:
    """How long a task may give no sign of life, and what to say then."""

    seconds: float
    complaint: str
