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


def exported(path, module, example, dynamo=False, **options):
    torch.onnx.export(module.eval(), (example,), path, dynamo=dynamo, verbose=False, **options)
    return path


def beyond_native(x):
    """Leaves `x` as it is, by way of an operator that only ONNX Runtime has."""
    return x + 0 * torch.floor(x)


class Recurrent(torch.nn.Module):
    """An LSTM or a GRU whose state goes in and out, as Isaac Lab and rsl_rl export it."""

    def __init__(self, rnn, head, natively=True):
        super().__init__()
        self.rnn, self.head, self.natively = rnn, head, natively

    def forward(self, x, h, c=None):
        x = x if self.natively else beyond_native(x)
        output, state = self.rnn(x[None], h if c is None else (h, c))
        return self.head(output[0]), *([state] if c is None else state)

    def export(self, path, dynamo=False):
        parts = "hc" if isinstance(self.rnn, torch.nn.LSTM) else "h"
        state = [torch.zeros(self.rnn.num_layers, 1, self.rnn.hidden_size) for _ in parts]
        torch.onnx.export(
            self.eval(),
            (torch.zeros(1, self.rnn.input_size), *state),
            path,
            input_names=["obs", *(f"{part}_in" for part in parts)],
            output_names=["actions", *(f"{part}_out" for part in parts)],
            dynamo=dynamo,
            verbose=False,
        )
        return path
