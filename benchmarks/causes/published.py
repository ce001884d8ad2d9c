"""The three tasks of Mazouni, Spieker, Gotlieb and Acher, "Policy Testing with MDPFuzz
(Replicability Study)" (ISSTA 2024). The margin is the return, or for ACAS Xu the least distance.

The first two are compiled with Numba, as the measurements need some 100,000 episodes of each.
"""

import io
import math
import zipfile
from pathlib import Path

import numba
import numpy as np
from task import Field, Task

DATA = Path(__file__).parents[3] / "shared" / "data"


def dense_layers(archive: Path, names: list[str]) -> tuple[np.ndarray, ...]:
    """The weights and the biases, in turn, of these layers of a Stable-Baselines3 policy."""
    import torch

    with zipfile.ZipFile(archive) as files:
        saved = torch.load(io.BytesIO(files.read("policy.pth")), map_location="cpu")
    return tuple(saved[f"{name}.{part}"].numpy() for name in names for part in ("weight", "bias"))


@numba.njit
def balanced_steps(start: np.ndarray, layers: tuple[np.ndarray, ...]) -> int:
    """Gymnasium's CartPole-v1, for up to 400 steps."""
    w0, b0, w1, b1, w2, b2 = layers
    x, speed, angle, spin = start
    for step in range(1, 400):
        seen = np.array([x, speed, angle, spin], dtype=np.float32)
        hidden = np.maximum(w0 @ seen + b0, np.float32(0))
        values = w2 @ np.maximum(w1 @ hidden + b1, np.float32(0)) + b2
        force = 10.0 if values[1] > values[0] else -10.0
        sin, cos = math.sin(angle), math.cos(angle)
        push = (force + 0.05 * spin**2 * sin) / 1.1
        turn = (9.8 * sin - cos * push) / (0.5 * (4 / 3 - 0.1 * cos**2 / 1.1))
        x += 0.02 * speed
        speed += 0.02 * (push - 0.05 * turn * cos / 1.1)
        angle += 0.02 * spin
        spin += 0.02 * turn
        if abs(x) > 2.4 or abs(angle) > math.radians(12):
            return step
    return 400


class CartPole(Task):
    name = "cartpole"

    def __init__(self) -> None:
        self.fields = [Field(name, -0.05, 0.05) for name in ("x", "speed", "angle", "spin")]
        names = [f"q_net.q_net.{layer}" for layer in (0, 2, 4)]
        self.layers = dense_layers(DATA / "fuzzing" / "cartpole-dqn.zip", names)

    def play(self, point: np.ndarray, seed: int) -> tuple[float, bool]:
        steps = balanced_steps(0.1 * point - 0.05, self.layers)
        return steps - 399.5, steps < 400


TURN_RATES = np.radians([0.0, 1.5, -1.5, 3.0, -3.0])
INPUT_MEANS = np.array([19791.091, 0, 0, 650, 600])
INPUT_RANGES = np.array([60261, 2 * math.pi, 2 * math.pi, 1100, 1200])


@numba.njit
def wrapped(angle: float) -> float:
    return (angle + math.pi) % (2 * math.pi) - math.pi


@numba.njit
def encounter(point: np.ndarray) -> tuple[float, float, float, float, float]:
    """Our speed, and the intruder's x, y, heading and speed. We head north, along y."""
    speed = 10 + 1090 * point[0]
    distance = 1000 + 59261 * point[1]
    bearing = math.pi * (2 * point[2] - 1)
    x, y = -distance * math.sin(bearing), distance * math.cos(bearing)
    turn = point[3] * wrapped(bearing + math.pi)
    # On a collision course, the two have the same speed across the line of sight.
    across = math.sin(turn - bearing)
    its_speed = -speed * math.sin(bearing) / across if abs(across) > 1e-9 else math.inf
    return speed, x, y, math.pi / 2 + turn, its_speed


@numba.njit
def least_distance(point: np.ndarray, networks: tuple[np.ndarray, ...], fixed: int) -> float:
    """In feet, over 100 steps, under the networks' advice or, if it is not −1, a fixed advisory."""
    first, first_bias, inner, inner_bias, last, last_bias = networks
    speed, x, y, its_heading, its_speed = encounter(point)
    heading, advisory, least = math.pi / 2, 0, math.hypot(x, y)
    for _ in range(100):
        if fixed < 0:
            bearing = wrapped(math.atan2(y, x) - heading)
            seen = [math.hypot(x, y), bearing, wrapped(its_heading - heading), speed, its_speed]
            flow = (np.array(seen) - INPUT_MEANS) / INPUT_RANGES
            flow = np.maximum(first[advisory] @ flow + first_bias[advisory], 0.0)
            for layer in range(5):
                flow = np.maximum(inner[advisory, layer] @ flow + inner_bias[advisory, layer], 0.0)
            advisory = np.argmin(last[advisory] @ flow + last_bias[advisory])
        heading += 0.1 * TURN_RATES[advisory if fixed < 0 else fixed]
        x += 0.1 * (its_speed * math.cos(its_heading) - speed * math.cos(heading))
        y += 0.1 * (its_speed * math.sin(its_heading) - speed * math.sin(heading))
        least = min(least, math.hypot(x, y))
    return least


class AcasXu(Task):
    name = "acas-xu"

    def __init__(self) -> None:
        import onnx

        self.fields = [
            Field("speed", 10, 1100),
            Field("range", 1000, 60261),
            Field("bearing", -math.pi, math.pi),
            Field("heading"),
        ]
        paths = [DATA / "fuzzing" / f"ACASXU_run2a_{n}_2_batch_2000.onnx" for n in range(1, 6)]
        graphs = [onnx.load(path).graph for path in paths]
        tensors = [
            {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
            for graph in graphs
        ]

        def stack(*names: str) -> np.ndarray:
            rows = [[own[name] for name in names] for own in tensors]
            return np.ascontiguousarray(np.array(rows, dtype=float).squeeze())

        inner = [[f"{part}{layer}" for layer in range(1, 6)] for part in "WB"]
        groups = [["W0"], ["B0"], *inner, ["W6"], ["B6"]]
        self.networks = tuple(stack(*names) for names in groups)

    def is_valid(self, point: np.ndarray) -> bool:
        return 0 <= encounter(point)[4] <= 1200 and any(
            least_distance(point, self.networks, hard) >= 200 for hard in (3, 4)
        )

    def play(self, point: np.ndarray, seed: int) -> tuple[float, bool]:
        margin = least_distance(point, self.networks, -1) - 200
        return margin, margin < 0


# The first seed whose terrain makes the agent crash at any of the extreme forces.
TERRAIN = 3


class FixedForce:
    """Stands in for the lander's generator, and answers its two draws of the initial force."""

    def __init__(self, force: list[float]) -> None:
        self.force = force
        self.rng = np.random.default_rng(TERRAIN)

    def uniform(self, low: float, high: float, size: tuple[int] | None = None) -> object:
        return self.force.pop(0) if high == 1000 else self.rng.uniform(low, high, size)


class LunarLander(Task):
    name = "lunar-lander"

    def __init__(self) -> None:
        self.fields = [Field(name, -1000, 1000) for name in ("force_x", "force_y")]
        names = ["mlp_extractor.policy_net.0", "mlp_extractor.policy_net.2", "action_net"]
        self.layers = dense_layers(DATA / "zoo/ppo/LunarLander-v2_1/LunarLander-v2.zip", names)

    def play(self, point: np.ndarray, seed: int) -> tuple[float, bool]:
        from gymnasium.envs.box2d import lunar_lander

        w0, b0, w1, b1, w2, b2 = self.layers
        lander = lunar_lander.LunarLander()
        lander.np_random = FixedForce(list(2000 * point - 1000))
        seen, _ = lander.reset()
        total = 0.0
        for _ in range(1000):
            action = np.argmax(w2 @ np.tanh(w1 @ np.tanh(w0 @ seen + b0) + b1) + b2)
            seen, reward, terminated, _, _ = lander.step(action)
            total += reward
            if terminated:
                break
        return float(total), bool(terminated and reward == -100)


PUBLISHED = {task.name: task for task in (CartPole, AcasXu, LunarLander)}
