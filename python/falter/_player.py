"""Plays episodes, one at a time, and turns whatever goes wrong into that episode's error."""

import bdb
import copy
import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from falter import _delivery, _native, _spaces
from falter._agents import Agent, NativeAgent, PythonAgent
from falter._envs import Instance, NativeInstance, revision
from falter._onnx import Graph
from falter._plain import describe_error, plain_entries
from falter._recipe import Method, Recipe, Reply, Task
from falter._seeding import seed_globals
from falter.episode import Episode
from falter.errors import BrokenError, InputError


class Player:
    """Unless it `may_remake` the environment, only new constructor arguments make a new one."""

    def __init__(self, recipe: Recipe, may_remake: bool) -> None:
        self._recipe, self._may_remake = recipe, may_remake
        self._instance: Instance | NativeInstance | None = None
        self._keeps_steps = bool(recipe.failure or recipe.margin or recipe.kind)
        self._agent: Agent
        making = "environment"
        try:
            env = self._instance_for(recipe.sample).env
            self._observations = getattr(env, "observation_space", None)
            self._actions = getattr(env, "action_space", None)
            making = "agent"
            if recipe.agent_form == "graph":
                self._agent = Graph(*recipe.agent)
            elif recipe.agent_form == "python":
                self._agent = PythonAgent(recipe.agent, recipe.stochastic)
                self._agent.check(self._observations)
        except (Exception, SystemExit) as error:
            self.close()
            if isinstance(error, InputError):
                raise
            raise BrokenError(f"the {making} could not be made:\n{describe_error(error)}") from None

    def fit(self, fitting: bytes) -> None:
        if self._recipe.agent_form == "native":
            self._agent = NativeAgent(fitting, self._observations, self._actions)
        elif isinstance(self._agent, Graph):
            self._agent.fit(fitting)

    def perform(self, method: Method, task: Task) -> Reply:
        if method == "probe":
            return self._probe(task)
        reply = self._attempt(method, task)
        if isinstance(self._agent, NativeAgent):
            reply["coverage"] = self._agent.coverage()
        return reply

    def _attempt(self, method: Method, task: Task) -> Reply:
        episode = Episode(task["scenario"], task["seed"])
        try:
            return self._play(method, task, episode)
        except bdb.BdbQuit:
            raise KeyboardInterrupt from None
        except InputError as error:
            return {"error": str(error), "mismatch": True, "steps": episode.steps}
        except (Exception, SystemExit) as error:
            if self._may_remake:
                self.close()
            return {"error": describe_error(error), "steps": episode.steps}

    def close(self) -> None:
        instance, self._instance = self._instance, None
        if instance is not None:
            instance.close()

    def _probe(self, task: Task) -> Reply:
        instance = self._instance or self._instance_for(task)
        facts = _spaces.describe(self._observations, self._actions)
        if self._recipe.agent_form == "graph" and isinstance(self._agent, Graph):
            facts["flat_input"] = self._agent.flat_input(self._observations)
        midpoints = _spaces.signals(_spaces.middle(self._observations))
        return {
            **facts,
            "midpoints": midpoints,
            "version": instance.version(),
            "revision": revision(instance.env),
        }

    def _instance_for(self, task: Task) -> Instance | NativeInstance:
        recipe = self._recipe
        arguments = (
            {}
            if recipe.is_native
            else _delivery.routed(task["scenario"], recipe.routes, "constructor")
        )
        if (
            self._instance is None
            or self._instance.arguments != arguments
            or (task["fresh"] and self._may_remake)
        ):
            self.close()
            seed_globals(0)
            if recipe.is_native:
                self._instance = NativeInstance(
                    recipe.env, np.float64 if recipe.agent_form == "native" else np.float32
                )
            else:
                self._instance = Instance(recipe, arguments, may_copy=self._may_remake)
        return self._instance

    def _play(self, method: Method, task: Task, episode: Episode) -> Reply:
        instance, agent = self._instance_for(task), self._agent
        seed_globals(task["reset_seed"])
        seen, info = instance.reset(task)
        start = _spaces.signals(seen)
        if method == "screen":
            return {"start": start, "steps": 0}
        if task["seed"] != task["reset_seed"]:
            seed_globals(task["seed"])
        agent.begin(task["seed"])
        trace, digest = (
            _native.Trace(start),
            hashlib.blake2b(digest_size=8) if method == "check" else None,
        )
        if digest is not None:
            _absorb(digest, seen)
        if self._keeps_steps:
            episode.observations.append(copy.deepcopy(seen))
        terminated = truncated = False
        while not (terminated or truncated):
            action = agent.act(seen, instance.env, info)
            seen, reward, terminated, truncated, info = instance.step(action)
            episode.steps += 1
            episode.total_reward += reward
            truncated = truncated or episode.steps == instance.max_steps
            trace.add(_spaces.signals(seen))
            if digest is not None:
                _absorb(digest, (seen, reward))
            if self._keeps_steps:
                episode.add(seen, action, reward, info)
        episode.end(terminated)
        if isinstance(instance, NativeInstance):
            reply = instance.simulation.rollout(self._recipe.user_judges)
            episode.outcome = reply["outcome"]
        else:
            reply = {**summarise(episode, seen, info), "trajectory": trace.finish()}
            if not self._recipe.routes:
                reply["start"] = start
        reply["digest"] = int.from_bytes(digest.digest(), "little") if digest else 0
        return reply | self._judgement(episode, reply)

    def _judgement(self, episode: Episode, reply: Reply) -> Reply:
        """What the user's functions say. Rust applies every other rule."""
        recipe, said = self._recipe, dict[str, Any]()
        if recipe.failure is not None:
            said["verdict"] = verdict(recipe.failure(episode))
        if recipe.margin is not None:
            said["margin"] = float(recipe.margin(episode))
        if recipe.kind is not None and (reply | said).get("verdict") != "pass":
            try:
                kind = recipe.kind(episode)
                said["kind"] = (
                    ", ".join(map(str, kind)) if isinstance(kind, tuple | list) else str(kind)
                )
            except Exception as error:
                said["kind_error"] = describe_error(error)
        return said


def summarise(episode: Episode, seen: Any, info: dict[str, Any]) -> Reply:
    """What a failure rule reads."""
    return {
        "outcome": episode.outcome,
        "steps": episode.steps,
        "total_reward": episode.total_reward,
        "truncated": episode.truncated,
        "end_state": _spaces.signals(seen),
        "info": json.dumps(plain_entries(info)),
    }


def verdict(failed: Any) -> str:
    if failed is None:
        raise InputError("the failure function returned None, and not True or False")
    return "fail" if failed else "pass"


def _absorb(digest: "hashlib.blake2b", value: Any) -> None:
    if isinstance(value, Mapping):
        _absorb(digest, tuple(value.values()))
    elif isinstance(value, tuple | list):
        for part in value:
            _absorb(digest, part)
    elif (array := np.asarray(value)).dtype.kind != "O":
        digest.update(array.tobytes())
