"""Hunts for failures of the checkpoint that train.py wrote."""

from collections.abc import Callable

import falter
import numpy as np
import torch
from docking import Agent, Docking

CHECKPOINT, HISTORY = "docking.pt", "docking-history.jsonl"
SPACE = {
    "distance": falter.Real(20, 80),
    "speed": falter.Real(0, 6.5),
    "load": falter.Real(0, 2.5),
    "current": falter.Real(-2, 2, mean=0, sd=1),
}


def load() -> Callable[[np.ndarray], torch.Tensor]:
    saved, agent = torch.load(CHECKPOINT, weights_only=True), Agent()
    agent.load_state_dict(saved["model"])
    return lambda seen: agent.actor_mean((torch.Tensor(seen) - saved["mean"]) / saved["spread"])


def kind(episode: falter.Episode) -> str:
    distance, speed = episode.observation
    return (
        f"hit the quay at {speed:.0f} m/s"
        if distance < 0
        else f"stalled {distance // 5 * 5:.0f} m off"
    )


if __name__ == "__main__":
    print(falter.run(Docking, load(), random=500, space=SPACE, kind=kind))
    result = falter.hunt(Docking, load(), budget=500, space=SPACE, kind=kind, history=HISTORY)
    print(result, result.report(), sep="\n")
