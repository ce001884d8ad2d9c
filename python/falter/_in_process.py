"""Plays episodes in the caller's process, for a debugger or a simulator that runs only once."""

import contextlib
import random
import signal
import sys
import threading
from collections.abc import Iterator, Sequence

import numpy as np

from falter._player import Player
from falter._recipe import Method, Recipe, Reply, Task


class InProcess:
    """There is no time limit unless one is given, since a debugger would trip it."""

    def __init__(self, recipe: Recipe, timeout: float | None) -> None:
        self._timeout, self._fitting = timeout, b""
        with _borrowed_globals():
            self._player = Player(recipe, may_remake=False)

    def call(self, method: Method, tasks: Sequence[Task], fitting: bytes) -> list[Reply]:
        if fitting != self._fitting:
            self._player.fit(fitting)
            self._fitting = fitting
        replies = []
        with _borrowed_globals():
            for task in tasks:
                with _time_limit(self._timeout):
                    replies.append(self._player.perform(method, task))
        return replies

    def close(self) -> None:
        self._player.close()


@contextlib.contextmanager
def _borrowed_globals() -> Iterator[None]:
    """Episodes seed the global generators. This gives the caller's states back."""
    with contextlib.ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield


@contextlib.contextmanager
def _time_limit(seconds: float | None) -> Iterator[None]:
    has_alarms = (
        hasattr(signal, "SIGALRM") and threading.current_thread() is threading.main_thread()
    )
    if seconds is None or not has_alarms:
        yield
        return

    def give_up(*_: object) -> None:
        raise TimeoutError(f"it took over {seconds:g} s (--episode-timeout)")

    previous = signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
