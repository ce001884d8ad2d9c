"""ONNX graphs that falter cannot run natively, in ONNX Runtime."""

import json
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from falter._support import spaces
from falter._support.importing import import_extra
from falter.errors import InputError

_DTYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}


def _dtype(graph_input: Any) -> str:
    return _DTYPES.get(graph_input.type, str(graph_input.type)[len("tensor(") : -1])


def _single_shape(graph_input: Any) -> list[int]:
    """Its shape for one observation."""
    return [length if isinstance(length, int) else 1 for length in graph_input.shape]


class OnnxRuntimeAgent:
    """Rust reads the graph, and says through `bind` or `wire` how it is fed and read."""

    def __init__(self, path: str, content: bytes) -> None:
        runtime = import_extra("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._name = os.path.basename(path)
        try:
            # Weights may lie in files beside the graph. Another machine has only `content`.
            source = path if os.path.isfile(path) else content
            self._session = runtime.InferenceSession(
                source, options, providers=["CPUExecutionProvider"]
            )
        except Exception as cause:
            raise InputError(f"{self._name}: onnxruntime cannot load it: {cause}") from None
        self._inputs = self._session.get_inputs()
        self._flat_layout: list[tuple[str, int | None]] = []
        self._outputs: list[str] = []
        self._first_memory: dict[str, Any] = {}
        self._memory: dict[str, Any] = {}
        self._keys: list[str] = []
        self._rescale = False
        self._even_odds = 0.0

    def wire(self, wiring: dict[str, Any]) -> None:
        """Says which output is the action, and which ones go back to which inputs."""
        inputs = {each.name: each for each in self._session.get_inputs()}
        self._outputs = [wiring["action"], *(part["output"] for part in wiring["memory"])]
        self._first_memory = {
            part["input"]: np.zeros(part["shape"], _dtype(inputs.pop(part["input"])))
            for part in wiring["memory"]
        }
        self._memory = self._first_memory
        self._inputs = list(inputs.values())
        self._flat_layout = wiring["observed"]

    def bind(self, binding: bytes) -> None:
        stated = json.loads(binding)
        self.wire(stated["wiring"])
        self._keys = stated["keys"]
        self._rescale = stated["rescale"]
        self._even_odds = 0.5 if stated["probabilities"] else 0.0

    def begin(self, seed: int) -> None:
        self._memory = self._first_memory

    def act(self, observation: Any, env: Any, info: dict[str, Any]) -> Any:
        if self._keys:
            observation = np.concatenate([np.ravel(observation[key]) for key in self._keys])
        feed = {
            each.name: self._shaped(
                observation[each.name] if isinstance(observation, Mapping) else observation, each
            )
            for each in self._inputs
        }
        values = self._run(feed)
        space: Any = getattr(env, "action_space", None)
        if space is None:
            return values[0] if values.ndim > 1 or values.size == 1 else values
        is_score = values.dtype.kind == "f" and not np.isnan(values).any()
        match spaces.family(space):
            case "Discrete" if is_score and values.size == space.n:
                values = values.argmax() + getattr(space, "start", 0)
            case "MultiDiscrete" if is_score and values.size == space.nvec.sum():
                groups = np.split(values.ravel(), np.cumsum(space.nvec)[:-1])
                values = np.array([group.argmax() for group in groups])
            case "MultiBinary" if is_score:
                values = values > self._even_odds
            case "Box" if self._rescale and values.size == spaces.size(space):
                values = space.low + 0.5 * (values.reshape(space.shape) + 1) * (
                    space.high - space.low
                )
        return spaces.only_action(values, space)

    def act_flat(self, observation: Any) -> Any:
        """Its output as it is, for its inputs' numbers end to end. Any other input is zero."""
        feed = {each.name: np.zeros(_single_shape(each), _dtype(each)) for each in self._inputs}
        start = 0
        for name, size in self._flat_layout:
            end = start + (size or feed[name].size)
            # This repeats the observation where the graph takes a fixed batch of several.
            feed[name].flat[:] = observation[start:end]
            start = end
        return self._run(feed).ravel()

    def _run(self, feed: dict[str, Any]) -> Any:
        action, *memory = self._session.run(self._outputs, feed | self._memory)
        self._memory = dict(zip(self._memory, memory, strict=True))
        return action

    def _shaped(self, observation: Any, wanted: Any) -> Any:
        array = np.asarray(observation, _dtype(wanted))
        if array.ndim == 1 and array.size == math.prod(_single_shape(wanted)):
            return array.reshape(_single_shape(wanted))
        array = array[None] if len(wanted.shape) > array.ndim else array
        if array.ndim == len(wanted.shape) - 1:
            # A recurrent graph may take a sequence of batches.
            array = array[None]
        elif array.ndim > 2 and len(wanted.shape) == 2:
            array = array.reshape(1, -1)
        lengths = zip(wanted.shape, array.shape, strict=False)
        if array.ndim != len(wanted.shape) or any(
            isinstance(a, int) and a != b for a, b in lengths
        ):
            raise InputError(
                f"{self._name}: `{wanted.name}` takes shape {wanted.shape}, "
                f"but the observation has {np.shape(observation)}"
            )
        return array
