"""An observation or an action as one row of numbers, which is how Rust disturbs and reads it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from falter._support import spaces

_LARGEST = float(np.finfo(np.float32).max)


def _parts(space: Any) -> list[tuple[Any, Any]] | None:
    """Each key or position of a dict or a tuple, with its space."""
    match spaces.family(space):
        case "Dict":
            return list(space.spaces.items())
        case "Tuple":
            return list(enumerate(space.spaces))
    return None


def _is_real(space: Any) -> bool:
    """The bytes of an image measure brightness, but other whole numbers are counts or labels."""
    if spaces.family(space) != "Box":
        return False
    return bool(space.dtype.kind == "f" or (space.dtype == np.uint8 and len(space.shape) > 1))


def shape_of(space: Any) -> dict[str, Any] | None:
    """A `Shape` of the crate `falter-disturb`, or None for a space that is not made of arrays."""
    if spaces.family(space) is None:
        return None
    parts = _parts(space)
    if parts is None:
        dimensions = [int(length) for length in space.shape]
        return {"array": {"dimensions": dimensions, "is_real": _is_real(space)}}
    shapes = [shape_of(part) for _, part in parts]
    if None in shapes:
        return None
    if spaces.family(space) == "Tuple":
        return {"tuple": shapes}
    return {"dict": [(str(key), shape) for (key, _), shape in zip(parts, shapes, strict=True)]}


def entries_of(space: Any) -> list[dict[str, Any]]:
    """The bounds of each number of a flattened action."""
    if (parts := _parts(space)) is not None:
        return [entry for _, part in parts for entry in entries_of(part)]
    first = getattr(space, "start", 0)
    match spaces.family(space):
        case "Box":
            bounds = (space.low, space.high)
        case "Discrete":
            bounds = (first, first + space.n - 1)
        case "MultiDiscrete":
            bounds = (first, first + space.nvec - 1)
        case _:
            bounds = (0, 1)
    lows, highs = (
        np.broadcast_to(np.asarray(bound, float), space.shape).clip(-_LARGEST, _LARGEST).ravel()
        for bound in bounds
    )
    return [
        {"low": low, "high": high, "is_real": _is_real(space)}
        for low, high in zip(lows.tolist(), highs.tolist(), strict=True)
    ]


def is_flat(space: Any) -> bool:
    """Whether Rust takes the space's values as they are: one choice, or one row of reals."""
    if spaces.family(space) == "Box":
        return len(space.shape) == 1 and space.dtype in (np.float32, np.float64)
    return spaces.family(space) == "Discrete"


def flattened(space: Any, value: Any) -> NDArray[np.float64]:
    if (parts := _parts(space)) is not None:
        return np.concatenate([flattened(part, value[key]) for key, part in parts])
    return np.asarray(value, np.float64).ravel()


def _rebuilt(space: Any, like: Any, row: NDArray[np.float64]) -> tuple[Any, NDArray[np.float64]]:
    """The value at the start of the row, in the form of `like`, and the rest of the row."""
    if (parts := _parts(space)) is not None:
        values = {}
        for key, part in parts:
            values[key], row = _rebuilt(part, like[key], row)
        is_tuple = spaces.family(space) == "Tuple"
        return (tuple(values.values()) if is_tuple else {**like, **values}), row
    size = spaces.size(space)
    if spaces.family(space) == "Discrete":
        return int(row[0]), row[1:]
    numbers = row[:size].reshape(space.shape)
    if space.dtype.kind == "f":
        is_float_array = isinstance(like, np.ndarray) and like.dtype.kind == "f"
        return numbers.astype(like.dtype if is_float_array else space.dtype), row[size:]
    if _is_real(space):
        numbers = numbers.round().clip(space.low, space.high)
    return numbers.astype(space.dtype), row[size:]


def through_row(space: Any, change: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Turns a function from row to row into one from a value of the space to another."""
    if is_flat(space):
        return change
    return lambda value: _rebuilt(space, value, change(flattened(space, value)))[0]
