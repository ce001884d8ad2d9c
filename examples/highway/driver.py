"""A driver for highway-env that changes to the lane with the most room ahead."""

from collections.abc import Callable

import numpy as np

LEFT, IDLE, RIGHT, FASTER, SLOWER = range(5)
# Observations give x in units of 200 m.
SAFE_GAP = 30 / 200


def decide(vehicles: np.ndarray) -> int:
    """A row has presence, x, y, vx and vy. Row 0 is this car, and the rest are relative to it."""
    others = vehicles[1:][vehicles[1:, 0] == 1]

    def room(in_lane: np.ndarray) -> float:
        return others[in_lane, 1].min(initial=1.0)

    ahead, left = room(abs(others[:, 2]) < 0.12), room(others[:, 2] <= -0.12)
    if ahead > 2 * SAFE_GAP:
        return FASTER
    if ahead > SAFE_GAP:
        return IDLE
    return LEFT if vehicles[0, 2] > 0.12 and left > SAFE_GAP else SLOWER


def make() -> Callable[[np.ndarray], list[int]]:
    return lambda observations: [decide(vehicles) for vehicles in observations]
