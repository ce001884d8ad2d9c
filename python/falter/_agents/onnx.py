"""ONNX graphs that are more than a chain of dense layers."""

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


class OnnxRuntimeAgent:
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
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = next(
            (name for name in outputs if name.lower() in ("action", "actions")), outputs[0]
        )
        self._keys: list[str] = []
        self._rescale = False

    def flat_input(self, observations: Any) -> int | None:
        """How many numbers its only input takes, where that is no entry of the observation."""
        names = set(
            getattr(observations, "spaces", ()) if spaces.family(observations) == "Dict" else ()
        )
        if all(each.name in names for each in self._inputs):
            return None
        if len(self._inputs) > 1:
            wanted = ", ".join(each.name for each in self._inputs)
            raise InputError(
                f"{self._name}: its inputs ({wanted}) are not the observation's entries. "
                "Run it in Python, and pass `--agent py:module:factory`"
            )
        shape = self._inputs[0].shape
        shape = shape[1:] if len(shape) > 1 else shape
        return math.prod(shape) if all(isinstance(length, int) for length in shape) else None

    def bind(self, binding: bytes) -> None:
        stated = json.loads(binding)
        self._keys = stated["keys"]
        self._rescale = stated["rescale"]

    def begin(self, seed: int) -> None:
        """A graph keeps no state."""

    def act(self, observation: Any, env: Any, info: dict[str, Any]) -> Any:
        if self._keys:
            observation = np.concatenate([np.ravel(observation[key]) for key in self._keys])
        feed = {
            each.name: self._shaped(
                observation[each.name] if isinstance(observation, Mapping) else observation, each
            )
            for each in self._inputs
        }
        (values,) = self._session.run([self._output], feed)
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
                values = values > 0
            case "Box" if self._rescale and values.size == spaces.size(space):
                values = space.low + 0.5 * (values.reshape(space.shape) + 1) * (
                    space.high - space.low
                )
        return spaces.only_action(values, space)

    def _shaped(self, observation: Any, wanted: Any) -> Any:
        array = np.asarray(observation, _DTYPES.get(wanted.type, wanted.type[len("tensor(") : -1]))
        array = array[None] if len(wanted.shape) > array.ndim else array
        if array.ndim == 1 and len(wanted.shape) == 2:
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
