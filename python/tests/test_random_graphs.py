"""Random ONNX graphs give natively what they give in ONNX Runtime."""

import math
import os

import falter
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

CASES = int(os.environ.get("FALTER_RANDOM_GRAPHS", 300))
STEPS = 4
ACTIVATIONS = "Relu Tanh Sigmoid Elu LeakyRelu Selu Softplus Softsign Neg Abs Erf Sin HardSigmoid"


class RandomGraph:
    """Grows a graph node by node. Every value is a name with its shape."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.opset = self.pick([11, 13, 17, 18, 21])
        self.nodes, self.constants = [], []
        count = self.pick([1, 1, 2, 3])
        middle = self.pick([(), (), (2,), (3,)])
        self.inputs = {f"in{i}": (1, *middle, self.size()) for i in self.rng.permutation(count)}
        self.memory = {}

        parts = [self.maybe_scale(value) for value in self.inputs.items()]
        if self.pick([True, False]):
            parts = [self.flatten(part) for part in parts]
        value = self.concat(parts, len(parts[0][1]) - 1)
        steps = [self.dense, self.gemm, self.activation, self.maybe_scale, self.branch, self.clip]
        steps += [self.reshape, self.transpose, self.slice, self.gather, self.split, self.softmax]
        steps += [self.reduce, self.normalise, self.recur, self.squeeze, self.flatten]
        for _ in range(self.rng.integers(2, 8)):
            value = self.pick(steps)(value)
        value = self.gemm(value)
        self.output = self.pick([self.activation, self.split, self.reshape, self.dense])(value)

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def size(self):
        return int(self.rng.integers(2, 7))

    def axis(self, shape):
        """A random axis, and the same as a graph may write it."""
        axis = int(self.rng.integers(len(shape)))
        return axis, self.pick([axis, axis - len(shape)])

    def constant(self, array):
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def weights(self, *shape):
        return self.constant(np.asarray(0.7 * self.rng.standard_normal(shape), np.float32))

    def integers(self, values):
        return self.constant(np.array(values, np.int64))

    def node(self, operator, *inputs, outputs=1, **attributes):
        names = [f"v{len(self.nodes)}_{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names[0] if outputs == 1 else names

    def with_list(self, operator, name, key, values, since, **attributes):
        """An operator whose list moved from an attribute to an input in version `since`."""
        if self.opset < since:
            return self.node(operator, name, **{key: values}, **attributes)
        return self.node(operator, name, self.integers(values), **attributes)

    def activation(self, value):
        return self.node(self.pick(ACTIVATIONS.split()), value[0]), value[1]

    def maybe_scale(self, value):
        name, shape = value
        sides = [self.pick([side, 1]) for side in shape[self.rng.integers(len(shape) + 1) :]]
        operator = self.pick(["Add", "Sub", "Mul", "Div", "Min", "Max", "Identity"])
        constant = self.constant(np.asarray(self.rng.uniform(0.5, 2, sides), np.float32))
        operands = [name, constant][:: 1 if operator == "Div" else self.pick([1, -1])]
        return self.node(operator, *([name] if operator == "Identity" else operands)), shape

    def clip(self, value):
        low, high = (self.constant(np.array(bound, np.float32)) for bound in (-0.5, 0.8))
        return self.node("Clip", value[0], *self.pick([[low], ["", high], [low, high]])), value[1]

    def dense(self, value, width=None):
        name, shape = value
        width = width or self.size()
        product = self.node("MatMul", name, self.weights(shape[-1], width))
        return self.node("Add", self.weights(width), product), (*shape[:-1], width)

    def gemm(self, value):
        name, (rows, inputs) = self.flatten(value)
        outputs, transposed = self.size(), self.pick([0, 1])
        weights = self.weights(*(inputs, outputs)[:: -1 if transposed else 1])
        bias = self.pick([None, (), (1,), (outputs,), (1, outputs), (rows, 1)])
        factors = self.pick([{}, {}, {"alpha": 0.5, "beta": -2.0}])
        operands = [name, weights] + ([] if bias is None else [self.weights(*bias)])
        return self.node("Gemm", *operands, transB=transposed, **factors), (rows, outputs)

    def branch(self, value):
        other = self.activation(self.pick([value, self.dense(value, value[1][-1])]))
        if self.pick([True, False]):
            return self.concat([other, value], self.axis(value[1])[0])
        return self.node(self.pick(["Add", "Sub", "Mul", "Max"]), value[0], other[0]), value[1]

    def concat(self, parts, axis):
        shape = list(parts[0][1])
        shape[axis] = sum(part[1][axis] for part in parts)
        stated = self.pick([axis, axis - len(shape)])
        return self.node("Concat", *(part[0] for part in parts), axis=stated), tuple(shape)

    def flatten(self, value):
        name, shape = value
        axis = 1 if shape[0] == 1 and len(shape) > 1 else int(self.rng.integers(len(shape)))
        flat = (math.prod(shape[:axis]), math.prod(shape[axis:]))
        return self.node("Flatten", name, axis=self.pick([axis, axis - len(shape)])), flat

    def reshape(self, value):
        count = math.prod(value[1])
        side = self.pick([side for side in range(1, count + 1) if count % side == 0])
        sides = self.integers(self.pick([[1, side, -1], [-1, side, count // side]]))
        return self.node("Reshape", value[0], sides), (1, side, count // side)

    def squeeze(self, value):
        axis, stated = self.axis((*value[1], 1))
        wider = self.with_list("Unsqueeze", value[0], "axes", [stated], 13)
        return self.with_list("Squeeze", wider, "axes", [axis], 13), value[1]

    def transpose(self, value):
        order = self.rng.permutation(len(value[1])).tolist()
        return self.node("Transpose", value[0], perm=order), tuple(value[1][i] for i in order)

    def along(self, shape, axis, length):
        return (*shape[:axis], length, *shape[axis + 1 :])

    def slice(self, value):
        name, shape = value
        axis, stated = self.axis(shape)
        start, end, step = self.pick([(0, 2**62, 2), (-2, 99, 1), (-1, -99, -1), (99, 0, -2)])
        length = len(range(shape[axis])[start:end:step])
        lists = (self.integers([number]) for number in (start, end, stated, step))
        return (
            (self.node("Slice", name, *lists), self.along(shape, axis, length)) if length else value
        )

    def gather(self, value):
        name, shape = value
        axis, stated = self.axis(shape)
        indices = self.integers(self.rng.integers(-shape[axis], shape[axis], 2))
        return self.node("Gather", name, indices, axis=stated), self.along(shape, axis, 2)

    def split(self, value):
        name, shape = value
        if shape[-1] < 2:
            return value
        lengths, kept = [1, shape[-1] - 1], self.pick([0, 1])
        parts = self.with_list("Split", name, "split", lengths, 13, axis=-1, outputs=2)
        return parts[kept], (*shape[:-1], lengths[kept])

    def softmax(self, value):
        operator = self.pick(["Softmax", "LogSoftmax"])
        return self.node(operator, value[0], axis=self.axis(value[1])[1]), value[1]

    def reduce(self, value):
        name, shape = value
        operator = self.pick(["ReduceMean", "ReduceSum", "ReduceMax", "ReduceL2"])
        since = 13 if operator == "ReduceSum" else 18
        total = self.with_list(operator, name, "axes", [self.axis(shape)[1]], since)
        return self.node("Sub", name, total), shape

    def normalise(self, value):
        name, shape = value
        if self.opset >= 17 and self.pick([True, False]):
            axis, stated = self.axis(shape)
            parts = [self.weights(*shape[axis:]) for _ in range(2)]
            return self.node("LayerNormalization", name, *parts, axis=stated, epsilon=0.1), shape
        parts = [self.weights(shape[1]) for _ in range(3)]
        variance = self.constant(self.rng.uniform(0.5, 2, shape[1]).astype(np.float32))
        return self.node("BatchNormalization", name, *parts, variance), shape

    def recur(self, value):
        name, (steps, inputs) = self.flatten(value)
        sequence = self.node("Reshape", name, self.integers([steps, 1, inputs]))
        operator, gates, parts = self.pick([("LSTM", 4, 2), ("GRU", 3, 1)])
        width = self.size()
        weights = [self.weights(1, gates * width, side) for side in (inputs, width)]
        bias = self.pick(["", self.weights(1, 2 * gates * width)])
        # The names say nothing, so only the wiring can pair the inputs with the outputs.
        before = [f"extra{len(self.memory) + i}" for i in range(self.pick([0, parts]))]
        reset = {"linear_before_reset": self.pick([0, 1])} if operator == "GRU" else {}
        operands = [sequence, *weights, bias, "", *before]
        every, *after = self.node(
            operator, *operands, outputs=1 + parts, hidden_size=width, **reset
        )
        self.memory |= {
            one: (other, (1, 1, width)) for one, other in zip(before, after, strict=False)
        }
        return every, (steps, 1, 1, width)

    def save(self, path):
        def ends(values):
            return [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in values]

        self.nodes.append(helper.make_node("Identity", [self.output[0]], ["action"]))
        inputs = [*self.inputs.items(), *((name, to[1]) for name, to in self.memory.items())]
        outputs = [*self.memory.values(), ("action", self.output[1])]
        graph = helper.make_graph(self.nodes, "random", ends(inputs), ends(outputs), self.constants)
        opsets = [helper.make_opsetid("", self.opset)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)

    def in_onnx_runtime(self, path, observations):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(path, options)
        state = {name: np.zeros(shape, np.float32) for name, (_, shape) in self.memory.items()}
        for observation in observations:
            wanted = ["action", *(name for name, _ in self.memory.values())]
            action, *after = session.run(wanted, observation | state)
            state = dict(zip(state, after, strict=True))
            yield action.ravel()


@pytest.mark.parametrize("first_seed", range(0, CASES, 100))
def test_a_random_graph_runs_natively_as_in_onnx_runtime(first_seed):
    for seed in range(first_seed, first_seed + 100):
        graph = RandomGraph(seed)
        graph.save("graph.onnx")
        observations = [
            {
                name: graph.rng.standard_normal(shape, np.float32)
                for name, shape in graph.inputs.items()
            }
            for _ in range(STEPS)
        ]
        shown = falter.inspect("graph.onnx", observations=observations, sequence=True)
        assert "runs" not in shown, f"seed {seed}: {shown['runs']}"
        expected = np.array(list(graph.in_onnx_runtime("graph.onnx", observations)))
        tolerance = 1e-4 * max(1, np.abs(expected).max())
        np.testing.assert_allclose(shown.actions, expected, atol=tolerance, err_msg=f"seed {seed}")
