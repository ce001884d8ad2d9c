"""Gets a scenario's values into an environment."""

import copy
import difflib
from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np

from falter.errors import InputError


def routed(scenario: Mapping[str, Any], routes: Mapping[str, str], via: str) -> dict[str, Any]:
    """A copy of the scenario's fields that have this `via`."""
    return {name: copy.deepcopy(scenario[name]) for name, route in routes.items() if route == via}


def nested(values: Mapping[str, Any], base: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with the values added. A name such as `config.lanes` goes into an inner dict."""
    merged = dict(base)
    for name, value in values.items():
        outer, _, inner = name.partition(".")
        merged[outer] = nested({inner: value}, merged.get(outer, {})) if inner else value
    return merged


def wrapper_layers(env: Any) -> list[Any]:
    """The environment's wrappers from the outermost in, and then the environment itself."""
    core = getattr(env, "unwrapped", env)
    layers = [env]
    while layers[-1] is not core:
        inner = getattr(layers[-1], "__dict__", {}).get("env")
        if inner is None:
            break
        layers.append(inner)
    return layers


def _locate(layers: list[Any], name: str) -> tuple[Any, str]:
    """The object that holds the last part of a dotted name, and that part."""
    *path, last = name.split(".")
    first = path[0] if path else last
    owner = next((layer for layer in reversed(layers) if hasattr(layer, first)), layers[-1])
    for step in path:
        owner = owner[step] if isinstance(owner, Mapping) else getattr(owner, step)
    return owner, last


def get_attribute(env: Any, name: str) -> Any:
    owner, last = _locate(wrapper_layers(env), name)
    return owner[last] if isinstance(owner, Mapping) else getattr(owner, last)


def set_attributes(env: Any, values: Mapping[str, Any]) -> None:
    """Sets each on the innermost layer that has it, since a wrapper would only hide it."""
    layers = wrapper_layers(env)
    for name, value in values.items():
        owner, last = _locate(layers, name)
        if isinstance(owner, MutableMapping):
            owner[last] = value
        elif isinstance(old := getattr(owner, last, None), np.ndarray):
            setattr(owner, last, np.asarray(value, old.dtype if old.dtype.kind == "f" else None))
        else:
            setattr(owner, last, value)


def at_start(scenario: Mapping[str, Any], curves: Sequence[str]) -> dict[str, Any]:
    """The scenario as `reset` gets it, with each curve at its first point."""
    return {**scenario, **{name: scenario[name][0] for name in curves}}


def require_attribute(env: Any, name: str) -> None:
    """Refuses a curve that the environment would never read."""
    first = name.partition(".")[0]
    if not any(hasattr(layer, first) for layer in wrapper_layers(env)):
        near = difflib.get_close_matches(first, dir(wrapper_layers(env)[-1]), n=1)
        hint = f"did you mean `{near[0]}`?" if near else 'use via = "function" and `apply`'
        raise InputError(
            f"the curve `{name}` is set as an attribute at each step, and the environment has no "
            f"such attribute; {hint}"
        )


def set_state(env: Any, values: Mapping[str, Any], observation: Any) -> Any:
    """Sets attributes after `reset`, and returns the observation that goes with them.

    Gymnasium has no call for that, so this tries the names that its own environments use.
    Behind a wrapper that changes observations, the one from `reset` stands.
    """
    if not values:
        return observation
    core = getattr(env, "unwrapped", env)

    def observe() -> Any:
        getter = getattr(core, "_get_obs", None) or getattr(core, "_get_ob", None)
        return (
            getter()
            if getter
            else np.asarray(getattr(core, "state", ()), getattr(observation, "dtype", None))
        )

    is_faithful = _equal(observe(), observation)
    set_attributes(env, values)
    return observe() if is_faithful else observation


def _equal(a: Any, b: Any) -> bool:
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(_equal(a[key], b[key]) for key in a)
    return np.array_equal(a, b)
