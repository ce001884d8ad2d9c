"""Spreads tasks over workers. Which worker gets a task changes nothing in its reply."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from falter._process import Process, pack
from falter._recipe import Method, Patience, Recipe, Reply, TrainerRecipe

DEFAULT_TIMEOUT = 60.0  # seconds


class Worker(Protocol):
    def call(self, method: Method, tasks: Sequence[Any], fitting: bytes) -> list[Reply]:
        """One reply for each task. `fitting` says how an agent file fits the environment."""

    def close(self) -> None:
        """Stops it, also from another thread in the middle of a call."""


class Crew:
    def __init__(
        self,
        recipe: Recipe | TrainerRecipe,
        count: int | None,
        ray: str | None,
        timeout: float | None,
    ) -> None:
        self.fitting = b""
        self._sample = recipe.sample
        self._warnings: list[dict[str, str]] = []
        self._workers: Sequence[Worker]
        seconds = timeout or DEFAULT_TIMEOUT
        patience = Patience(seconds, recipe.overdue.format(seconds))
        if ray is not None:
            from falter._ray import hire

            self._workers = hire(ray, count, pack(recipe), patience, self._warnings)
        elif count == 0:
            from falter._in_process import InProcess

            self._workers = [InProcess(recipe, patience if timeout else None)]
        else:
            packed, count = pack(recipe), count or _cores()
            self._workers = [Process(packed, patience) for _ in range(count)]
        self._threads = ThreadPoolExecutor(len(self._workers), "falter")

    def probe(self) -> str:
        """What the recipe has made, as JSON."""
        (facts,) = self._workers[0].call("probe", [self._sample], b"")
        return json.dumps({**facts, "workers": len(self._workers), "warnings": self._warnings})

    def perform(self, method: Method, tasks_json: str) -> list[Reply]:
        tasks = json.loads(tasks_json)
        if method == "check" or len(self._workers) == 1:
            return self._workers[0].call(method, tasks, self.fitting)
        # Shares shrink towards the end, so that the workers finish together.
        shares: SimpleQueue[slice] = SimpleQueue()
        start = 0
        while start < len(tasks):
            size = max(1, (len(tasks) - start) // (3 * len(self._workers)))
            shares.put(slice(start, start + size))
            start += size
        replies: list[Reply] = [{}] * len(tasks)

        def work(worker: Worker) -> None:
            while True:
                try:
                    share = shares.get_nowait()
                except Empty:
                    return
                replies[share] = worker.call(method, tasks[share], self.fitting)

        running = {self._threads.submit(work, worker) for worker in self._workers}
        while running:
            # Waking now and then lets Ctrl-C through on every platform.
            done, running = wait(running, timeout=0.2)
            for future in done:
                future.result()
        return replies

    def close(self) -> None:
        with ThreadPoolExecutor(len(self._workers)) as closers:
            list(closers.map(lambda worker: worker.close(), self._workers[1:]))
        self._workers[0].close()
        self._threads.shutdown(wait=False, cancel_futures=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
