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
        seconds = timeout or DEFAULT_TIMEOUT
        self._limit = TimeLimit(seconds, job.timeout_message.format(seconds))
        self._workers: Sequence[Worker]
        if count == 0 and ray is None:
            from falter._workers.in_process import InProcessWorker

            self._workers = [InProcessWorker(job, self._limit if timeout else None)]
        else:
            self._workers = self._start_workers(pack(job), count, ray)
        self._threads = ThreadPoolExecutor(len(self._workers), "falter")

    def _start_workers(self, packed: bytes, count: int | None, ray: str | None) -> Sequence[Worker]:
        if ray is not None:
            from falter._workers.ray import start_ray_workers

            if remote := start_ray_workers(ray, count, packed, self._limit):
                return remote
            message = "no Ray cluster is running, so the workers are processes on this machine"
            self._warnings.append({"code": "ray-is-local", "message": message})
        return [ProcessWorker(packed, self._limit) for _ in range(count or _core_count())]

    def probe(self) -> Reply:
        """Waits for the first worker to start, and returns what it says of its job."""
        (facts,) = self._workers[0].call("probe", [self._probe_task], b"")
        warnings = [*self._warnings, *facts.get("warnings", [])]
        return {**facts, "workers": len(self._workers), "warnings": warnings}

    def perform(self, method: Method, tasks: Sequence[Any]) -> list[Reply]:
        """One reply for each task, in the tasks' order."""
        if len(self._workers) == 1:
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
        # The first worker may be in this process, and is then closed in the thread that made it.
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
