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
import torch
from common import PACKAGE, falter, main, zoo
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

# A peer is given the best of these numbers of environments.
WIDTHS = (256, 1024, 4096, 16384)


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
    peers = {
        name: max(batched_rate(make(width), width, model) for width in WIDTHS)
        for name, make in makers.items()
    }
    run = falter(
        "run",
        "--env",
        "cartpole",
        "--agent",
        zoo("ppo/CartPole-v1"),
        "--random",
        40_000,
        "--threads",
        1,
    )
    report("CartPole, native", run, peers)


def lunar_lander() -> None:
    env = gymnasium.make("LunarLander-v3")
    model, started = load("ppo/LunarLander-v2", env), time.perf_counter()
    _, lengths = evaluate_policy(model, env, 50, return_episode_rewards=True)
    peers = {"evaluate_policy": sum(lengths) / (time.perf_counter() - started)}
    test = ["--env", "gym:LunarLander-v3", "--agent", zoo("ppo/LunarLander-v2")]
    report(
        "LunarLander, one worker",
        falter("run", *test, "--random", 500, "--workers", 1, program=PACKAGE),
        peers,
    )


def python_agent() -> None:
    """The same agent as a PyTorch module. A run of one episode gives the time to start."""
    os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    test = ["--env", "gym:LunarLander-v3", "--agent", "py:lander_agent:module", "--workers", 1]
    start = falter("run", *test, "--random", 1, program=PACKAGE)["wall"]
    print(f"Starting takes {start:.1f} s")
    for size in (1, 32):
        run = falter("run", *test, "--random", 400, "--agent-batch", size, program=PACKAGE)
        whole, playing = (run["steps"] / (run["wall"] - spent) for spent in (0, start))
        print(f"--agent-batch {size}: {whole:,.0f} steps/s, and {playing:,.0f} once started")


def report(label: str, run: dict[str, Any], peers: dict[str, float]) -> None:
    ours = run["steps"] / run["wall"]
    print(f"{label}, whole process: {ours:,.0f} steps/s")
    for name, rate in peers.items():
        print(f"  {name}: {rate:,.0f} steps/s; falter is {ours / rate:.1f} times as fast")


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    main(cartpole, lunar_lander, python_agent)
