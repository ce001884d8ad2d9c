"""Checks PPO in releases of Stable-Baselines3 that had a fault, and in those that fixed it.

    python benchmarks/old_releases.py FOLDER

The releases are unpacked into FOLDER without their dependencies, beside gym 0.17.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import falter
import numpy as np

RELEASES = ("0.7.0", "0.8.0", "0.9.0", "0.10.0", "1.3.0", "1.4.0")


def old_env(task: falter.Task) -> Any:
    """The task as gym 0.17 would present it, with its TimeLimit wrapper's flag."""
    import gym

    def converted(space: Any) -> Any:
        is_box = hasattr(space, "low")
        return gym.spaces.Box(space.low, space.high) if is_box else gym.spaces.Discrete(space.n)

    class Old(gym.Env):
        def __init__(self) -> None:
            self.env = task.make_env()
            self.observation_space = converted(self.env.observation_space)
            self.action_space = converted(self.env.action_space)

        def reset(self) -> Any:
            return self.env.reset()[0]

        def step(self, action: Any) -> Any:
            observation, reward, terminated, truncated, _ = self.env.step(action)
            info = {"TimeLimit.truncated": True} if truncated else {}
            return observation, reward, terminated or truncated, info

    return Old()


class Agent:
    def __init__(self, model: Any) -> None:
        self.model = model

    def act(self, observations: np.ndarray) -> Any:
        return self.model.predict(observations, deterministic=True)[0]

    def value(self, observations: np.ndarray) -> Any:
        import torch

        return self.model.policy.forward(torch.as_tensor(observations))[1]


@falter.declare(steps=1664, gae_lambda=0.7)
def train(task: falter.Task) -> Agent:
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv

    adam = {"betas": (0.5, 0.99), "eps": 1e-5}
    network = {"net_arch": [{"pi": [32], "vf": [32]}], "log_std_init": -0.5}
    model = PPO(
        "MlpPolicy",
        DummyVecEnv([lambda: old_env(task)] * 16),
        learning_rate=lambda remaining: 0.02 * max(remaining, 0) * 1664 / task.steps,
        n_steps=8,
        batch_size=128,
        n_epochs=3,
        gamma=task.gamma,
        gae_lambda=0.7,
        seed=task.seed,
        policy_kwargs={**network, "optimizer_kwargs": adam},
    )
    return Agent(model.learn(task.steps))


def unpacked(folder: Path, requirement: str) -> str:
    target = folder / requirement.replace("==", "-")
    if not target.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
        subprocess.run([*pip, target, requirement], check=True)
    return str(target.resolve())


if __name__ == "__main__":
    from common import PACKAGE

    folder = Path(sys.argv[1])
    for release in RELEASES:
        packages = (f"stable-baselines3=={release}", "gym==0.17.3", "six")
        path = [*(unpacked(folder, package) for package in packages), str(Path(__file__).parent)]
        print(f"\n== Stable-Baselines3 {release}", flush=True)
        command = [
            *PACKAGE,
            "check-trainer",
            "--trainer",
            "py:old_releases:train",
            "--seed",
            "1000",
        ]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(path)}
        subprocess.run(command, cwd=folder, env=environment, check=False)
