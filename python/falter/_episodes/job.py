"""Playing episodes, as a job for workers."""

from functools import partial

from falter._episodes.setup import Setup
from falter._workers.protocol import Handler, Job


def episode_job(setup: Setup) -> Job:
    timeout_message = "it took over {:g} s (--episode-timeout)"
    return Job(partial(_start, setup), setup.sample, timeout_message, not setup.as_released)


def _start(setup: Setup, owns_objects: bool) -> Handler:
    # Imported here so that only the workers spend the time to import Gymnasium.
    from falter._episodes.player import Player

    return Player(setup, owns_objects)
