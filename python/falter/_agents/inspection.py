"""`falter inspect`, for the agents that only Python can run."""

import copy
from pathlib import Path
from typing import Any

import numpy as np

from falter import _native
from falter._agents.base import Agent
from falter._agents.onnx import OnnxRuntimeAgent
from falter._agents.python import PythonAgent
from falter._support.tracebacks import as_broken_error


def inspect_agent(settings: dict[str, Any], observations: list[Any]) -> dict[str, Any]:
    """Describes the agent, with its `actions` on the observations. Each begins an episode."""
    description = {}
    with as_broken_error(f"{settings['agent']} raised"):
        agent = _load(settings)
        if isinstance(agent, PythonAgent):
            description = {
                "format": "Python",
                "class": type(agent.model).__name__,
                "called_through": agent.method,
            }
        actions = [_play(agent, settings["seed"] or 0, [each])[0] for each in observations]
    return {**description, "actions": actions}


def play_agent(settings: dict[str, Any], seed: int, episodes: list[list[Any]]) -> list[list[Any]]:
    """The agent's actions on each episode's observations."""
    with as_broken_error(f"{settings['agent']} raised"):
        agent = _load(settings)
        return [_play(agent, seed, observations) for observations in episodes]


def _load(settings: dict[str, Any]) -> Agent:
    name = settings["agent"]
    if name.startswith("py:"):
        return PythonAgent(name, bool(settings["stochastic"]))
    facts, _ = _native.read_agent(Path(name), action_output=settings["action_output"])
    agent = OnnxRuntimeAgent(name, Path(name).read_bytes())
    agent.wire(facts["wiring"])
    return agent


def _play(agent: Agent, seed: int, observations: list[Any]) -> list[Any]:
    agent.begin(seed)
    # An agent may reuse its array from one step to the next.
    return [copy.deepcopy(agent.act(_as_arrays(each), None, {})) for each in observations]


def _as_arrays(observation: Any) -> Any:
    if isinstance(observation, dict):
        return {key: _as_arrays(part) for key, part in observation.items()}
    return np.asarray(observation, dtype=None if isinstance(observation, int) else np.float32)
