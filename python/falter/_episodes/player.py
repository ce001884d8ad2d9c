"""Plays episodes, one at a time, and turns whatever goes wrong into that episode's error."""

import bdb

import numpy as np

from falter._agents.base import Agent
from falter._agents.native import NativeAgent
from falter._agents.onnx import OnnxRuntimeAgent
from falter._agents.python import PythonAgent
from falter._episodes import delivery
from falter._episodes.digests import recording_reads
from falter._episodes.disturbing import DisturbedEpisode, Disturber
from falter._episodes.editions import old_meaning
from falter._episodes.environments import (
    Environment,
    PythonEnvironment,
    stated_version,
)
from falter._episodes.hooks import DigestHook, KeepStepsHook, StepHook, TraceHook
from falter._episodes.identity import digests_of
from falter._episodes.info import InfoReader
from falter._episodes.judging import apply_functions, describe_ending
from falter._episodes.loop import play_to_end
from falter._episodes.native import NativeEnvironment
from falter._episodes.offer import offer_of
from falter._episodes.robots import RobotEnvironment, is_scene
from falter._episodes.setup import Setup, Trial
from falter._support import spaces
from falter._support.conversion import to_plain
from falter._support.seeding import seed_globals
from falter._support.tracebacks import as_broken_error, describe_error
from falter._workers.protocol import Method, Reply
from falter.episode import Episode
from falter.errors import InputError


class Player:
    """Holds one environment and one agent.

    Unless it `owns_objects`, they are the user's own, and it makes a new environment only when
    the constructor's arguments change.
    """

    def __init__(self, setup: Setup, owns_objects: bool) -> None:
        self._setup = setup
        self._owns_objects = owns_objects
        self._environment: Environment | None = None
        self._agent: Agent
        self._info_reader = InfoReader(
            setup.failure_rule, setup.user_judges, setup.judges_as_released
        )
        # The files that were read to make each part.
        self._files: dict[str, set[str]] = {"env": set(), "agent": set()}
        try:
            with (
                as_broken_error("the environment could not be made"),
                recording_reads(self._files["env"]),
            ):
                env = self._environment_for(setup.sample).env
                self._observation_space = getattr(env, "observation_space", None)
                self._action_space = getattr(env, "action_space", None)
            with (
                as_broken_error("the agent could not be made"),
                recording_reads(self._files["agent"]),
            ):
                self._make_agent()
            with as_broken_error("a disturbance could not be made"):
                self._disturber = Disturber(setup)
        except Exception:
            self.close()
            raise

    def _make_agent(self) -> None:
        """A native agent is made later, by `bind`."""
        setup = self._setup
        if setup.agent_form == "graph":
            self._agent = OnnxRuntimeAgent(*setup.agent)
        elif setup.agent_form == "python":
            self._agent = PythonAgent(setup.agent, setup.stochastic, setup.agent_as_released)
            self._agent.check(self._observation_space)

    def bind(self, binding: bytes) -> None:
        if self._setup.agent_form == "native":
            self._agent = NativeAgent(binding, self._observation_space, self._action_space)
        elif isinstance(self._agent, OnnxRuntimeAgent):
            self._agent.bind(binding)

    def handle(self, method: Method, task: Trial) -> Reply:
        if method == "probe":
            return self._probe(task)
        reply = self._play_or_explain(method, task)
        if isinstance(self._agent, NativeAgent):
            reply["coverage"] = self._agent.coverage()
        return reply

    def close(self) -> None:
        self._close_environment()
        if agent := self._python_agent():
            agent.close()

    def _close_environment(self) -> None:
        environment = self._environment
        self._environment = None
        if environment is not None:
            environment.close()

    def _probe(self, trial: Trial) -> Reply:
        """What Rust needs to know of the environment before any episode."""
        environment = self._environment or self._environment_for(trial)
        facts = spaces.describe(self._observation_space, self._action_space)
        facts["time_limit"] = getattr(
            getattr(environment.env, "spec", None), "max_episode_steps", None
        )
        facts["midpoints"] = spaces.signals(spaces.middle(self._observation_space))
        if isinstance(environment, RobotEnvironment):
            facts["robot"] = environment.drawing()
        facts["version"] = environment.version()
        facts["revision"] = stated_version(environment.env)
        if self._setup.agent_form == "none":
            with as_broken_error("the environment could not list its disturbances"):
                facts["offer"] = to_plain(offer_of(environment), "the environment's disturbances")
        facts["digests"] = digests_of(self._setup, environment, self._python_agent(), self._files)
        facts["warnings"] = self._warnings(environment)
        return facts

    def _warnings(self, environment: Environment) -> list[dict[str, str]]:
        warnings = [old_meaning(what) for what in getattr(environment, "old_meanings", ())]
        if agent := self._python_agent():
            warnings += map(old_meaning, agent.old_meanings)
            for name in self._setup.agent_settings:
                if not agent.uses(name):
                    message = f"`{name}` does nothing for this agent, which is in Python"
                    if name == "stochastic":
                        message += " and has no `deterministic` parameter"
                    warnings.append({"code": "setting-unused", "message": message})
        return warnings

    def _python_agent(self) -> PythonAgent | None:
        agent = getattr(self, "_agent", None)
        return agent if isinstance(agent, PythonAgent) else None

    def _environment_for(self, trial: Trial) -> Environment:
        setup = self._setup
        routes = {} if setup.is_native else setup.routes
        arguments = delivery.routed(
            delivery.at_start(trial["scenario"], setup.curves), routes, "constructor"
        )
        if (
            self._environment is None
            or self._environment.arguments != arguments
            or (trial["fresh"] and self._owns_objects)
        ):
            self._close_environment()
            seed_globals(0)
            if setup.is_native:
                dtype = np.float64 if setup.agent_form == "native" else np.float32
                self._environment = NativeEnvironment(setup.env, dtype)
            elif is_scene(setup.env):
                self._environment = RobotEnvironment(setup)
            else:
                self._environment = PythonEnvironment(setup, arguments, self._owns_objects)
        return self._environment

    def _play_or_explain(self, method: Method, trial: Trial) -> Reply:
        episode = Episode(trial["scenario"], trial["seed"])
        try:
            return self._play(method, trial, episode)
        except bdb.BdbQuit:
            raise KeyboardInterrupt from None
        except InputError as error:
            return {"error": str(error), "mismatch": True, "steps": episode.steps}
        except (Exception, SystemExit) as error:
            # An environment that has raised may be in any state, so the next episode gets another.
            if self._owns_objects:
                self._close_environment()
            return {"error": describe_error(error), "steps": episode.steps}

    def _hooks_for(self, trial: Trial, episode: Episode) -> list[StepHook]:
        """Whatever the test asks to have acting or watching at each step of this episode."""
        setup = self._setup
        hooks: list[StepHook] = []
        if setup.failure or setup.margin or setup.kind:
            hooks.append(KeepStepsHook(episode))
        return hooks

    def _play(self, method: Method, trial: Trial, episode: Episode) -> Reply:
        environment = self._environment_for(trial)
        if not trial.get("plan"):
            return self._play_in(environment, None, method, trial, episode)
        with self._disturber.episode(environment, trial) as disturbed:
            return self._play_in(environment, disturbed, method, trial, episode)

    def _play_in(
        self,
        environment: Environment,
        disturbed: DisturbedEpisode | None,
        method: Method,
        trial: Trial,
        episode: Episode,
    ) -> Reply:
        seed_globals(trial["reset_seed"])
        observation, info = environment.reset(trial)
        start = spaces.signals(observation)
        if method == "screen":
            return {"start": start, "steps": 0}
        if trial["seed"] != trial["reset_seed"]:
            seed_globals(trial["seed"])
        self._agent.begin(trial["seed"])

        # A native environment and a robot keep their own traces.
        tracer = TraceHook(start) if isinstance(environment, PythonEnvironment) else None
        digester = DigestHook() if method == "check" else None
        hooks: list[StepHook] = [*filter(None, (tracer, digester))]
        if disturbed is not None:
            hooks += disturbed.hooks()
        # These come last, so that a kept action is the one that the environment got.
        hooks += self._hooks_for(trial, episode)
        observation, info = play_to_end(environment, self._agent, hooks, episode, observation, info)

        if isinstance(environment, NativeEnvironment):
            reply = environment.simulation.rollout(self._setup.user_judges)
            episode.outcome = reply["outcome"]
        elif isinstance(environment, RobotEnvironment):
            reply = describe_ending(episode, observation, info, self._info_reader)
            reply |= environment.ending()
            episode.outcome = reply["outcome"]
        else:
            reply = describe_ending(episode, observation, info, self._info_reader)
            # Where the scenario is only a seed, the search learns from the first observation.
            if not self._setup.routes:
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
        apply_functions(self._setup, episode, reply)
        return reply
