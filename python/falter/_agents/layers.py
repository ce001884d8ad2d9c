"""Reads a PyTorch module's layers as it runs."""

import difflib
import sys
from collections.abc import Callable, Sequence
from typing import Any

from falter.errors import InputError

_HOW_TO_EXPOSE = (
    "To expose them, pass an eager torch.nn.Module and name its layers with layers=[...], or "
    "compute the activations yourself and pass them to Tracker().update([...])"
)


class LayerReader:
    """After each forward pass, hands `take` each layer's output, in the order that they ran.

    Unless layers are named, one begins at each dense or convolutional module, and is read after
    any normalisation and activation modules that follow it. The last is read before any squashing.
    """

    def __init__(
        self,
        module: Any,
        names: Sequence[str] | None,
        take: Callable[[list[Any]], object],
        ends_in_actions: bool = True,
    ) -> None:
        torch: Any = sys.modules.get("torch")
        if (
            not torch
            or not isinstance(module, torch.nn.Module)
            or isinstance(module, torch.jit.ScriptModule)
        ):
            raise InputError(
                f"the layers of a {type(module).__name__} cannot be seen. {_HOW_TO_EXPOSE}"
            )
        self._take = take
        self._float = torch.float32
        self._ends_in_actions = ends_in_actions
        self._outputs: list[Any] = []
        self._latest: Any = None
        nn = torch.nn
        parts = dict(module.named_modules())
        if names is None:
            kinds = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d)
            layers = [part for part in parts.values() if isinstance(part, kinds)]
            followers = [part for part in parts.values() if _follows(part)]
        else:
            layers = [_named(parts, name) for name in names]
            followers = []
        if not layers:
            raise InputError(f"the module has no dense or convolutional layer. {_HOW_TO_EXPOSE}")
        self._handles = [
            module.register_forward_pre_hook(self._begin),
            *(layer.register_forward_hook(self._add) for layer in layers),
            *(part.register_forward_hook(self._replace) for part in followers),
            module.register_forward_hook(self._end),
        ]
        self._nn = nn
        self._is_running = False
        self._squashes = (nn.Softmax, nn.LogSoftmax, nn.Tanh, nn.Sigmoid)
        self._unsquashed: Any = None

    def _begin(self, *_: object) -> None:
        self._outputs = []
        self._is_running = True

    def _add(self, part: Any, _: object, output: Any) -> None:
        if self._is_running:
            self._latest = output[0] if isinstance(output, tuple) else output
            self._unsquashed = None
            rank = self._latest.dim()
            if isinstance(part, self._nn.modules.conv._ConvNd):
                self._is_batch = rank > len(part.kernel_size) + 1
                self._has_neurons_last = False
            else:
                # Three axes are steps of a sequence, unless the part has a convolution in it.
                is_dense = isinstance(part, self._nn.Linear)
                has_channels = any(isinstance(one, self._nn.Conv1d) for one in part.modules())
                self._is_batch = True
                self._has_neurons_last = rank > 2 and (is_dense or (rank == 3 and not has_channels))
            self._outputs.append(self._read())

    def _replace(self, part: Any, inputs: Any, output: Any) -> None:
        if self._is_running and self._outputs and inputs and inputs[0] is self._latest:
            self._latest = output
            if isinstance(part, self._squashes) and self._unsquashed is None:
                self._unsquashed = self._outputs[-1]
            self._outputs[-1] = self._read()

    def _read(self) -> Any:
        """A copy of the latest output, which a later module may overwrite, as rows of neurons."""
        tensor = self._latest.detach().to("cpu", self._float, copy=True)
        tensor = tensor if self._is_batch else tensor[None]
        tensor = tensor.movedim(-1, 1) if self._has_neurons_last else tensor
        return (tensor.flatten(2).mean(2) if tensor.dim() > 2 else tensor).numpy()

    def _end(self, *_: object) -> None:
        outputs = self._outputs
        self._outputs = []
        self._latest = None
        self._is_running = False
        if not outputs:
            raise InputError(f"no watched layer ran in this forward pass. {_HOW_TO_EXPOSE}")
        if self._ends_in_actions and self._unsquashed is not None:
            outputs[-1] = self._unsquashed
        self._take(outputs)

    def remove(self) -> None:
        for handle in self._handles:
            handle.remove()


def _follows(part: Any) -> bool:
    families = ("activation", "normalization", "batchnorm", "dropout")
    home, _, family = type(part).__module__.rpartition(".")
    return home == "torch.nn.modules" and family in families and not any(part.children())


def _named(parts: dict[str, Any], name: str) -> Any:
    if name not in parts:
        near = difflib.get_close_matches(name, parts, n=1)
        hint = f"did you mean `{near[0]}`?" if near else "named_modules() lists them"
        raise InputError(f"the module has no layer `{name}`; {hint}")
    return parts[name]
