"""Training on the oracles' tasks, as a job for workers."""

from functools import partial
from typing import Any

from falter._workers.protocol import Handler, Job


def trainer_job(trainer: Any) -> Job:
    """`trainer` is a name, a function or a Stable-Baselines3 class."""
    return Job(partial(_start, trainer), None, "it took no step for {:g} s (--timeout)")


def _start(trainer: Any, owns_objects: bool) -> Handler:
    # Imported here so that only the workers spend the time to import Gymnasium.
    from falter._trainers.runner import TrainerRunner

    return TrainerRunner(trainer)
