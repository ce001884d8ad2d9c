"""Train the demo's Parking agent and write it as ONNX.

    python scripts/train_demo_agent.py assets/demo-agent.onnx

The bicycle model is differentiable, so the policy learns by gradient descent through whole
episodes. It uses no recorded data and no other agent. Needs `torch` and `onnx`.
"""

import argparse
import math
from pathlib import Path

import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

CARS = 256
HORIZON = 32  # steps
TICK = 1 / 15  # s
GOAL_WEIGHTS = torch.tensor([1, 0.3, 0, 0, 0.02, 0.02])
# Observations give positions in units of 100 m, far too small for a fresh network.
INPUT_SCALE = torch.tensor([10.0, 10, 1, 1, 1, 1] * 2)


def observe(x: Tensor, y: Tensor, heading: Tensor, speed: Tensor) -> Tensor:
    cos, sin = heading.cos(), heading.sin()
    return torch.stack([x / 100, y / 100, speed * cos / 5, speed * sin / 5, cos, sin], dim=1)


def intrusion(x: Tensor, y: Tensor, heading: Tensor, goal_x: Tensor, side: Tensor) -> Tensor:
    """How far, in metres, the car's corners reach into spots other than the goal."""
    ahead = torch.tensor([[2.5], [2.5], [-2.5], [-2.5]])
    left = torch.tensor([[1.0], [-1.0], [1.0], [-1.0]])
    cos, sin = heading.cos(), heading.sin()
    along, across = x + ahead * cos - left * sin, y + ahead * sin + left * cos
    beside_goal = torch.minimum(side * across - 10.7, (along - goal_x).abs() - 2.2)
    opposite_row = -side * across - 10.7
    # Far from the goal a row is a wall. Near it, too much fear keeps the car out for good.
    fear = 1 + 3 * ((x - goal_x).abs() - 5).sigmoid().detach()
    return (fear * beside_goal.relu() + 4 * opposite_row.relu()).sum(dim=0)


def episode_loss(policy: nn.Sequential, caution: float) -> tuple[Tensor, float]:
    """The mean cost of a batch of random episodes, and the share of them that parked."""
    spot = torch.randint(20, (CARS,))
    goal_x, side = 4.0 * (spot % 10) - 22, torch.where(spot < 10, 1.0, -1.0)
    speed = torch.zeros(CARS)
    goal = observe(goal_x, 14 * side, side * math.pi / 2, speed)
    x, y = 20 * torch.rand(CARS) - 10, 10 * torch.rand(CARS) - 5
    heading = 2 * math.pi * torch.rand(CARS)
    cost, parked = torch.zeros(CARS), torch.zeros(CARS, dtype=torch.bool)
    seen = observe(x, y, heading, speed)
    for step in range(HORIZON):
        drive = policy[:-1](torch.cat([seen, goal], dim=1) * INPUT_SCALE)
        # A few chaotic episodes would otherwise drown the gradient of all the others.
        drive.register_hook(lambda slope: slope.clamp(-0.5 / CARS, 0.5 / CARS))
        action = drive.tanh()
        # A saturated tanh passes no gradient, and a bad habit would stay.
        cost = cost + 0.002 * (drive.abs() - 2).relu().square().sum(dim=1)
        slip = ((math.pi / 4 * action[:, 1]).tan() / 2).atan()
        for _ in range(3):
            travel = speed * TICK
            x, y = x + travel * (heading + slip).cos(), y + travel * (heading + slip).sin()
            heading = heading + travel * slip.sin() / 2.5
            speed = speed + 5 * action[:, 0] * TICK
        seen = observe(x, y, heading, speed)
        distance = (((seen - goal).abs() * GOAL_WEIGHTS).sum(dim=1) + 1e-3).sqrt()
        lateness = 0.2 + step / HORIZON
        cost = cost + lateness * distance + caution * intrusion(x, y, heading, goal_x, side)
        parked |= distance < 0.12
    return cost.mean(), parked.float().mean().item()


def to_onnx(policy: nn.Sequential) -> onnx.ModelProto:
    keys = ["observation", "desired_goal"]
    constants = [numpy_helper.from_array(INPUT_SCALE.numpy(), "scale")]
    nodes = [
        helper.make_node("Concat", keys, ["joined"], axis=1),
        helper.make_node("Mul", ["joined", "scale"], ["h0"]),
    ]
    for i, module in enumerate(policy):
        source, target = f"h{i}", "action" if i == len(policy) - 1 else f"h{i + 1}"
        if isinstance(module, nn.Linear):
            constants.append(numpy_helper.from_array(module.weight.detach().numpy(), f"w{i}"))
            constants.append(numpy_helper.from_array(module.bias.detach().numpy(), f"b{i}"))
            nodes.append(helper.make_node("Gemm", [source, f"w{i}", f"b{i}"], [target], transB=1))
        else:
            operator = "Relu" if isinstance(module, nn.ReLU) else "Tanh"
            nodes.append(helper.make_node(operator, [source], [target]))
    inputs = [helper.make_tensor_value_info(key, TensorProto.FLOAT, ["n", 6]) for key in keys]
    output = helper.make_tensor_value_info("action", TensorProto.FLOAT, ["n", 2])
    graph = helper.make_graph(nodes, "parking", inputs, [output], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the demo's Parking agent.")
    parser.add_argument("out", type=Path)
    parser.add_argument("--updates", type=int, default=3000)
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    policy = nn.Sequential(
        *(nn.Linear(12, 128), nn.ReLU()),
        *(nn.Linear(128, 128), nn.ReLU()),
        *(nn.Linear(128, 64), nn.ReLU()),
        *(nn.Linear(64, 2), nn.Tanh()),
    )
    optimiser = torch.optim.Adam(policy.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=args.updates)
    for update in range(args.updates):
        # A car that fears its neighbours from the start never learns to enter the row.
        loss, parked = episode_loss(policy, caution=0.03 + 0.15 * update / args.updates)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        if update % 200 == 0:
            print(f"update {update}: cost {loss.item():.3f}, parked {parked:.0%}", flush=True)
    onnx.save(to_onnx(policy), args.out)


if __name__ == "__main__":
    main()
