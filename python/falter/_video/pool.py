"""The workers that film episodes."""

import dataclasses
import os
from collections.abc import Sequence
from functools import partial
from typing import Any

from falter._episodes.job import episode_job
from falter._episodes.setup import Setup
from falter._video import headless
from falter._video.reel import Reel
from falter._workers.pool import WorkerPool
from falter._workers.protocol import Handler, Method, Reply


class FilmPool(WorkerPool):
    """It puts each shot's reel in `reels`, under the shot's number, so no picture goes to Rust.

    While it is open, this process has the variables that its workers must start with.
    """

    def __init__(
        self, setup: Setup, count: int | None, timeout: float | None, reels: dict[int, Reel]
    ) -> None:
        self._reels = reels
        opengl = headless.opengl_variables()
        variables = headless.quiet_variables() | (opengl or {})
        self._replaced = {name: os.environ.get(name) for name in variables}
        os.environ.update(variables)
        start = partial(_start, setup, opengl is not None)
        try:
            super().__init__(
                dataclasses.replace(episode_job(setup), start=start), count, None, timeout
            )
        except BaseException:
            self._restore_variables()
            raise

    def perform(self, method: Method, tasks: Sequence[Any]) -> list[Reply]:
        replies = super().perform(method, tasks)
        for task, reply in zip(tasks, replies, strict=True):
            if "reel" in reply:
                self._reels[task["shot"]["reel"]] = reply.pop("reel")
        return replies

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._restore_variables()

    def _restore_variables(self) -> None:
        for name, value in self._replaced.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def _start(setup: Setup, has_opengl: bool, owns_objects: bool) -> Handler:
    # Imported here so that only the workers spend the time to import Gymnasium.
    from falter._video.player import FilmingPlayer

    return FilmingPlayer(setup, has_opengl, owns_objects)
