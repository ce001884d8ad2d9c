"""Spreads tasks over workers. Which worker gets a task changes nothing in its reply."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from queue import Empty, SimpleQueue
from typing import Any

from falter._workers.packing import pack
from falter._workers.process import ProcessWorker
from falter._workers.protocol import Job, Method, Reply, TimeLimit, Worker

DEFAULT_TIMEOUT = 60.0  # seconds
# A wait ends this often, in seconds, so that Ctrl-C gets through on every platform.
WAKE_INTERVAL = 0.2


class WorkerPool:
    """`count` workers, or one for each core. A count of 0 works in this process."""

    def __init__(self, job: Job, count: int | None, ray: str | None, timeout: float | None) -> None:
        # How an agent file connects to the environment. Rust sets it after the probe.
        self.binding = b""
        self._probe_task = job.probe_task
        self._warnings: list[dict[str, str]] = []
        self._workers: Sequence[Worker]
        seconds = timeout or DEFAULT_TIMEOUT
        limit = TimeLimit(seconds, job.timeout_message.format(seconds))
        if ray is not None:
            from falter._workers.ray import start_ray_workers

            self._workers = start_ray_workers(ray, count, pack(job), limit, self._warnings)
        elif count == 0:
            from falter._workers.in_process import InProcessWorker

            self._workers = [InProcessWorker(job, limit if timeout else None)]
        else:
            packed = pack(job)
            self._workers = [ProcessWorker(packed, limit) for _ in range(count or _core_count())]
        self._threads = ThreadPoolExecutor(len(self._workers), "falter")

    def probe(self) -> Reply:
        """Waits for the first worker to start, and returns what it says of its job."""
        (facts,) = self._workers[0].call("probe", [self._probe_task], b"")
        return {**facts, "workers": len(self._workers), "warnings": self._warnings}

    def perform(self, method: Method, tasks: Sequence[Any]) -> list[Reply]:
        """One reply for each task, in the tasks' order."""
        # The set-up checks compare episodes that follow each other on one environment.
        if method == "check" or len(self._workers) == 1:
            return self._workers[0].call(method, tasks, self.binding)
        shares = _shares(len(tasks), len(self._workers))
        replies: list[Reply] = [{}] * len(tasks)

        def work(worker: Worker) -> None:
            while True:
                try:
                    share = shares.get_nowait()
                except Empty:
                    return
                replies[share] = worker.call(method, tasks[share], self.binding)

        running = {self._threads.submit(work, worker) for worker in self._workers}
        while running:
            done, running = wait(running, timeout=WAKE_INTERVAL)
            for future in done:
                future.result()
        return replies

    def close(self) -> None:
        # The first worker is closed last, because it may end the Ray session of the others.
        with ThreadPoolExecutor(len(self._workers)) as closers:
            list(closers.map(lambda worker: worker.close(), self._workers[1:]))
        self._workers[0].close()
        self._threads.shutdown(wait=False, cancel_futures=True)


def _shares(tasks: int, workers: int) -> SimpleQueue[slice]:
    """Slices of the tasks. They shrink towards the end, so that the workers finish together."""
    shares: SimpleQueue[slice] = SimpleQueue()
    start = 0
    while start < tasks:
        size = max(1, (tasks - start) // (3 * workers))
        shares.put(slice(start, start + size))
        start += size
    return shares


def _core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
