"""Writes policy.onnx: a small network that imitates a trot written by hand. It takes a second.

It stands in for a policy from Isaac Lab or mjlab, and takes the observation of falter.toml.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

# For each leg, in the policy's order: where its hip is, in m, and which half of the gait it has.
HIP_X = np.array([0.2, 0.2, -0.2, -0.2])
HIP_Y = np.array([0.11, -0.11, 0.11, -0.11])
HALF = np.array([1.0, -1.0, -1.0, 1.0])
LEG_LENGTH = 0.28
PERIOD = 0.4
LIFT = 0.08
ACTION_SCALE = 0.25

# How far each entry of the observation reaches. The trot does not read those with 0.
REACHES = np.concatenate(
    [
        [1.0, 1.0, 0.0],  # the base's linear velocity
        [0.5, 0.5, 0.0],  # its angular velocity, times 0.25
        [0.4, 0.4, 0.0],  # gravity
        [1.0, 0.5, 1.0],  # the command
        [1.0, 1.0],  # the clock
    ]
)
HIDDEN = 256


def trot(observations: np.ndarray) -> np.ndarray:
    """The joints' offsets from the default pose, over the action scale."""
    vx, vy, _, roll_rate, pitch_rate, _, gx, gy, _, ahead, left, turn, sin, cos = observations.T[
        :, :, None
    ]
    lift = LIFT * np.maximum(HALF * sin, 0)
    sweep = -HALF * cos * PERIOD / 4
    # A robot that goes too fast puts its feet ahead of itself, which slows it.
    foot_x = sweep * (ahead - turn * HIP_Y) + 0.03 * (vx - ahead)
    foot_y = sweep * (left + turn * HIP_X) + 0.08 * (vy - left)
    # The legs on the side that dips get longer.
    lift -= HIP_X * (0.4 * gx + 0.05 * pitch_rate) + HIP_Y * (0.8 * gy - 0.1 * roll_rate)
    roll = foot_y / LEG_LENGTH
    hip = (lift - foot_x) / LEG_LENGTH
    knee = -2 * lift / LEG_LENGTH
    return np.stack([roll, hip, knee], axis=2).reshape(-1, 12) / ACTION_SCALE


def fit() -> dict[str, np.ndarray]:
    """The hidden layer is random, and the output layer is its least-squares fit to the trot."""
    random = np.random.default_rng(0)
    observations = random.uniform(-1, 1, (8000, len(REACHES))) * REACHES
    phases = random.uniform(0, 2 * np.pi, len(observations))
    observations[:, -2:] = np.c_[np.sin(phases), np.cos(phases)]
    # Each neuron reads the clock and two other entries, which suits the trot's products.
    weights = np.zeros((len(REACHES), HIDDEN))
    weights[-2:] = random.normal(0, 1, (2, HIDDEN))
    for neuron in range(HIDDEN):
        read = random.choice(np.flatnonzero(REACHES[:-2]), 2, replace=False)
        weights[read, neuron] = random.normal(0, 0.3, 2) / REACHES[read]
    biases = random.normal(0, 0.7, HIDDEN)
    features = np.c_[np.tanh(observations @ weights + biases), np.ones(len(observations))]
    ridge = 0.01 * np.eye(HIDDEN + 1)
    output = np.linalg.solve(features.T @ features + ridge, features.T @ trot(observations))
    return {"w1": weights, "b1": biases, "w2": output[:-1], "b2": output[-1]}


def main() -> None:
    graph = helper.make_graph(
        [
            helper.make_node("Gemm", ["obs", "w1", "b1"], ["sums"]),
            helper.make_node("Tanh", ["sums"], ["hidden"]),
            helper.make_node("Gemm", ["hidden", "w2", "b2"], ["actions"]),
        ],
        "trot",
        [helper.make_tensor_value_info("obs", TensorProto.FLOAT, [1, len(REACHES)])],
        [helper.make_tensor_value_info("actions", TensorProto.FLOAT, [1, 12])],
        [numpy_helper.from_array(array.astype(np.float32), name) for name, array in fit().items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, Path(__file__).with_name("policy.onnx"))


if __name__ == "__main__":
    main()
