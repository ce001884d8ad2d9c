"""The set-up check that an ONNX file gives natively what it gives in ONNX Runtime."""

import importlib.util
from pathlib import Path

import numpy as np

from falter import _native
from falter._agents.onnx import OnnxRuntimeAgent

_STEPS = 8
_TOLERANCE = 1e-3


def largest_disagreement(path: str, action_output: str) -> float | None:
    """The largest difference over a short episode of random observations, if it is beyond rounding.

    It is None too where ONNX Runtime is not installed, or cannot run the graph on these.
    """
    if importlib.util.find_spec("onnxruntime") is None:
        return None
    facts, binding = _native.read_agent(Path(path), action_output=action_output)
    if binding is None:
        return None
    observations = np.random.default_rng(0).standard_normal((_STEPS, facts["observation_size"]))
    native = _native.Policy(binding)
    try:
        reference = OnnxRuntimeAgent(path, Path(path).read_bytes())
        reference.wire(facts["wiring"])
        theirs = np.array([reference.act_flat(row) for row in observations])
    # ONNX Runtime's errors have no common class but this.
    except Exception:
        return None
    # A graph for a fixed batch gives the same action several times.
    theirs = theirs[:, : facts["action_size"]]
    if not np.isfinite(theirs).all():
        return None
    ours = np.array([native.act(row.tolist()) for row in observations])
    largest = float(np.abs(ours - theirs).max())
    return largest if largest > _TOLERANCE * max(1.0, float(np.abs(theirs).max())) else None
