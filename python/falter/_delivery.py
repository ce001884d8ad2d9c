"""Gets a scenario's values into an environment."""

import copy
from collections.abc import Mapping, MutableMapping
from typing import Any

import numpy as np


def routed(scenario: Mapping[str, Any], routes: Mapping[str, str], via: str) -> dict[str, Any]:
    """A copy of the fields that go that way."""
    return {name: copy.deepcopy(scenario[name]) for name, route in routes.items() if route == via}


def nested(values: Mapping[str, Any], base: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with the values added. A name such as `config.lanes` goes into an inner dict."""
    merged = dict(base)
    for name, value in values.items():
        outer, _, inner = name.partition(".")
        merged[outer] = nested({inner: value}, merged.get(outer, {})) if inner else value
    return merged


def set_attributes(env: Any, values: Mapping[str, Any]) -> None:
    """Sets each on the innermost layer that has it, since a wrapper would only hide it."""
    layers = [env]
    while (inner := getattr(layers[-1], "__dict__", {}).get("env")) is not None and layers[
        -1
    ] is not getattr(env, "unwrapped", env):
        layers.append(inner)
    for name, value in values.items():
        *path, last = name.split(".")
        owner = next(
            (each for each in reversed(layers) if hasattr(each, [*path, last][0])), layers[-1]
        )
        for step in path:
            owner = owner[step] if isinstance(owner, Mapping) else getattr(owner, step)
        if isinstance(owner, MutableMapping):
            owner[last] = value
        elif isinstance(old := getattr(owner, last, None), np.ndarray):
            setattr(owner, last, np.asarray(value, old.dtype if old.dtype.kind == "f" else None))
        else:
            setattr(owner, last, value)


def set_state(env: Any, values: Mapping[str, Any], seen: Any) -> Any:
    """Sets attributes after `reset`, and returns the observation that goes with them.

    Gymnasium has no call for that, so this tries the names that its own environments use.
    Behind a wrapper that changes observations, the one from `reset` stands.
    """
    if not values:
        return seen
    core = getattr(env, "unwrapped", env)

    def observe() -> Any:
        getter = getattr(core, "_get_obs", None) or getattr(core, "_get_ob", None)
        return (
            getter()
            if getter
            else np.asarray(getattr(core, "state", ()), getattr(seen, "dtype", None))
        )

    is_faithful = _equal(observe(), seen)
    set_attributes(env, values)
    return observe() if is_faithful else seen


def _equal(a: Any, b: Any) -> bool:
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(_equal(a[key], b[key]) for key in a)
    return np.array_equal(a, b)
