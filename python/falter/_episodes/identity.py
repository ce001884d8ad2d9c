"""Which objects stand for each Python part of a test, when a run records what it has tested."""

from collections.abc import Mapping
from typing import Any

from falter._agents.python import PythonAgent
from falter._episodes import delivery
from falter._episodes.digests import digest_of
from falter._episodes.environments import Environment, is_instance
from falter._episodes.robots import term_functions
from falter._episodes.setup import Setup
from falter._support.importing import resolve


def digests_of(
    setup: Setup, environment: Environment, agent: PythonAgent | None, files: Mapping[str, set[str]]
) -> dict[str, str]:
    """A digest by part. `files` holds, by part, the files that were read to make it."""
    parts = {}
    for name in ("apply", "failure", "margin", "kind"):
        if (function := getattr(setup, name)) is not None:
            parts[name] = [_resolved(function)]
    for name, disturbance in setup.own_disturbances.items():
        parts[f"disturb.{name}"] = [_resolved(disturbance)]
    if terms := term_functions(setup.robot or {}, setup.term_functions):
        parts["robot.observation"] = list(terms.values())
    if is_instance(setup.env):
        parts["env"] = [environment.env]
    elif isinstance(setup.env, str) and not setup.env.startswith(("gym:", "py:")):
        pass  # It is falter's own, and Rust knows its version.
    else:
        parts["env"] = [_resolved(setup.env), setup.constructor, *_as_registered(environment)]
    if agent is not None:
        factory = _resolved(setup.agent) if isinstance(setup.agent, str) else None
        parts["agent"] = [factory, agent.model, agent.preprocessing]
    digests = {name: digest_of(*parts[name], files=files.get(name, ())) for name in parts}
    return {name: digest for name, digest in digests.items() if digest is not None}


def _resolved(part: Any) -> Any:
    return resolve(part) if isinstance(part, str) and part.startswith("py:") else part


def _as_registered(environment: Environment) -> list[Any]:
    """The classes, arguments and time limits of what a factory has made.

    Its other attributes are left out, since they may hold a port or a temporary folder.
    """
    layers = delivery.wrapper_layers(environment.env)
    arguments = getattr(getattr(layers[-1], "spec", None), "kwargs", {})
    varied = {name.partition(".")[0] for name in environment.arguments}
    fixed = {name: value for name, value in arguments.items() if name not in varied}
    limits = [getattr(layer, "__dict__", {}).get("_max_episode_steps") for layer in layers]
    return [[type(layer) for layer in layers], fixed, limits]
