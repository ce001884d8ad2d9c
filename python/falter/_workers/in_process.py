"""Works in the caller's process, for a debugger or a simulator that runs only once."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

from falter._support.seeding import borrowed_globals
from falter._workers import heartbeat
from falter._workers.protocol import Job, Method, Reply, TimeLimit


class InProcessWorker:
    """There is no time limit unless one is given, since a debugger would trip it."""

    def __init__(self, job: Job, limit: TimeLimit | None) -> None:
        self._limit = limit
        self._binding = b""
        with borrowed_globals():
            self._handler = job.start(False)

    def call(self, method: Method, tasks: Sequence[Any], binding: bytes) -> list[Reply]:
        if binding != self._binding:
            self._handler.bind(binding)
            self._binding = binding
        replies = []
        with borrowed_globals():
            for task in tasks:
                with _within(self._limit):
                    replies.append(self._handler.handle(method, task))
        return replies

    def close(self) -> None:
        self._handler.close()


@contextlib.contextmanager
def _within(limit: TimeLimit | None) -> Iterator[None]:
    """Raises `TimeoutError` in the block once it has given no sign of life for too long."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if limit is None or not is_main_thread or not hasattr(signal, "SIGALRM"):
        yield
        return

    def on_alarm(*_: object) -> None:
        left = heartbeat.latest + limit.seconds - time.monotonic()
        # A task of many episodes goes on after one of them has been stopped.
        signal.setitimer(signal.ITIMER_REAL, left if left > 0 else limit.seconds)
        if left <= 0:
            raise TimeoutError(limit.message)

    previous = signal.signal(signal.SIGALRM, on_alarm)
    callers_alarm = signal.setitimer(signal.ITIMER_REAL, limit.seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
        signal.setitimer(signal.ITIMER_REAL, *callers_alarm)
