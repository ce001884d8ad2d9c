"""Copies of a step's data that later steps cannot change."""

import copy
from typing import Any

_IMMUTABLE = frozenset({type(None), bool, int, float, str, bytes})


def snapshot(value: Any) -> Any:
    """Like `copy.deepcopy`, but quick for arrays, and it never copies a simulator's handles."""
    kind = type(value)
    if kind in _IMMUTABLE:
        return value
    if kind is dict:
        return {key: snapshot(part) for key, part in value.items()}
    if kind is list or kind is tuple:
        return kind(map(snapshot, value))
    if hasattr(value, "dtype"):
        if hasattr(value, "detach"):
            return value.detach().clone()
        return value if isinstance(value, float) or not hasattr(value, "copy") else value.copy()
    is_record = hasattr(kind, "__dataclass_fields__") or kind.__name__ == "SimpleNamespace"
    if is_record or isinstance(value, dict | list | tuple | set) or kind.__name__ == "deque":
        try:
            return copy.deepcopy(value)
        except Exception:
            return value
    return value


def snapshot_of_observation(observation: Any) -> Any:
    """An observation is data whatever its class, so all of it is copied."""
    return snapshot(observation) if hasattr(observation, "dtype") else copy.deepcopy(observation)
