"""A worker's environment and agent, and the tasks that they are given."""

from collections.abc import Sequence
from typing import Any

from falter._agents.base import Agent
from falter._agents.batched import BatchedAgent
from falter._agents.native import NativeAgent
from falter._agents.onnx import OnnxRuntimeAgent
from falter._agents.python import PythonAgent
from falter._episodes.digests import recording_reads
from falter._episodes.disturbing import Disturber
from falter._episodes.editions import old_meaning
from falter._episodes.environments import Environment, stated_version
from falter._episodes.hooks import StepHook
from falter._episodes.identity import digests_of
from falter._episodes.lane import Lane
from falter._episodes.loop import answered_by
from falter._episodes.offer import offer_of
from falter._episodes.robots import RobotEnvironment
from falter._episodes.setup import Setup, Trial
from falter._episodes.side_by_side import SideBySide
from falter._support import spaces
from falter._support.conversion import to_plain
from falter._support.tracebacks import as_broken_error
from falter._workers.protocol import Method, Reply


class Player:
    """Holds one agent, and one environment unless the agent is given batches.

    Unless it `owns_objects`, they are the user's own.
    """

    def __init__(self, setup: Setup, owns_objects: bool) -> None:
        self._setup = setup
        self._lane = Lane(setup, owns_objects, self._own_hooks)
        self._agent: Agent
        self._side_by_side: SideBySide | None = None
        # The files that were read to make each part.
        self._files: dict[str, set[str]] = {"env": set(), "agent": set()}
        try:
            with (
                as_broken_error("the environment could not be made"),
                recording_reads(self._files["env"]),
            ):
                env = self._lane.environment_for(setup.sample).env
                self._observation_space = getattr(env, "observation_space", None)
                self._action_space = getattr(env, "action_space", None)
            with (
                as_broken_error("the agent could not be made"),
                recording_reads(self._files["agent"]),
            ):
                self._make_agent()
            with as_broken_error("a disturbance could not be made"):
                self._lane.disturber = Disturber(setup)
            if setup.agent_batch > 1 and (agent := self._python_agent()):
                batched = BatchedAgent(agent, setup.agent_batch, self._action_space)
                self._side_by_side = SideBySide(self._lane, batched)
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

    def handle(self, method: Method, task: Any) -> Reply:
        if method == "probe":
            return self._probe(task)
        if self._side_by_side is not None:
            if method == "play_group":
                return self._side_by_side.play_group(task)
            return self._side_by_side.play_alone(method, task)
        reply = answered_by(self._agent, self._lane.play(method, task, self._agent.begin))
        if isinstance(self._agent, NativeAgent):
            reply["coverage"] = self._agent.coverage()
        return reply

    def close(self) -> None:
        if self._side_by_side is not None:
            self._side_by_side.close()
        self._lane.close()
        if agent := self._python_agent():
            agent.close()

    def _own_hooks(self, environment: Environment) -> Sequence[StepHook]:
        """What a subclass adds to each episode, after every other hook."""
        return ()

    def _probe(self, trial: Trial) -> Reply:
        """What Rust needs to know of the environment before any episode."""
        environment = self._lane.environment or self._lane.environment_for(trial)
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
        elif self._setup.agent_batch > 1:
            message = "`agent_batch` does nothing for this agent, which falter runs from its file"
            warnings.append({"code": "setting-unused", "message": message})
        return warnings

    def _python_agent(self) -> PythonAgent | None:
        agent = getattr(self, "_agent", None)
        return agent if isinstance(agent, PythonAgent) else None
