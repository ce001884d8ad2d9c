"""A player that films the trials that ask for it."""

import dataclasses
from typing import Any

from falter._episodes.environments import Environment
from falter._episodes.hooks import StepHook
from falter._episodes.player import Player
from falter._episodes.setup import Setup
from falter._video.camera import MODE, FilmHook, takes_render_mode
from falter._workers.protocol import Method, Reply


class FilmingPlayer(Player):
    """A task with a `shot` gets its `reel` in the reply, even if the episode ends in an error.

    Until the first shot, the environment is made exactly as in the run. It would otherwise have
    another digest, and so look like another test.
    """

    def __init__(self, setup: Setup, has_opengl: bool, owns_objects: bool) -> None:
        super().__init__(setup, owns_objects)
        self._has_opengl = has_opengl
        self._shot: dict[str, Any] | None = None
        self._film: FilmHook | None = None

    def handle(self, method: Method, task: Any) -> Reply:
        self._shot = task.get("shot")
        self._film = None
        if self._shot is not None:
            self._ask_for_pictures()
        reply = super().handle(method, task)
        return reply if self._film is None else {**reply, "reel": self._film.reel}

    def _ask_for_pictures(self) -> None:
        setup = self._setup
        if setup.constructor.get("render_mode") != MODE and takes_render_mode(setup.env):
            constructor = {**setup.constructor, "render_mode": MODE}
            self._setup = self._lane.setup = dataclasses.replace(setup, constructor=constructor)
            self._lane.close()

    def _own_hooks(self, environment: Environment) -> list[StepHook]:
        if self._shot is None:
            return []
        cut, last_step = self._shot["cut"], self._shot["last_step"]
        self._film = FilmHook(environment.env, cut, last_step, self._has_opengl)
        return [self._film]
