"""Arguments that several algorithms share."""

from typing import Any

import numpy as np
from stable_baselines3.common.noise import NormalActionNoise

from falter._trainers.pace import ADAM_BETAS, ADAM_EPSILON
from falter.tasks import Task

Arguments = dict[str, Any]


def steady_adam() -> Arguments:
    return {"optimizer_kwargs": {"betas": ADAM_BETAS, "eps": ADAM_EPSILON}}


def action_noise(task: Task, deviation: float) -> NormalActionNoise:
    shape = task.make_env().action_space.shape or (1,)
    return NormalActionNoise(np.zeros(shape), np.full(shape, deviation))
