"""How every adapter paces its training, so that a few updates are enough."""

from collections.abc import Callable

# With Adam's usual momentum, so few updates would end in mid-swing.
ADAM_BETAS = (0.5, 0.99)
ADAM_EPSILON = 1e-5


def falling(rate: float) -> Callable[[float], float]:
    """A rate for the share of training that remains. It falls to 0, so that estimates settle."""
    return lambda remaining: rate * max(remaining, 0.0)
