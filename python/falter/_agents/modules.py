"""The state of the PyTorch modules in an agent, so that no memory outlives an episode."""

import functools
import inspect
import sys
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from falter._support.bytecode import names_used

# How many references away from the agent a module, or from a module its state, may lie.
_MAX_DEPTH = 5
# A longer container is a data set or a buffer of experience, and is not searched.
_MAX_PARTS = 1000
# A frozen parameter of up to this many numbers may be state. A larger one is taken as weights.
_MAX_STATE_SIZE = 1 << 14


class ModuleState:
    """The buffers, attributes and training modes of every module in `agent`, as they are now."""

    def __init__(self, agent: Any) -> None:
        self._torch: Any = sys.modules.get("torch")
        self._visited: set[int] = set()
        # Each list holds pairs of an object and what it held.
        self._containers: list[tuple[Any, Any]] = []
        self._arrays: list[tuple[Any, Any]] = []
        self._scripted: list[tuple[Any, dict[str, Any]]] = []
        self._modules: list[Any] = []
        self._has_numbers = False
        if self._torch is not None:
            for module in self._modules_in(agent, _MAX_DEPTH, set()):
                self._save(module, _MAX_DEPTH)

    def may_change(self) -> bool:
        """Whether any module has buffers, or tensors or arrays among its attributes."""
        return self._has_numbers

    def numbers(self) -> dict[tuple[int, str], Any]:
        """What the modules hold besides their weights, by module and name, for `==` to compare."""
        held = {}
        for place, module in enumerate(self._modules):
            values = {**vars(module), **dict(module.named_buffers(recurse=False))}
            if "_concrete_type" in values:
                names = module._concrete_type.get_attributes()
                values = {name: getattr(module, name) for name in names}
            for name, value in values.items():
                if name != "training" and (summary := self._summary(value)) is not None:
                    held[place, name] = summary
        return held

    def _summary(self, value: Any) -> Any:
        if isinstance(value, self._torch.Tensor) and value.layout == self._torch.strided:
            value = value.detach().cpu().double().numpy()
        if isinstance(value, np.ndarray | np.generic):
            return value.tobytes()
        if isinstance(value, list | tuple | deque) and len(value) <= _MAX_PARTS:
            # A recurrent layer lists its weights.
            parts = [part for part in value if not isinstance(part, self._torch.nn.Parameter)]
            return [*map(self._summary, parts)]
        return repr(value) if isinstance(value, int | float) else None

    def restore(self) -> None:
        for container, content in self._containers:
            container.clear()
            (container.update if isinstance(container, dict) else container.extend)(content)
        for module, attributes in self._scripted:
            for name, value in attributes.items():
                setattr(module, name, value)
        if not self._arrays:
            return
        # Only in this mode can every tensor be written, wherever it was made.
        with self._torch.inference_mode():
            for array, content in self._arrays:
                if isinstance(array, np.ndarray):
                    array[...] = content
                elif array.shape != content.shape:
                    array.data = content.clone()
                elif not self._torch.equal(array, content):
                    array.copy_(content)

    def _modules_in(self, value: Any, depth: int, visited: set[int]) -> Iterator[Any]:
        if isinstance(value, self._torch.nn.Module):
            yield value
        elif depth > 0 and id(value) not in visited:
            visited.add(id(value))
            for part in _parts(value):
                yield from self._modules_in(part, depth - 1, visited)

    def _save(self, value: Any, depth: int) -> None:
        if id(value) in self._visited:
            return
        self._visited.add(id(value))
        if isinstance(value, self._torch.nn.Module):
            self._save_module(value)
        elif isinstance(value, self._torch.Tensor):
            self._save_tensor(value)
        elif isinstance(value, np.ndarray) and value.flags.writeable:
            self._arrays.append((value, value.copy()))
            self._has_numbers = True
        elif depth > 0 and not callable(value):
            if isinstance(value, dict | list | deque):
                self._containers.append((value, value.copy()))
            elif _is_plain_object(value):
                self._containers.append((vars(value), vars(value).copy()))
            for part in _parts(value):
                self._save(part, depth - 1)

    def _save_module(self, module: Any) -> None:
        self._modules.append(module)
        attributes = vars(module).copy()
        self._containers.append((vars(module), attributes))
        if "_concrete_type" in attributes:
            # TorchScript keeps a module's attributes and buffers in C++.
            names = ["training", *module._concrete_type.get_attributes()]
            held = {name: getattr(module, name) for name in names}
            self._scripted.append((module, held))
            own = list(held.values())
        else:
            internal = _internal_names(self._torch)
            own = [value for name, value in attributes.items() if name not in internal]
            own += [module._buffers, *module.parameters(recurse=False)]
        for part in [*own, *module.children()]:
            self._save(part, _MAX_DEPTH)

    def _save_tensor(self, tensor: Any) -> None:
        if self._torch.nn.parameter.is_lazy(tensor) or tensor.layout != self._torch.strided:
            return
        if not isinstance(tensor, self._torch.nn.Parameter):
            self._has_numbers = True
        elif tensor.requires_grad or tensor.numel() > _MAX_STATE_SIZE:
            return
        self._arrays.append((tensor, tensor.detach().clone()))


@functools.cache
def _internal_names(torch: Any) -> set[str]:
    """The attributes in which every module keeps its parts and its hooks."""
    return set(vars(torch.nn.Module()))


def _is_plain_object(value: Any) -> bool:
    """What has a `step` is an environment or an optimiser, and is no part of the agent's memory."""
    is_code = inspect.ismodule(value) or inspect.isclass(value)
    is_shared = type(value).__module__.partition(".")[0] in ("logging", "gymnasium", "enum")
    return hasattr(value, "__dict__") and not (is_code or is_shared or hasattr(type(value), "step"))


def _parts(value: Any) -> list[Any]:
    """The objects that this one refers to directly."""
    if inspect.ismethod(value):
        return [value.__self__]
    if inspect.isfunction(value):
        cells = [cell for cell in value.__closure__ or () if _is_filled(cell)]
        used = [value.__globals__.get(name) for name in sorted(names_used(value.__code__))]
        return [*(cell.cell_contents for cell in cells), *(value.__defaults__ or ()), *used]
    if isinstance(value, functools.partial):
        return [value.func, *value.args, *value.keywords.values()]
    if isinstance(value, dict | list | tuple | deque):
        parts = value.values() if isinstance(value, dict) else value
        return list(parts) if len(parts) <= _MAX_PARTS else []
    return list(vars(value).values()) if _is_plain_object(value) else []


def _is_filled(cell: Any) -> bool:
    try:
        return cell.cell_contents is not None
    except ValueError:
        return False
