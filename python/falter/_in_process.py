"""Works in the caller's process, for a debugger or a simulator that runs only once."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

from falter import _pulse
from falter._recipe import Method, Patience, Recipe, Reply, TrainerRecipe
from falter._seeding import borrowed_globals


class InProcess:
    """There is no time limit unless one is given, since a debugger would trip it."""

    def __init__(self, recipe: Recipe | TrainerRecipe, patience: Patience | None) -> None:
        self._patience, self._fitting = patience, b""
        with borrowed_globals():
            self._performer = recipe.start(may_remake=False)

    def call(self, method: Method, tasks: Sequence[Any], fitting: bytes) -> list[Reply]:
        if fitting != self._fitting:
            self._performer.fit(fitting)
            self._fitting = fitting
        replies = []
        with borrowed_globals():
            for task in tasks:
                with _time_limit(self._patience):
                    replies.append(self._performer.perform(method, task))
        return replies

    def close(self) -> None:
        self._performer.close()


@contextlib.contextmanager
def _time_limit(patience: Patience | None) -> Iterator[None]:
    has_alarms = (
        hasattr(signal, "SIGALRM") and threading.current_thread() is threading.main_thread()
    )
    if patience is None or not has_alarms:
        yield
        return

    def give_up(*_: object) -> None:
        left = _pulse.latest + patience.seconds - time.monotonic()
        if left <= 0:
            raise TimeoutError(patience.complaint)
        signal.setitimer(signal.ITIMER_REAL, left)

    previous = signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, patience.seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
