"""Neuron coverage of any PyTorch module, or of NumPy activations."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from typing_extensions import Self

from falter import _native
from falter._agents.layers import LayerReader
from falter._support.conversion import to_plain
from falter._support.keywords import checked_keywords
from falter.errors import InputError


class Tracker:
    """Counts what the steps that it sees exercise, in memory that does not grow with them.

    Given a `module`, it sees each of its forward passes until it is closed. With none, call
    `update`.
    """

    @checked_keywords
    def __init__(
        self,
        module: Any = None,
        *,
        layers: str | Sequence[str] | None = None,
        actions: Callable[[Any], Any] | None = None,
        criteria: str | Sequence[str] = ("dormant",),
        threshold: float | None = None,
        scaled_threshold: float | None = None,
        dormant_threshold: float | None = None,
        sections: int | None = None,
        top_k: int | None = None,
        surprise_sample: int | None = None,
    ) -> None:
        """Starts with no steps.

        Args:
            module: The PyTorch module to watch.
            layers: The submodules to read, in place of every dense or convolutional one.
            actions: Turns the last layer's outputs into actions, for LSA and DSA.
        """
        thresholds = {
            "threshold": threshold,
            "scaled_threshold": scaled_threshold,
            "dormant_threshold": dormant_threshold,
            "sections": sections,
            "top_k": top_k,
            "surprise_sample": surprise_sample,
        }
        stated = {name: value for name, value in thresholds.items() if value is not None}
        self._criteria = criteria.split(",") if isinstance(criteria, str) else list(criteria)
        self._thresholds = to_plain(stated, "the thresholds")
        self._needs_reference = self._begin([1]).lacks_reference()
        self._state: _native.Coverage | None = None
        self._names: list[str] = []
        self._has_warned = False
        self.last: dict[str, Any] = {}
        """What the last `update` returned."""
        self._actions = actions
        names = [layers] if isinstance(layers, str) else layers
        self._hooks = None if module is None else LayerReader(module, names, self.update)

    def _begin(self, widths: Sequence[int]) -> _native.Coverage:
        return _native.Coverage(widths, self._criteria, self._thresholds)

    def _seen(self) -> _native.Coverage:
        if self._state is None:
            raise InputError(
                "the tracker has seen no step. Call the module itself, as module(x), so that its "
                "hooks run; or pass activations to update()"
            )
        return self._state

    def update(self, activations: Sequence[Any], actions: Any = None) -> dict[str, Any]:
        """Adds steps, and returns each one's `nc`, `cnc`, `nlc`, `cnlc` and other values.

        `activations` has an array for each layer, with a row for each step. `actions` are for LSA
        and DSA, and by default are the places of the last layer's largest outputs.
        """
        layers = _matrices(activations)
        if self._state is None:
            self._state = self._begin([layer.shape[1] for layer in layers])
        self._names = self._names or self._state.step_names()
        if self._needs_reference:
            if actions is None and self._actions is not None:
                actions = self._actions(layers[-1])
            classes = _classes(layers[-1], actions)
        else:
            classes = np.zeros(len(layers[0]), np.uint32)
        rows = self._state.update(layers, classes).reshape(-1, len(self._names))
        if not self._has_warned and np.isnan(rows[:, 0].sum()):
            self._has_warned = True
            message = "a step has a NaN or infinite activation, and counts for no coverage"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        end = 2 + 2 * len(layers)
        self.last = {
            "nc": rows[:, 0],
            "cnc": rows[:, 1],
            "nlc": rows[:, 2 : 2 + len(layers)],
            "cnlc": rows[:, 2 + len(layers) : end],
            **{name: rows[:, column] for column, name in enumerate(self._names[end:], end)},
        }
        return self.last

    def calibrate(self) -> None:
        """Makes the steps so far the reference of the criteria that need one, and starts afresh."""
        if self._needs_reference and not self._seen().lacks_reference():
            raise InputError("the tracker already has its reference; reset() starts afresh with it")
        self._state = self._seen().calibrated()
        self._names = []

    def reset(self) -> None:
        """Starts afresh, with the same reference."""
        self._state = self._state and self._state.emptied()

    def merge(self, other: "Tracker") -> None:
        """Adds another tracker's steps. The result is exactly that of one that saw them all."""
        if other._state is not None and other is not self:
            self._state = self._state or other._state.emptied()
            self._state.merge(other._state)

    def summary(self) -> dict[str, Any]:
        """`steps`, `invalid_steps`, `nc`, `cnc`, `nlc`, `cnlc` and each criterion, so far."""
        scores = self._seen().scores()
        if self._seen().lacks_reference():
            message = "some criteria need a reference; call calibrate() after the reference steps"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        scores.update(scores.pop("criteria"))
        return scores

    def close(self) -> None:
        """Takes its hooks off the module."""
        if self._hooks is not None:
            self._hooks.remove()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the counts and the reference, and watches no module."""
        return {
            **vars(self),
            "_hooks": None,
            "_actions": None,
            "last": {},
            "_state": self._state and self._state.packed(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(
            state, _state=state["_state"] and _native.Coverage.unpacked(state["_state"])
        )


def _matrices(activations: Any) -> list[Any]:
    """Each layer as steps by neurons. A convolution's neuron is a channel, read as its mean."""
    matrices = []
    for layer in [activations] if hasattr(activations, "shape") else activations:
        if hasattr(layer, "detach"):
            layer = layer.detach().float().cpu().numpy()
        try:
            array = np.asarray(layer, np.float32)
        except (TypeError, ValueError) as cause:
            raise InputError(
                f"a layer's activations are not an array of numbers: {cause}"
            ) from None
        if array.ndim != 2:
            array = (
                array.mean(tuple(range(2, array.ndim))) if array.ndim > 2 else array.reshape(1, -1)
            )
        matrices.append(np.ascontiguousarray(array))
    if not matrices:
        raise InputError("the activations hold no layer")
    return matrices


def _classes(outputs: Any, actions: Any) -> Any:
    """Of real actions, each of the first three numbers counts as above 0 or not."""
    if actions is None:
        actions = outputs.argmax(1) if outputs.shape[1] > 1 else outputs
    actions = np.asarray(actions.detach().cpu() if hasattr(actions, "detach") else actions)
    if actions.size == 0 or actions.size % max(len(outputs), 1):
        return np.zeros(actions.size, np.uint32)
    actions = actions.reshape(len(outputs), -1)
    if actions.dtype.kind == "f":
        return ((actions[:, :3] > 0) @ [1, 2, 4][: actions.shape[1]]).astype(np.uint32)
    return actions.astype(np.uint32) @ (257 ** np.arange(actions.shape[1])).astype(np.uint32)
