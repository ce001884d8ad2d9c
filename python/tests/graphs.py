"""ONNX files for tests."""

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper


def constant_output(path, value, then=()):
    """A graph that gives `value` for any observation, through the operators in `then`."""
    weights = {"w": np.zeros((1, 1), np.float32), "b": np.array([value], np.float32)}
    nodes = [helper.make_node("Gemm", ["obs", "w", "b"], ["h0"])]
    nodes += [helper.make_node(name, [f"h{i}"], [f"h{i + 1}"]) for i, name in enumerate(then)]
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", 1])]
        for name in ("obs", f"h{len(then)}")
    ]
    constants = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, "constant", *ends, constants)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path
    )
    return path


def exported(path, module, example, dynamo=False):
    torch.onnx.export(module.eval(), (example,), path, dynamo=dynamo, verbose=False)
    return path
