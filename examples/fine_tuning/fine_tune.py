"""Fine-tunes the RL Zoo's A2C Pendulum agent on its causes of failure, and measures what that did.

python examples/fine_tuning/fine_tune.py rl-trained-agents/a2c/Pendulum-v1_1/Pendulum-v1.zip

A second copy trains for the same steps on ordinary scenarios alone, so that the causes are not
credited with what any further training would have done.
"""

import argparse
from pathlib import Path
from typing import Any

import falter
import gymnasium
import torch
from stable_baselines3 import A2C
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

CONFIG = Path(__file__).with_name("falter.toml")
# The Zoo trained this agent in 8 environments, with a rate that fell from 7e-4 to 0.
ENVIRONMENTS = 8
LEARNING_RATE = 3e-4


def fine_tune(
    agent: Path, found: falter.Result, share: float, steps: int, seed: int, folder: Path
) -> Path:
    def make() -> gymnasium.Env[Any, Any]:
        return falter.TrainOnCauses(gymnasium.make("Pendulum-v1"), found, share=share)

    statistics = agent.with_suffix("") / "vecnormalize.pkl"
    envs = VecNormalize.load(str(statistics), DummyVecEnv([make] * ENVIRONMENTS))
    # The network has learned what these statistics mean, so they stay as they are.
    envs.training = False
    replaced = {
        "learning_rate": lambda left: left * LEARNING_RATE,
        "lr_schedule": lambda left: left * LEARNING_RATE,
        "observation_space": envs.observation_space,
        "action_space": envs.action_space,
        "seed": seed,
        "verbose": 0,
        "tensorboard_log": None,
    }
    model = A2C.load(agent, envs, device="cpu", custom_objects=replaced)
    model.learn(steps)
    model.save(folder / "agent.zip")
    envs.save(str(folder / "vecnormalize.pkl"))
    return folder / "agent.zip"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", type=Path)
    parser.add_argument("--steps", type=int, default=50_000)
    parser.add_argument("--budget", type=int, default=2000, help="episodes for each measurement")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", type=Path, default=Path("fine-tuning"))
    given = parser.parse_args()
    torch.set_num_threads(1)
    test = {"config": CONFIG, "budget": given.budget, "seed": given.seed, "workers": given.workers}

    before = falter.risk(agent=given.agent, out=given.out / "before", **test)
    print(f"Before fine-tuning:\n{before}\n", flush=True)
    agents = {}
    statistics = {}
    # Fresh scenarios judge the new agents.
    test["seed"] = given.seed + 1000
    for name, share in (("ordinary", 0.0), ("causes", 0.5)):
        folder = given.out / name
        folder.mkdir()
        agents[name] = fine_tune(given.agent, before, share, given.steps, given.seed, folder)
        statistics[name] = folder / "vecnormalize.pkl"
        after = falter.risk(
            agent=agents[name], vecnormalize=statistics[name], out=folder / "risk", **test
        )
        print(f"After {given.steps:,} steps, {share:.0%} from the causes:\n{after}\n", flush=True)
    duel = falter.compare(
        agent=agents["causes"],
        vecnormalize=statistics["causes"],
        against=agents["ordinary"],
        against_vecnormalize=statistics["ordinary"],
        search_share=0,
        out=given.out / "compared",
        **test,
    )
    print(f"Trained on the causes, against ordinary training:\n{duel}")


if __name__ == "__main__":
    main()
