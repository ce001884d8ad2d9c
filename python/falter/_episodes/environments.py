"""Makes the user's environment, and hides the differences between Gym's APIs."""

import contextlib
import copy
import importlib.metadata
import inspect
import pickle
import sys
import warnings
from typing import Any, Protocol

import gymnasium
import numpy as np

from falter._episodes import delivery
from falter._episodes.borrowing import SavedSettings
from falter._episodes.setup import Setup, Trial
from falter._support.copying import is_pickled_as_arguments, pickled
from falter._support.importing import import_module, resolve
from falter._support.signatures import ANY_KEYWORD, parameter_names
from falter.errors import InputError

# An observation, a reward, whether the episode terminated, whether it was truncated, and an info.
Step = tuple[Any, float, bool, bool, dict[str, Any]]


class Environment(Protocol):
    """What the episode loop needs of an environment."""

    env: Any  # the object that has the spaces, and that an agent may ask for an action mask
    arguments: dict[str, Any]  # the scenario's values that went to its constructor
    max_steps: int | None

    def reset(self, trial: Trial) -> tuple[Any, dict[str, Any]]: ...
    def step(self, action: Any) -> Step: ...
    def version(self) -> str: ...
    def close(self) -> None: ...


class PythonEnvironment:
    """One instance of a Python environment, made with one set of constructor arguments."""

    def __init__(self, setup: Setup, arguments: dict[str, Any], may_copy: bool) -> None:
        self._routes = setup.routes
        self._curves = setup.curves
        self.arguments = arguments
        self._apply = resolve(setup.apply) if isinstance(setup.apply, str) else setup.apply
        if "function" in self._routes.values() and self._apply is None:
            raise InputError('a field has via = "function", but no `apply` function is given')
        # The user's own instance is never closed, and gets its settings back afterwards.
        is_borrowed = is_instance(setup.env) and not may_copy
        self._borrowed = SavedSettings(setup.env, setup.routes) if is_borrowed else None
        self.env = _make(setup.env, delivery.nested(arguments, setup.constructor))
        # Where a run from the release keeps a meaning that has since been corrected.
        self.old_meanings: list[str] = []
        if self.env is setup.env and may_copy:
            self.env = self._copy(setup)
        if not is_instance(self.env):
            raise InputError(f"the factory gave a {type(self.env).__name__}, not an environment")
        if hasattr(self.env, "num_envs"):
            raise InputError(
                "this is a vector environment; pass a single one, and falter runs it in parallel"
            )
        self.max_steps = setup.max_steps
        core = getattr(self.env, "unwrapped", self.env)
        if (
            core is not self.env
            and isinstance(self.env, gymnasium.Wrapper)
            and not {"seed", ANY_KEYWORD} & parameter_names(core.reset)
            and str(setup.env).startswith("gym:")
        ):
            # The wrappers that `make` adds cannot drive the old API.
            self.max_steps = self.max_steps or getattr(self.env.spec, "max_episode_steps", None)
            self.env = core
        self._lift_time_limits(setup)
        self._reset_takes = parameter_names(self.env.reset)
        if ANY_KEYWORD in self._reset_takes:
            self._reset_takes = parameter_names(core.reset)
        if ANY_KEYWORD in self._reset_takes:
            self._reset_takes = {"seed", "options"}

    def _copy(self, setup: Setup) -> Any:
        if not is_pickled_as_arguments(getattr(setup.env, "unwrapped", setup.env)):
            return copy.deepcopy(setup.env)
        if setup.as_released:
            self.old_meanings.append("workers lose what was set after the environment was made")
        return pickle.loads(pickled(setup.env, not setup.as_released).content)

    def _lift_time_limits(self, setup: Setup) -> None:
        """`max_steps` replaces the limit that the environment was registered or wrapped with."""
        if setup.max_steps is None:
            return
        for layer in delivery.wrapper_layers(self.env):
            limit = getattr(layer, "__dict__", {}).get("_max_episode_steps")
            if limit is None or limit >= setup.max_steps:
                continue
            if setup.as_released:
                self.old_meanings.append(f"episodes end at {limit} steps, whatever max_steps says")
            else:
                layer._max_episode_steps = setup.max_steps

    def reset(self, trial: Trial) -> tuple[Any, dict[str, Any]]:
        env = self.env
        scenario = delivery.at_start(trial["scenario"], self._curves)
        keywords: dict[str, Any] = {}
        delivery.set_attributes(env, delivery.routed(scenario, self._routes, "attribute"))
        if self._apply is not None:
            self._apply(env, copy.deepcopy(scenario))
        if "seed" in self._reset_takes:
            keywords["seed"] = trial["reset_seed"]
        elif callable(getattr(env, "seed", None)):
            env.seed(trial["reset_seed"])
        if options := delivery.routed(scenario, self._routes, "options"):
            if "options" in self._reset_takes:
                keywords["options"] = delivery.nested(options, {})
            elif self._apply is None:
                raise InputError(
                    f"reset() takes no options; give `{next(iter(options))}` another `via`"
                )
        reply = env.reset(**keywords)
        has_info = isinstance(reply, tuple) and len(reply) == 2 and isinstance(reply[1], dict)
        observation, info = reply if has_info else (reply, {})
        state = delivery.routed(scenario, self._routes, "state")
        return delivery.set_state(env, state, observation), info

    def step(self, action: Any) -> Step:
        reply = self.env.step(action)
        if len(reply) == 4:
            observation, reward, done, info = reply
            truncated = bool(done and (info or {}).get("TimeLimit.truncated"))
            reply = observation, reward, done and not truncated, truncated, info
        observation, reward, terminated, truncated, info = reply
        reward = reward.item() if isinstance(reward, np.ndarray) else float(reward)
        return observation, reward, terminated, truncated, info or {}

    def version(self) -> str:
        core = getattr(self.env, "unwrapped", self.env)
        package = type(core).__module__.partition(".")[0]
        parts = [getattr(getattr(core, "spec", None), "id", type(core).__name__)]
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            parts.append(f"{package} {importlib.metadata.version(package)}")
        return ", ".join(parts)

    def close(self) -> None:
        if self._borrowed is not None:
            self._borrowed.restore()
            return
        # An environment that has broken may not close either, and that changes no result.
        with contextlib.suppress(Exception):
            self.env.close()


def stated_version(env: Any) -> str | None:
    """The version that an environment states itself, as `metadata["version"]` or `version`."""
    core = getattr(env, "unwrapped", env)
    metadata = getattr(core, "metadata", None)
    stated = metadata.get("version") if isinstance(metadata, dict) else None
    stated = getattr(core, "version", None) if stated is None else stated
    return str(stated) if isinstance(stated, str | int | float) else None


def is_instance(env: Any) -> bool:
    return not isinstance(env, type) and hasattr(env, "reset") and hasattr(env, "step")


def _make(env: Any, arguments: dict[str, Any]) -> Any:
    if is_instance(env):
        if arguments:
            raise InputError(
                "constructor arguments need a function that makes the environment, not an instance"
            )
        return env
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
