"""Steps a second on one core, policy included, beside the usual ways to run an agent.

python benchmarks/throughput.py [cartpole] [lunar_lander] [python_agent]

It also needs `pip install envpool`.
"""

import os
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import envpool
import gymnasium
import numpy as np
import torch
from common import PACKAGE, falter, main, spread, zoo
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

# A peer is given the best of these numbers of environments.
WIDTHS = (256, 1024, 4096, 16384)
ROUNDS = 5


def load(name: str, env: gymnasium.Env) -> PPO:
    # The file's own spaces and schedules are pickles that need the old Gym.
    replaced = {"observation_space": env.observation_space, "action_space": env.action_space}
    replaced |= dict.fromkeys(("learning_rate", "lr_schedule", "clip_range"), 0.0)
    return PPO.load(zoo(name), custom_objects=replaced, device="cpu")


@torch.inference_mode()
def batched_rate(envs: Any, width: int, model: PPO) -> float:
    actor = torch.nn.Sequential(model.policy.mlp_extractor.policy_net, model.policy.action_net)
    seen, _ = envs.reset()
    rounds, started = 3_000_000 // width, time.perf_counter()
    for _ in range(rounds):
        seen, *_ = envs.step(actor(torch.from_numpy(seen)).argmax(dim=1).numpy())
    return rounds * width / (time.perf_counter() - started)


def cartpole() -> None:
    model = load("ppo/CartPole-v1", gymnasium.make("CartPole-v1"))
    makers = {
        "Gymnasium's NumPy vector environment": lambda width: gymnasium.make_vec(
            "CartPole-v1", width, "vector_entry_point"
        ),
        "EnvPool": lambda width: envpool.make_gymnasium(
            "CartPole-v1", num_envs=width, num_threads=1
        ),
    }
    test = ["--env", "cartpole", "--agent", zoo("ppo/CartPole-v1"), "--threads", 1]
    rounds = []
    for _ in range(ROUNDS):
        peers = {
            name: max(batched_rate(make(width), width, model) for width in WIDTHS)
            for name, make in makers.items()
        }
        rounds.append((falter("run", *test, "--random", 40_000), peers))
    report("CartPole, native", rounds)


def lunar_lander() -> None:
    env = gymnasium.make("LunarLander-v3")
    model = load("ppo/LunarLander-v2", env)
    test = ["--env", "gym:LunarLander-v3", "--agent", zoo("ppo/LunarLander-v2"), "--workers", 1]
    rounds = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        _, lengths = evaluate_policy(model, env, 50, return_episode_rewards=True)
        peers = {"evaluate_policy": sum(lengths) / (time.perf_counter() - started)}
        rounds.append((falter("run", *test, "--random", 500, program=PACKAGE), peers))
    report("LunarLander, one worker", rounds)


def python_agent() -> None:
    """The same agent as a PyTorch module. A run of one episode gives the time to start."""
    os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    test = ["--env", "gym:LunarLander-v3", "--agent", "py:lander_agent:module", "--workers", 1]
    runs = [("--random", 1), ("--random", 400), ("--random", 400, "--agent-batch", 32)]
    rounds = [[falter("run", *test, *run, program=PACKAGE) for run in runs] for _ in range(ROUNDS)]
    walls, steps = (
        np.array([[run[k] for run in one] for one in rounds]) for k in ("wall", "steps")
    )
    start = np.median(walls[:, 0])
    print(f"Starting takes {start:.1f} s")
    for label, spent in (("Once started", start), ("Whole process", 0)):
        alone, batched = (steps[:, 1:] / (walls[:, 1:] - spent)).T
        print(
            f"{label}: {np.median(alone):,.0f} steps/s, and with --agent-batch 32 "
            f"{np.median(batched):,.0f}, {spread(batched / alone)} times as many"
        )


def report(label: str, rounds: list[tuple[dict[str, Any], dict[str, float]]]) -> None:
    """A round has a run of falter's, and each peer's steps a second."""
    ours = np.array([run["steps"] / run["wall"] for run, _ in rounds])
    print(f"{label}, whole process: {np.median(ours):,.0f} steps/s")
    for name in rounds[0][1]:
        rates = [peers[name] for _, peers in rounds]
        print(f"  {name}: {np.median(rates):,.0f} steps/s; faster by {spread(ours / rates)}")


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    main(cartpole, lunar_lander, python_agent)
