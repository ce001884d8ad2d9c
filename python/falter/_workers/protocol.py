"""What passes between a pool and its workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

# What came of one task. For an episode, `crates/python/src/reply.rs` lists the keys.
Reply = dict[str, Any]
Method = Literal["probe", "play", "play_group", "check", "screen", "train"]


class Handler(Protocol):
    """Does a job's tasks, inside one worker."""

    def bind(self, binding: bytes) -> None:
        """Takes what Rust has worked out of how an agent file connects to the environment."""

    def handle(self, method: Method, task: Any) -> Reply: ...

    def close(self) -> None: ...


@dataclass
class Job:
    """All that a worker needs in order to start. It is pickled to get there."""

    # Makes the handler. Its argument says whether the user's objects are the worker's own copies.
    start: Callable[[bool], Handler]
    # The task that goes with the first request, `probe`.
    probe_task: Any
    # What to say when a task runs out of time, with a place for the seconds.
    timeout_message: str
    # Whether an environment that pickles only its constructor's arguments keeps its attributes.
    carries_attributes: bool = True


@dataclass(frozen=True)
class TimeLimit:
    """How long a task may give no sign of life, and what to say then."""

    seconds: float
    message: str


class Worker(Protocol):
    """A handler as its pool sees it, wherever it runs."""

    def call(self, method: Method, tasks: Sequence[Any], binding: bytes) -> list[Reply]:
        """One reply for each task."""

    def close(self) -> None:
        """Stops it. Another thread may call this in the middle of a `call`."""
