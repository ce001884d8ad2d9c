"""Watches PyTorch's optimisers for gradients that are not zeroed between steps.

Adam's steps hardly change when the gradient is an ever longer sum, so no learned value shows it.
"""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any


class Watch:
    """Follows one parameter of one optimiser."""

    def __init__(self, parameter: Any) -> None:
        self.steps = 0
        self.stale_steps = 0
        self.parameter = parameter
        self._last_gradient = parameter.grad
        self._was_zeroed = False
        self._was_added_to = False
        self.hooks = [
            parameter.register_hook(self._before_adding),
            parameter.register_post_accumulate_grad_hook(self._after_adding),
        ]

    def _before_adding(self, _: Any) -> None:
        self._was_zeroed |= not _has_gradient(self.parameter)

    def _after_adding(self, _: Any) -> None:
        self._was_added_to = True

    def count_step(self) -> None:
        # A gradient that was set by hand, and not by a backward pass, is a new tensor.
        is_the_same = self.parameter.grad is self._last_gradient
        self.steps += 1
        self.stale_steps += is_the_same and self._was_added_to and not self._was_zeroed
        self._last_gradient = self.parameter.grad
        self._was_zeroed = self._was_added_to = False


@contextlib.contextmanager
def watching_optimisers() -> Iterator[dict[Any, Watch]]:
    """Gives a watch for each optimiser that steps. It sees none unless PyTorch is imported."""
    watches: dict[Any, Watch] = {}
    if "torch" not in sys.modules:
        yield watches
        return
    from torch.optim.optimizer import register_optimizer_step_pre_hook

    def before_step(optimiser: Any, *_: Any) -> None:
        if optimiser in watches:
            watches[optimiser].count_step()
            return
        parameters = (one for group in optimiser.param_groups for one in group["params"])
        moving = (one for one in parameters if one.requires_grad and _has_gradient(one))
        if (parameter := next(moving, None)) is not None:
            watches[optimiser] = Watch(parameter)

    hook = register_optimizer_step_pre_hook(before_step)
    try:
        yield watches
    finally:
        hook.remove()
        for watch in watches.values():
            for own in watch.hooks:
                own.remove()


def _has_gradient(parameter: Any) -> bool:
    return parameter.grad is not None and bool(parameter.grad.any())
