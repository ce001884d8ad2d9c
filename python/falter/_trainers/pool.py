"""Workers that take one training each, and report it as soon as it ends."""

from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from falter._trainers.job import trainer_job
from falter._workers.pool import WAKE_INTERVAL, WorkerPool
from falter._workers.protocol import Reply, Worker


class TrainerPool(WorkerPool):
    def __init__(
        self, trainer: Any, count: int | None, ray: str | None, timeout: float | None
    ) -> None:
        super().__init__(trainer_job(trainer), count, ray, timeout)
        self._idle = list(reversed(self._workers))
        self._running: dict[Future[list[Reply]], tuple[int, Worker]] = {}

    def start(self, ticket: int, assignment: dict[str, Any]) -> None:
        """Starts a training on an idle worker. `next` gives `ticket` back with its outcome."""
        worker = self._idle.pop()
        if len(self._workers) == 1:
            # A debugger and a time limit work only in this thread.
            training: Future[list[Reply]] = Future()
            training.set_result(worker.call("train", [assignment], b""))
        else:
            training = self._threads.submit(worker.call, "train", [assignment], b"")
        self._running[training] = ticket, worker

    def next(self) -> tuple[int, dict[str, Any]]:
        """Waits for any training to end, and returns its ticket and its outcome."""
        while not (done := wait(self._running, WAKE_INTERVAL, FIRST_COMPLETED).done):
            pass
        training = done.pop()
        ticket, worker = self._running.pop(training)
        self._idle.append(worker)
        (reply,) = training.result()
        return ticket, reply.get("outcome") or {"broken": reply["error"]}
