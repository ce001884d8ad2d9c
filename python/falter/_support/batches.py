"""Joins many episodes' observations into a batch, and takes a batch of actions apart."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from falter._support.spaces import as_array, family, size
from falter.errors import InputError


class UnevenError(Exception):
    """Some rows differ in type or shape. Joining them would convert one for another's sake."""


def stacked(rows: Sequence[Any]) -> Any:
    first = rows[0]
    if isinstance(first, Mapping):
        return {key: stacked([row[key] for row in rows]) for key in first}
    if isinstance(first, tuple):
        return tuple(map(stacked, zip(*rows, strict=True)))
    arrays = list(map(np.asarray, rows))
    if len({(array.dtype, array.shape) for array in arrays}) > 1:
        raise UnevenError
    return np.array(arrays)


def as_batch(actions: Any, space: Any, rows: int) -> Any:
    """A copy of what an agent gave, in arrays that have this many rows."""
    if isinstance(actions, Mapping):
        parts = getattr(space, "spaces", {})
        return {key: as_batch(part, parts.get(key), rows) for key, part in actions.items()}
    if family(space) == "Tuple":
        pairs = zip(actions, space.spaces, strict=True)
        return tuple(as_batch(part, inner, rows) for part, inner in pairs)
    values = as_array(actions).copy()
    if values.shape[:1] != (rows,) or (family(space) and values.size != rows * size(space)):
        raise InputError(f"it gave an array of shape {values.shape} for the actions {space}")
    return values


def row_of(batch: Any, row: int, keeps_axis: bool = True) -> Any:
    """With `keeps_axis`, as a batch of one."""
    if isinstance(batch, Mapping):
        return {key: row_of(part, row, keeps_axis) for key, part in batch.items()}
    if isinstance(batch, tuple):
        return tuple(row_of(part, row, keeps_axis) for part in batch)
    return batch[row : row + 1] if keeps_axis else batch[row]


def are_equal(first: Any, second: Any) -> bool:
    if isinstance(first, Mapping):
        return all(are_equal(part, second[key]) for key, part in first.items())
    if isinstance(first, tuple):
        return all(map(are_equal, first, second))
    return np.array_equal(first, second, equal_nan=first.dtype.kind == second.dtype.kind == "f")


def are_same_space(first: Any, second: Any) -> bool:
    """Exactly. Gymnasium's `==` lets the bounds of two boxes differ a little."""
    names = ("dtype", "n", "start", "low", "high")
    return type(first) is type(second) and all(
        np.array_equal(getattr(first, name, 0), getattr(second, name, 0)) for name in names
    )


def all_actions(batch: Any, space: Any) -> Sequence[Any] | None:
    """What `only_action` gives for each row, at once. `None` where the rows need a closer look."""
    if not isinstance(batch, np.ndarray) or batch.dtype.kind not in "iuf":
        return None
    match family(space):
        case "Box" if not np.isnan(batch).any():
            shaped = batch.reshape(len(batch), *space.shape)
            return list(np.clip(shaped, space.low, space.high).astype(space.dtype))
        case "Discrete" if batch.dtype.kind != "f":
            choices: list[int] = batch.ravel().tolist()
            first = int(getattr(space, "start", 0))
            return choices if first <= min(choices) and max(choices) < first + space.n else None
    return None
