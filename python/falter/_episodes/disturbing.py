"""Plays a test's disturbances, curves, signals and rules in an episode that Python steps.

Rust works out every value, disturbs observations and actions, and judges the rules. What is here
carries arrays to it, and values from it to the environment and to the user's own disturbances.
"""

import contextlib
import copy
import dataclasses
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from falter import _native
from falter._episodes import delivery, flattening
from falter._episodes.environments import Environment
from falter._episodes.hooks import StepHook
from falter._episodes.offer import sources_of
from falter._episodes.setup import Setup, Trial
from falter._support.importing import resolve
from falter.disturbances import Disturbance
from falter.errors import InputError


class Disturber:
    """Holds what lasts from one episode to the next: the plan, and who applies each part of it."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.own = {name: _made(name, given) for name, given in setup.own_disturbances.items()}
        self._unused = copy.deepcopy(self.own) if setup.agent_batch > 1 else {}
        self._packed = b""
        self._env: Any = None

    def for_another(self) -> "Disturber":
        """One for an environment that runs at the same time. A disturbance may keep state."""
        another = Disturber(dataclasses.replace(self.setup, own_disturbances={}))
        another.own = copy.deepcopy(self._unused)
        return another

    @contextlib.contextmanager
    def episode(self, environment: Environment, trial: Trial) -> Iterator["DisturbedEpisode"]:
        """Lasts from before `reset` until the episode is over, and leaves nothing behind."""
        if trial["plan"] != self._packed:
            self._packed = trial["plan"]
            self.plan = _native.Plan(self._packed)
            self.external: dict[str, dict[str, Any]] = self.plan.external()
        if environment.env is not self._env:
            self._env = environment.env
            self.sources = sources_of(self._env)
            self._require_someone_to_apply_each()
        with contextlib.ExitStack() as undoing:
            yield DisturbedEpisode(self, environment, trial, undoing)

    def _require_someone_to_apply_each(self) -> None:
        """A stored test may meet an environment that has changed, and must not pass for that."""
        offered = [name for source in self.sources for name in getattr(source, "disturbances", ())]
        for name in self.external:
            if name not in (*offered, *self.own, *self.setup.curves):
                self._env = None
                raise InputError(f"the environment no longer has the disturbance `{name}`")


class DisturbedEpisode:
    def __init__(
        self,
        disturber: Disturber,
        environment: Environment,
        trial: Trial,
        undoing: contextlib.ExitStack,
    ) -> None:
        self._disturber = disturber
        self._environment = environment
        self._seed = trial["seed"]
        self._undoing = undoing
        self.playthrough = disturber.plan.begin(trial["slots"], trial["seed"])
        self._course = _Course(disturber.external, trial["scenario"], self.playthrough)
        # What is called before each step, with the number of steps taken.
        self._before_step: list[Callable[[int], None]] = []
        for source in disturber.sources:
            self._begin_source(source)

    def _begin_source(self, source: Any) -> None:
        offered = {
            name: declaration
            for name, declaration in getattr(source, "disturbances", {}).items()
            if name in self._disturber.external and name not in self._disturber.own
        }
        details = [name for each in offered.values() for name in each.get("details", ())]
        names = [*offered, *details]
        if hasattr(source, "end"):
            self._undoing.callback(source.end)
        if hasattr(source, "begin"):
            source.begin(self._course.values(names, 0), self._seed)
        if hasattr(source, "change") and self._course.varying.intersection(names):
            self._before_step.append(self._course.on_change(names, source.change))
        momentary = [name for name, declaration in offered.items() if "moment" in declaration]
        if hasattr(source, "before_step") and not all(map(self._course.is_off, momentary)):
            self._before_step.append(source.before_step)

    def hooks(self) -> list[StepHook]:
        """Call this after `reset`."""
        env = self._environment.env
        for source in self._disturber.sources:
            if hasattr(source, "after_reset"):
                source.after_reset()
        self._begin_curves()
        own = []
        for name, disturbance in self._disturber.own.items():
            if name in self._disturber.external:
                disturbance.rng = np.random.default_rng([self._seed, zlib.crc32(name.encode())])
                self._undoing.callback(disturbance.end, env)
                disturbance.begin(env)
                own.append(_OwnDisturbanceHook(disturbance, name, self._course, env))
        # The user's own disturbances lie nearer to the environment than the ready-made ones.
        needs = self.playthrough.needs()
        hooks: list[StepHook] = []
        if needs["actions"]:
            hooks.append(_ActionHook(self.playthrough, env.action_space))
        hooks += own
        if needs["observations"]:
            hooks.append(_ObservationHook(self.playthrough, env.observation_space))
        if self._before_step:
            hooks.append(_BeforeStepHook(self._before_step))
        if needs["steps"]:
            space = env.observation_space if needs["returned_observations"] else None
            hooks.append(_SignalHook(self.playthrough, space, self._signal_readers()))
        return hooks

    def _begin_curves(self) -> None:
        """The user's own fields that are curves. `reset` has had the first value of each."""
        setup = self._disturber.setup
        env = self._environment.env
        attributes = [name for name in setup.curves if setup.routes[name] != "function"]
        for name in attributes:
            delivery.require_attribute(env, name)
        if attributes:

            def set_attributes(values: Mapping[str, Any]) -> None:
                delivery.set_attributes(env, values)

            self._undoing.callback(set_attributes, self._course.values(attributes, 0))
            self._before_step.append(self._course.on_change(attributes, set_attributes))
        if len(attributes) < len(setup.curves):
            apply: Any = resolve(setup.apply) if isinstance(setup.apply, str) else setup.apply
            self._before_step.append(
                self._course.on_change(list(self._course.scenario), lambda now: apply(env, now))
            )

    def _signal_readers(self) -> list[Callable[[], float]]:
        def reader(name: str) -> Callable[[], float]:
            for source in self._disturber.sources:
                if name in getattr(source, "signal_names", ()):
                    return lambda: float(source.signal(name))
            raise InputError(f"the environment no longer supplies the signal `{name}`")

        return [reader(name) for name in self._disturber.plan.supplied_signals()]


class _Course:
    """The values, over one episode, of the fields that Python applies."""

    def __init__(
        self,
        external: Mapping[str, Mapping[str, Any]],
        scenario: Mapping[str, Any],
        playthrough: _native.Playthrough,
    ) -> None:
        self._external = external
        self.scenario = scenario
        self._playthrough = playthrough
        self._step = 0
        # For each field that varies in this episode, its level, or None outside its window.
        self._levels = playthrough.external_values(0)
        self.varying = set(self._levels)

    def is_off(self, name: str) -> bool:
        return bool(self.scenario[name] == self._external[name]["off"])

    def value(self, name: str, step: int) -> Any:
        field = self._external.get(name)
        if field is None or not (name in self.varying or field["is_curve"]):
            return self.scenario[name]
        if step != self._step:
            self._step = step
            self._levels = self._playthrough.external_values(step)
        if (level := self._levels.get(name)) is None:
            return field["off"]
        return type(self.scenario[name][0])(level) if field["is_curve"] else self.scenario[name]

    def values(self, names: list[str], step: int) -> dict[str, Any]:
        return {name: self.value(name, step) for name in names if name in self.scenario}

    def on_change(
        self, names: list[str], deliver: Callable[[dict[str, Any]], object]
    ) -> Callable[[int], None]:
        """A function of the step that delivers these fields whenever one of them has changed."""
        delivered = self.values(names, 0)

        def check(step: int) -> None:
            nonlocal delivered
            if (values := self.values(names, step)) != delivered:
                delivered = values
                deliver(dict(values))

        return check


class _ObservationHook(StepHook):
    def __init__(self, playthrough: _native.Playthrough, space: Any) -> None:
        self._change = flattening.through_row(space, playthrough.change_observation)

    def change_observation(self, observation: Any) -> Any:
        return self._change(observation)


class _ActionHook(StepHook):
    def __init__(self, playthrough: _native.Playthrough, space: Any) -> None:
        self._change = flattening.through_row(space, playthrough.change_action)

    def change_action(self, action: Any) -> Any:
        return self._change(action)


class _SignalHook(StepHook):
    """`space` is that of the observations, or None where no signal reads them."""

    def __init__(
        self, playthrough: _native.Playthrough, space: Any, readers: list[Callable[[], float]]
    ) -> None:
        self._watch = playthrough.watch
        self._space_to_flatten = None if space is None or flattening.is_flat(space) else space
        self._readers = readers

    def watch(self, observation: Any, action: Any, reward: float, info: dict[str, Any]) -> None:
        if self._space_to_flatten is not None:
            observation = flattening.flattened(self._space_to_flatten, observation)
        supplied = [read() for read in self._readers] if self._readers else None
        self._watch(observation, reward, info, supplied)


class _BeforeStepHook(StepHook):
    """Changing the action is the last thing before a step, so this uses that moment."""

    def __init__(self, functions: list[Callable[[int], None]]) -> None:
        self._functions = functions
        self._step = 0

    def change_action(self, action: Any) -> Any:
        for function in self._functions:
            function(self._step)
        self._step += 1
        return action


class _OwnDisturbanceHook(StepHook):
    def __init__(self, disturbance: Disturbance, name: str, course: _Course, env: Any) -> None:
        self._disturbance = disturbance
        self._name = name
        self._course = course
        self._env = env
        self._step = 0
        inherited = Disturbance.change_observation
        self._changes_observations = type(disturbance).change_observation is not inherited

    def change_observation(self, observation: Any) -> Any:
        if not self._changes_observations:
            return observation
        value = self._course.value(self._name, self._step)
        # The rules and the environment hold the original.
        copied = copy.deepcopy(observation)
        return self._required(self._disturbance.change_observation(copied, value, self._step))

    def change_action(self, action: Any) -> Any:
        value = self._course.value(self._name, self._step)
        action = self._required(self._disturbance.change_action(action, value, self._step))
        self._disturbance.before_step(self._env, value, self._step)
        self._step += 1
        return action

    def _required(self, result: Any) -> Any:
        if result is None:
            raise InputError(
                f"the disturbance `{self._name}` returned None, and not the changed value"
            )
        return result


class _FunctionDisturbance(Disturbance):
    def __init__(self, function: Callable[[Any, Any, int], object]) -> None:
        self._function = function

    def before_step(self, env: Any, value: Any, step: int) -> None:
        self._function(env, value, step)


def _made(name: str, given: Any) -> Disturbance:
    """`given` is a disturbance, its class, a function to call before each step, or its name."""
    found = resolve(given) if isinstance(given, str) else given
    if isinstance(found, type) and issubclass(found, Disturbance):
        return found()
    if isinstance(found, Disturbance):
        return found
    if isinstance(found, type) or not callable(found):
        raise InputError(
            f"[disturb] `{name}`: `use` names a subclass of falter.Disturbance, "
            "or a function of (env, value, step)"
        )
    return _FunctionDisturbance(found)
