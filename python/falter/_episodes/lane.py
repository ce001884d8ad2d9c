"""Plays episodes, one at a time, and turns whatever goes wrong into that episode's error."""

import bdb
from collections.abc import Callable, Sequence

import numpy as np

from falter._episodes import delivery
from falter._episodes.disturbing import DisturbedEpisode, Disturber
from falter._episodes.environments import Environment, PythonEnvironment
from falter._episodes.hooks import DigestHook, KeepStepsHook, StepHook, TraceHook
from falter._episodes.info import InfoReader
from falter._episodes.judging import apply_functions, describe_ending
from falter._episodes.loop import Asking, steps_to_end
from falter._episodes.native import NativeEnvironment
from falter._episodes.robots import RobotEnvironment, is_scene
from falter._episodes.setup import Setup, Trial
from falter._support import spaces
from falter._support.seeding import seed_globals
from falter._support.tracebacks import describe_error
from falter._workers.protocol import Method, Reply
from falter.episode import Episode
from falter.errors import InputError


class Lane:
    """Holds one environment, and asks its caller for each action.

    Unless it `owns_objects`, it makes a new environment only when the constructor's arguments
    change. `more_hooks` gives what else acts or watches in an episode.
    """

    # Its owner sets this once the environment is made, whose module a disturbance may need.
    disturber: Disturber

    def __init__(
        self,
        setup: Setup,
        owns_objects: bool,
        more_hooks: Callable[[Environment], Sequence[StepHook]] = lambda _: (),
    ) -> None:
        self.setup = setup
        self.owns_objects = owns_objects
        self.environment: Environment | None = None
        self._more_hooks = more_hooks
        self._info_reader = InfoReader(
            setup.failure_rule, setup.user_judges, setup.judges_as_released
        )

    def close(self) -> None:
        """Closes the environment. The next episode gets another."""
        environment = self.environment
        self.environment = None
        if environment is not None:
            environment.close()

    def environment_for(self, trial: Trial) -> Environment:
        setup = self.setup
        routes = {} if setup.is_native else setup.routes
        arguments = delivery.routed(
            delivery.at_start(trial["scenario"], setup.curves), routes, "constructor"
        )
        if (
            self.environment is None
            or self.environment.arguments != arguments
            or (trial["fresh"] and self.owns_objects)
        ):
            self.close()
            seed_globals(0)
            if setup.is_native:
                dtype = np.float64 if setup.agent_form == "native" else np.float32
                self.environment = NativeEnvironment(setup.env, dtype)
            elif is_scene(setup.env):
                self.environment = RobotEnvironment(setup)
            else:
                self.environment = PythonEnvironment(setup, arguments, self.owns_objects)
        return self.environment

    def play(self, method: Method, trial: Trial, begin: Callable[[int], None]) -> Asking[Reply]:
        """`begin` is called with the agent's seed, after `reset`."""
        episode = Episode(trial["scenario"], trial["seed"])
        try:
            environment = self.environment_for(trial)
            if not trial.get("plan"):
                return (yield from self._play_in(environment, None, method, trial, episode, begin))
            with self.disturber.episode(environment, trial) as disturbed:
                steps = self._play_in(environment, disturbed, method, trial, episode, begin)
                return (yield from steps)
        except bdb.BdbQuit:
            raise KeyboardInterrupt from None
        except InputError as error:
            return {"error": str(error), "mismatch": True, "steps": episode.steps}
        except (Exception, SystemExit) as error:
            # An environment that has raised may be in any state, so the next episode gets another.
            if self.owns_objects:
                self.close()
            return {"error": describe_error(_as_raised(error)), "steps": episode.steps}

    def _play_in(
        self,
        environment: Environment,
        disturbed: DisturbedEpisode | None,
        method: Method,
        trial: Trial,
        episode: Episode,
        begin: Callable[[int], None],
    ) -> Asking[Reply]:
        seed_globals(trial["reset_seed"])
        observation, info = environment.reset(trial)
        start = spaces.signals(observation)
        if method == "screen":
            return {"start": start, "steps": 0}
        if trial["seed"] != trial["reset_seed"]:
            seed_globals(trial["seed"])
        begin(trial["seed"])

        # A native environment and a robot keep their own traces.
        tracer = TraceHook(start) if isinstance(environment, PythonEnvironment) else None
        digester = DigestHook() if method == "check" else None
        hooks: list[StepHook] = [*filter(None, (tracer, digester))]
        if disturbed is not None:
            hooks += disturbed.hooks()
        # These come last, so that a kept action is the one that the environment got.
        if self.setup.failure or self.setup.margin or self.setup.kind:
            hooks.append(KeepStepsHook(episode))
        hooks += self._more_hooks(environment)
        observation, info = yield from steps_to_end(environment, hooks, episode, observation, info)

        if isinstance(environment, NativeEnvironment):
            reply = environment.simulation.rollout(self.setup.user_judges)
            episode.outcome = reply["outcome"]
        elif isinstance(environment, RobotEnvironment):
            reply = describe_ending(episode, observation, info, self._info_reader)
            reply |= environment.ending()
            episode.outcome = reply["outcome"]
        else:
            reply = describe_ending(episode, observation, info, self._info_reader)
            # Where the scenario is only a seed, the search learns from the first observation.
            if not self.setup.routes:
                reply["start"] = start
        if tracer is not None:
            reply["trajectory"] = tracer.trace.finish()
        if digester is not None:
            reply["digest"] = digester.digest()
            reply["first_steps"] = digester.first_steps
        else:
            reply["digest"] = 0
        reply["notes"] = {name: value for hook in hooks for name, value in hook.notes().items()}
        if disturbed is not None:
            reply["notes"] |= disturbed.playthrough.notes()
            reply["signals"] = disturbed.playthrough.signals()
        apply_functions(self.setup, episode, reply)
        return reply


def _as_raised(error: BaseException) -> BaseException:
    """Python turns a `StopIteration` that passes through a generator into a `RuntimeError`."""
    is_turned = type(error) is RuntimeError and error.args == ("generator raised StopIteration",)
    return error.__cause__ if is_turned and error.__cause__ else error
