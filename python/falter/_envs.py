"""Makes the user's environment, and hides the differences between Gym's APIs."""

import contextlib
import copy
import importlib.metadata
import inspect
import json
import sys
import warnings
from typing import Any

import gymnasium
import numpy as np

from falter import _delivery, _native
from falter._agents import parameters
from falter._importing import import_module, resolve
from falter._recipe import Recipe, Task
from falter.errors import InputError

Step = tuple[Any, float, bool, bool, dict[str, Any]]


class Instance:
    """One instance of a Python environment, made with one set of constructor arguments."""

    def __init__(self, recipe: Recipe, arguments: dict[str, Any], may_copy: bool) -> None:
        self._routes, self.arguments = recipe.routes, arguments
        self._apply = resolve(recipe.apply) if isinstance(recipe.apply, str) else recipe.apply
        if "function" in self._routes.values() and self._apply is None:
            raise InputError('a field has via = "function", but no `apply` function is given')
        self._is_borrowed = _is_instance(recipe.env) and not may_copy
        self.env = _make(recipe.env, _delivery.nested(arguments, recipe.constructor), may_copy)
        if not _is_instance(self.env):
            raise InputError(f"the factory gave a {type(self.env).__name__}, not an environment")
        if hasattr(self.env, "num_envs"):
            raise InputError(
                "this is a vector environment; pass a single one, and falter runs it in parallel"
            )
        self.max_steps = recipe.max_steps
        core = getattr(self.env, "unwrapped", self.env)
        if (
            core is not self.env
            and isinstance(self.env, gymnasium.Wrapper)
            and not {"seed", "**"} & parameters(core.reset)
            and str(recipe.env).startswith("gym:")
        ):
            # The wrappers that `make` adds cannot drive the old API.
            self.max_steps = self.max_steps or getattr(self.env.spec, "max_episode_steps", None)
            self.env = core
        self._reset_takes = parameters(self.env.reset)
        if "**" in self._reset_takes:
            self._reset_takes = parameters(core.reset)
        if "**" in self._reset_takes:
            self._reset_takes = {"seed", "options"}

    def reset(self, task: Task) -> tuple[Any, dict[str, Any]]:
        env, scenario, keywords = self.env, task["scenario"], dict[str, Any]()
        _delivery.set_attributes(env, _delivery.routed(scenario, self._routes, "attribute"))
        if self._apply is not None:
            self._apply(env, copy.deepcopy(scenario))
        if "seed" in self._reset_takes:
            keywords["seed"] = task["reset_seed"]
        elif callable(getattr(env, "seed", None)):
            env.seed(task["reset_seed"])
        if options := _delivery.routed(scenario, self._routes, "options"):
            if "options" in self._reset_takes:
                keywords["options"] = _delivery.nested(options, {})
            elif self._apply is None:
                raise InputError(
                    f"reset() takes no options; give `{next(iter(options))}` another `via`"
                )
        reply = env.reset(**keywords)
        has_info = isinstance(reply, tuple) and len(reply) == 2 and isinstance(reply[1], dict)
        seen, info = reply if has_info else (reply, {})
        return _delivery.set_state(
            env, _delivery.routed(scenario, self._routes, "state"), seen
        ), info

    def step(self, action: Any) -> Step:
        reply = self.env.step(action)
        if len(reply) == 4:
            seen, reward, done, info = reply
            truncated = bool(done and (info or {}).get("TimeLimit.truncated"))
            reply = seen, reward, done and not truncated, truncated, info
        seen, reward, terminated, truncated, info = reply
        reward = reward.item() if isinstance(reward, np.ndarray) else float(reward)
        return seen, reward, terminated, truncated, info or {}

    def version(self) -> str:
        core = getattr(self.env, "unwrapped", self.env)
        package = type(core).__module__.partition(".")[0]
        parts = [getattr(getattr(core, "spec", None), "id", type(core).__name__)]
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            parts.append(f"{package} {importlib.metadata.version(package)}")
        return ", ".join(parts)

    def close(self) -> None:
        # An environment that has broken may not close either, and that changes no result.
        with contextlib.suppress(Exception):
            if not self._is_borrowed:
                self.env.close()


def revision(env: Any) -> str | None:
    """The version that an environment states itself, as `metadata["version"]` or `version`."""
    core = getattr(env, "unwrapped", env)
    metadata = getattr(core, "metadata", None)
    stated = metadata.get("version") if isinstance(metadata, dict) else None
    stated = getattr(core, "version", None) if stated is None else stated
    return str(stated) if isinstance(stated, str | int | float) else None


def _is_instance(env: Any) -> bool:
    return not isinstance(env, type) and hasattr(env, "reset") and hasattr(env, "step")


def _make(env: Any, arguments: dict[str, Any], may_copy: bool) -> Any:
    if _is_instance(env):
        if arguments:
            raise InputError(
                "constructor arguments need a function that makes the environment, not an instance"
            )
        return copy.deepcopy(env) if may_copy else env
    if isinstance(env, str) and env.startswith("gym:"):
        return _make_registered(env, arguments)
    factory = resolve(env) if isinstance(env, str) else env
    if not callable(factory):
        raise InputError(
            f"`env` is a {type(env).__name__}, and not a name, an environment or its factory"
        )
    try:
        inspect.signature(factory).bind(**arguments)
    except TypeError as cause:
        raise InputError(
            f"the environment's factory does not fit the constructor arguments: {cause}"
        ) from None
    return factory(**arguments)


def _make_registered(name: str, arguments: dict[str, Any]) -> Any:
    module, _, identifier = name.removeprefix("gym:").rpartition(":")
    if module:
        import_module(module, name)
    old_gym = sys.modules.get("gym")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            return gymnasium.make(identifier, **{"disable_env_checker": True, **arguments})
    except gymnasium.error.Error as cause:
        if old_gym is not None and isinstance(cause, gymnasium.error.UnregisteredEnv):
            with contextlib.suppress(old_gym.error.UnregisteredEnv):
                return old_gym.make(identifier, **arguments)
        raise InputError(f"{name}: {cause}") from None
    except TypeError as cause:
        if "unexpected keyword argument" not in str(cause):
            raise
        raise InputError(f"{name}: {str(cause).split(' was raised from')[0]}") from None


class NativeInstance:
    """A native environment, for an agent or a function in Python."""

    max_steps = None

    def __init__(self, name: str, dtype: type[np.floating[Any]]) -> None:
        self._name, self._dtype, self.env = name, dtype, self
        self.arguments: dict[str, Any] = {}
        interface = json.loads(_native.Simulation.interface(name))
        self._sizes = {entry["key"]: entry["size"] for entry in interface["observation"]}
        boxes = {
            key: gymnasium.spaces.Box(-np.inf, np.inf, (size,), dtype)
            for key, size in self._sizes.items()
        }
        self.observation_space = (
            boxes[None] if None in boxes else gymnasium.spaces.Dict(list(boxes.items()))
        )
        self.action_space: gymnasium.Space[Any]
        if bounds := interface["action"].get("box"):
            low, high = (np.array(bounds[end], np.float32) for end in ("low", "high"))
            self.action_space = gymnasium.spaces.Box(low, high)
        else:
            self.action_space = gymnasium.spaces.Discrete(interface["action"]["discrete"])

    def _observe(self) -> Any:
        flat = np.array(self.simulation.observe(), self._dtype)
        if None in self._sizes:
            return flat
        return dict(
            zip(
                self._sizes, np.split(flat, np.cumsum(list(self._sizes.values()))[:-1]), strict=True
            )
        )

    def reset(self, task: Task) -> tuple[Any, dict[str, Any]]:
        self.simulation = _native.Simulation(self._name, task["slots"])
        return self._observe(), {}

    def step(self, action: Any) -> Step:
        reward, terminated, truncated = self.simulation.step(np.ravel(action).tolist())
        return self._observe(), reward, terminated, truncated, {}

    def version(self) -> str:
        return self._name

    def close(self) -> None:
        """It holds nothing."""
