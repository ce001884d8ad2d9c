"""Gymnasium's spaces. They are known by their class names, so that old Gym's work too."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from falter.errors import InputError

_MAX_SIGNALS = 64
_LARGEST = float(np.finfo(np.float32).max)
_ARRAYS = ("Box", "Discrete", "MultiDiscrete", "MultiBinary")


def family(space: Any) -> str | None:
    names = (base.__name__ for base in type(space).__mro__)
    return next((name for name in names if name in (*_ARRAYS, "Dict", "Tuple")), None)


def size(space: Any) -> int:
    return int(np.prod(space.shape))


def describe(observations: Any, actions: Any) -> dict[str, Any]:
    """The `interface` that an agent file is bound to, or what is `unsupported`."""
    entries = dict(observations.spaces) if family(observations) == "Dict" else {None: observations}
    if any(family(space) not in _ARRAYS for space in entries.values()):
        return {"unsupported": f"the observations {observations}"}
    action: dict[str, Any]
    match family(actions):
        case "Discrete":
            action = {"discrete": int(actions.n)}
        case "MultiDiscrete":
            action = {"multi_discrete": actions.nvec.ravel().tolist()}
        case "MultiBinary":
            action = {"multi_binary": size(actions)}
        case "Box":
            low, high = np.clip([actions.low.ravel(), actions.high.ravel()], -_LARGEST, _LARGEST)
            action = {"box": {"low": low.tolist(), "high": high.tolist()}}
        case _:
            return {"unsupported": f"the actions {actions}"}
    layout = [{"key": key, "size": size(space)} for key, space in entries.items()]
    return {"interface": {"observation": layout, "action": action}}


def action_space_of(described: Mapping[str, Any], seed: int | None = None) -> Any:
    """The Gymnasium space for the actions of an environment that is written in Rust."""
    import gymnasium

    if bounds := described.get("box"):
        low = np.array(bounds["low"], np.float32)
        high = np.array(bounds["high"], np.float32)
        return gymnasium.spaces.Box(low, high, seed=seed)
    return gymnasium.spaces.Discrete(described["discrete"], seed=seed)


def flattener(space: Any) -> Callable[[Any], list[float]]:
    """Gives an observation's numbers in the order of `describe`."""
    if family(space) == "Dict":
        keys = list(space.spaces)
        return lambda observation: [x for key in keys for x in np.ravel(observation[key]).tolist()]
    return lambda observation: np.asarray(observation).ravel().tolist()


def signals(observation: Any) -> list[float]:
    """A few numbers that stand for an observation. An image gives the means of its bands."""
    if type(observation) is np.ndarray and observation.ndim == 1 and observation.dtype.kind == "f":
        # This is asked at each step, and most observations are such a row.
        row: list[float] = observation[:_MAX_SIGNALS].tolist()
        return row
    if isinstance(observation, Mapping):
        return signals(tuple(observation[key] for key in sorted(observation, key=str)))
    if isinstance(observation, tuple | list):
        return [number for part in observation for number in signals(part)][:_MAX_SIGNALS]
    array = np.asarray(observation)
    if array.dtype.kind not in "biuf":
        return []
    flat = array.ravel()
    if array.ndim > 1 and flat.size > 4 * _MAX_SIGNALS:
        flat = flat[: flat.size - flat.size % _MAX_SIGNALS].reshape(_MAX_SIGNALS, -1).mean(axis=1)
    numbers: list[float] = flat[:_MAX_SIGNALS].tolist()
    return numbers


def middle(space: Any) -> Any:
    """An observation halfway between the bounds, with 0 where there are none."""
    match family(space):
        case "Dict":
            return {key: middle(part) for key, part in space.spaces.items()}
        case "Tuple":
            return tuple(middle(part) for part in space.spaces)
        case "Box":
            bounds = np.clip([space.low.astype(float), space.high.astype(float)], -1e30, 1e30)
            return np.where((np.abs(bounds) < 1e30).all(axis=0), bounds.mean(axis=0), 0.0)
        case "Discrete":
            return (int(space.n) - 1) / 2 + int(getattr(space, "start", 0))
        case "MultiDiscrete":
            return (space.nvec - 1) / 2
        case "MultiBinary":
            return np.full(space.shape, 0.5)
    return ()


def action_maker(space: Any) -> Callable[[Any], Any]:
    """Turns a native policy's numbers, which count choices from 0, into an action."""
    start = getattr(space, "start", 0)
    if family(space) == "Discrete":
        first = int(start)
        return lambda numbers: int(numbers[0]) + first
    shape = space.shape
    dtype = space.dtype
    if family(space) == "MultiDiscrete":
        return lambda numbers: np.array(numbers, dtype).reshape(shape) + start
    return lambda numbers: np.array(numbers, dtype).reshape(shape)


def batch_of_one(observation: Any) -> Any:
    if isinstance(observation, Mapping):
        return {key: batch_of_one(part) for key, part in observation.items()}
    if isinstance(observation, tuple):
        return tuple(batch_of_one(part) for part in observation)
    return np.array(observation)[None]


def as_array(values: Any) -> NDArray[Any]:
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def only_action(batch: Any, space: Any) -> Any:
    """The action in a batch of one, checked against its space and clipped to it."""
    if isinstance(batch, Mapping):
        parts = getattr(space, "spaces", {})
        return {key: only_action(part, parts.get(key)) for key, part in batch.items()}
    if family(space) == "Tuple":
        return tuple(
            only_action(part, inner) for part, inner in zip(batch, space.spaces, strict=True)
        )
    if family(space) not in _ARRAYS:
        return as_array(batch)[0]
    values = None if isinstance(batch, tuple) and len(batch) != size(space) else as_array(batch)
    if values is None or values.dtype.kind not in "biuf":
        raise InputError(f"the agent gave a {type(batch).__name__}, where {space} needs an array")
    if values.size != size(space):
        raise InputError(
            f"the agent gave an array of shape {values.shape} for one observation, "
            f"but the actions {space} need {(1, *space.shape)}"
        )
    if np.isnan(values).any():
        raise ValueError("the agent's action is not a number")
    values = values.reshape(space.shape)
    if family(space) == "Box":
        return np.clip(values, space.low, space.high).astype(space.dtype)
    whole = values.astype(space.dtype)
    action = int(whole) if family(space) == "Discrete" else whole
    if (whole != values).any() or not space.contains(action):
        raise InputError(f"the agent gave {values}, which is not among the actions {space}")
    return action
