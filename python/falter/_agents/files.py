"""An agent file on its own, with no environment."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from falter import _native
from falter._agents.onnx import OnnxRuntimeAgent
from falter.errors import InputError

Numbers = NDArray[np.float64]


class FilePolicy:
    """Acts on flat observations, one episode at a time.

    Unless the file states its action space, as a Stable-Baselines3 zip does, an action is the
    network's output as it is: neither stretched nor clipped.
    """

    def __init__(self, path: str | os.PathLike[str], **options: Any) -> None:
        facts, binding = _native.read_agent(Path(path), **options)
        self.metadata: dict[str, str] = facts["metadata"]
        self.warnings: list[dict[str, str]] = facts["warnings"]
        self.normaliser: tuple[Numbers, Numbers] | None = None
        if facts["normaliser"]:
            mean, deviation = facts["normaliser"]
            self.normaliser = (np.array(mean), np.array(deviation))

        self._policy: _native.Policy | _FlatGraph
        if binding is None:
            self._policy = _FlatGraph(Path(path), facts["wiring"])
            sizes = [size for _, size in facts["wiring"]["observed"]]
            if len(sizes) != 1 or sizes[0] is None:
                raise InputError(f"{path}: it does not take one flat observation of a fixed size")
            facts["observation_size"] = sizes[0]
            facts["action_size"] = len(self._policy.act([0.0] * facts["observation_size"]))
        else:
            self._policy = _native.Policy(binding)
        self.observation_size: int = facts["observation_size"]
        self.action_size: int = facts["action_size"]
        self.begin()

    def begin(self, seed: int = 0) -> None:
        """Starts an episode, with a fresh memory."""
        self._policy.begin(seed)

    def act(self, observation: Sequence[float] | Numbers) -> Numbers:
        return np.array(self._policy.act(np.ravel(observation).tolist()))


def open_policy(
    path: str | os.PathLike[str],
    *,
    vecnormalize: str | os.PathLike[str] | None = None,
    action_output: str | None = None,
    activation: str | None = None,
) -> FilePolicy:
    """Reads any agent file. The options are those of the command line."""
    return FilePolicy(
        path, vecnormalize=vecnormalize, action_output=action_output, activation=activation
    )


class _FlatGraph:
    """A graph in `onnxruntime`, with the methods of a native policy."""

    def __init__(self, path: Path, wiring: dict[str, Any]) -> None:
        self._agent = OnnxRuntimeAgent(str(path), path.read_bytes())
        self._agent.wire(wiring)

    def begin(self, seed: int) -> None:
        self._agent.begin(seed)

    def act(self, observation: list[float]) -> list[float]:
        numbers: list[float] = self._agent.act_flat(observation).tolist()
        return numbers
