"""A crew that takes trainings one at a time, and reports each as it ends."""

import json
from concurrent.futures import FIRST_COMPLETED, Future, wait

from falter._crew import Crew, Worker
from falter._recipe import Reply, TrainerRecipe


class Trainers(Crew):
    def __init__(
        self, recipe: TrainerRecipe, count: int | None, ray: str | None, timeout: float | None
    ) -> None:
        super().__init__(recipe, count, ray, timeout)
        self._idle = list(reversed(self._workers))
        self._running: dict[Future[list[Reply]], tuple[int, Worker]] = {}

    def start(self, ticket: int, assignment: str) -> None:
        worker = self._idle.pop()
        if len(self._workers) == 1:
            # In this thread, where a debugger and a time limit work.
            training: Future[list[Reply]] = Future()
            training.set_result(worker.call("train", [assignment], b""))
        else:
            training = self._threads.submit(worker.call, "train", [assignment], b"")
        self._running[training] = ticket, worker

    def next(self) -> tuple[int, str]:
        """A training's ticket, and its outcome as JSON."""
        # Waking now and then lets Ctrl-C through on every platform.
        while not (done := wait(self._running, 0.2, FIRST_COMPLETED).done):
            pass
        training = done.pop()
        ticket, worker = self._running.pop(training)
        self._idle.append(worker)
        (reply,) = training.result()
        return ticket, reply.get("outcome") or json.dumps({"broken": reply["error"]})
