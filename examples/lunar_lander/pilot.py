"""Gymnasium's own landing heuristic as an agent, so that the example needs no download."""

from collections.abc import Callable

import gymnasium
import numpy as np
from gymnasium.envs.box2d.lunar_lander import heuristic


def make() -> Callable[[np.ndarray], list[int]]:
    env = gymnasium.make("LunarLander-v3")
    return lambda observations: [heuristic(env, seen) for seen in observations]
