"""Reads and sets the attributes of an object that are only data.

The others may be handles to a simulator, which can be neither copied nor put back.
"""

import dataclasses
import enum
import os
import sys
from collections import deque
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

_SCALARS = (type(None), bool, int, float, str, bytes, np.generic, enum.Enum, os.PathLike)
_MAX_DEPTH = 8


def data_attributes(owner: Any) -> dict[str, Any]:
    """The attributes that `put_attributes` can give to another instance. They are not copied."""
    attributes = getattr(owner, "__dict__", {})
    return {
        name: value
        for name, value in attributes.items()
        if _is_data(value, _MAX_DEPTH) or is_physics_model(value)
    }


def put_attributes(owner: Any, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        present = vars(owner).get(name)
        if is_physics_model(value):
            _overwrite_model(present, value)
        elif _is_view_like(present, value):
            present[...] = value
        elif isinstance(present, dict) and isinstance(value, dict):
            # Whoever else holds this dict goes on sharing it.
            entries = dict(value)
            present.clear()
            present.update(entries)
        else:
            vars(owner)[name] = value


def is_physics_model(value: Any) -> bool:
    mujoco = sys.modules.get("mujoco")
    return mujoco is not None and isinstance(value, mujoco.MjModel)


def _is_data(value: Any, depth: int) -> bool:
    if isinstance(value, _SCALARS):
        return True
    if isinstance(value, np.ndarray):
        return not value.dtype.hasobject
    if type(value).__module__.startswith("gymnasium.spaces."):
        return True
    if isinstance(value, dict):
        parts = list(value.values())
    elif isinstance(value, list | tuple | set | frozenset | deque):
        parts = list(value)
    elif isinstance(value, SimpleNamespace) or dataclasses.is_dataclass(type(value)):
        parts = list(getattr(value, "__dict__", {}).values())
    else:
        return False
    return depth > 0 and all(_is_data(part, depth - 1) for part in parts)


def _is_view_like(present: Any, value: Any) -> bool:
    """Whether `present` looks into other memory, such as a simulator's, and fits `value`."""
    return (
        isinstance(present, np.ndarray)
        and isinstance(value, np.ndarray)
        and present.base is not None
        and present.flags.writeable
        and (present.shape, present.dtype) == (value.shape, value.dtype)
    )


def _overwrite_model(model: Any, source: Any) -> None:
    """Copies a MuJoCo model's numbers in place, because its data and its renderer point to it."""
    if not is_physics_model(model):
        return
    for name in dir(source):
        if not name.startswith("_") and _is_view_like(getattr(model, name), getattr(source, name)):
            getattr(model, name)[...] = getattr(source, name)
    for group in ("opt", "stat"):
        for name in dir(getattr(source, group)):
            value = getattr(getattr(source, group), name)
            if not name.startswith("_") and not callable(value):
                setattr(getattr(model, group), name, value)
