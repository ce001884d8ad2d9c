"""`falter inspect`, for the agents that only Python can run."""

from pathlib import Path
from typing import Any

import numpy as np

from falter import _native
from falter._agents.base import Agent
from falter._agents.onnx import OnnxRuntimeAgent
from falter._agents.python import PythonAgent
from falter._support.tracebacks import as_broken_error


def inspect_agent(settings: dict[str, Any], observations: list[Any]) -> dict[str, Any]:
    """Describes the agent, with its `actions` on the observations."""
    name = settings["agent"]
    description = {}
    agent: Agent
    with as_broken_error(f"{name} raised"):
        if name.startswith("py:"):
            agent = PythonAgent(name, bool(settings["stochastic"]))
            description = {
                "format": "Python",
                "class": type(agent.model).__name__,
                "called_through": agent.method,
            }
        else:
            agent = OnnxRuntimeAgent(name, Path(name).read_bytes())
            facts, _ = _native.read_agent(Path(name), action_output=settings["action_output"])
            agent.wire(facts["wiring"])
        actions = []
        for observation in observations:
            agent.begin(settings["seed"] or 0)
            actions.append(agent.act(_as_arrays(observation), None, {}))
    return {**description, "actions": actions}


def _as_arrays(observation: Any) -> Any:
    if isinstance(observation, dict):
        return {key: _as_arrays(part) for key, part in observation.items()}
    return np.asarray(observation, dtype=None if isinstance(observation, int) else np.float32)
