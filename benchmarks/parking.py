"""Fidelity, speed and search on the published Parking agent.

python benchmarks/parking.py [fidelity] [speed] [causes] [search] [time] [surrogates]
"""

import io
import json
import os
import tempfile
import timeit
import zipfile
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
from common import DATA, falter, main, mean, spread
from falter import _native, run

FOLDER = DATA / "parking"
TEST = ["--env", "parking", "--agent", FOLDER / "agent.zip"]
HISTORY = ["--history", FOLDER / "training-episodes.jsonl"]
KINDS = ["--strategy", "kinds"]
MULTIPLY_ADDS = 12 * 256 + 256 * 256 + 256 * 2
SPEED_ROUNDS = 15
# No choice about the networks was made with these.
SURROGATE_SEEDS = range(100, 124)


def read(name: str) -> list[dict]:
    return [json.loads(line) for line in (FOLDER / name).read_text().splitlines()]


def fidelity() -> None:
    with tempfile.TemporaryDirectory() as out:
        ours = run(
            "parking", TEST[3], scenarios=FOLDER / "published-search.jsonl", out=out
        ).episodes
    pairs = zip(ours, read("published-search.jsonl"), strict=True)
    agreeing = sum((a.outcome, a.steps) == (b["outcome"], b["steps"]) for a, b in pairs)
    print(f"Outcome and length agree in {agreeing} of {len(ours)} recorded episodes")
    worst = 0.0
    for trace in read("traces.jsonl"):
        s = trace["scenario"]
        taken = [float(spot in s["parked_vehicles_lane_indices"]) for spot in range(20)]
        car = _native.Simulation(
            "parking", [s["goal_lane_idx"], s["heading_ego"], *s["position_ego"], *taken]
        )
        steps = len(trace["actions"]) - (trace["outcome"] == "crash")
        for action, position in zip(trace["actions"][:steps], trace["positions"], strict=False):
            car.step(action)
            worst = max(worst, np.hypot(*(100 * np.array(car.observe()[:2]) - position)))
    print(f"Largest distance from a recorded position: {worst:.1e} m")


def peer_rate(envs: Any, width: int) -> float:
    """Steps a second over 2 s, with the published actor in batched PyTorch."""
    import torch

    with zipfile.ZipFile(FOLDER / "agent.zip") as archive:
        weights = torch.load(io.BytesIO(archive.read("policy.pth")), map_location="cpu")
    names = ("actor.latent_pi.0", "actor.latent_pi.2", "actor.mu")
    layers = [(weights[f"{name}.weight"], weights[f"{name}.bias"]) for name in names]
    seen, steps, started = envs.reset()[0], 0, timeit.default_timer()
    with torch.inference_mode():
        while (seconds := timeit.default_timer() - started) < 2:
            flow = torch.from_numpy(np.hstack([seen["observation"], seen["desired_goal"]])).float()
            for layer, activation in zip(
                layers, (torch.relu_, torch.relu_, torch.tanh_), strict=True
            ):
                flow = activation(torch.nn.functional.linear(flow, *layer))
            seen, steps = envs.step(flow.numpy())[0], steps + width
    return steps / seconds


def peers() -> dict[str, float]:
    """Each gets one core, and the best of three batch sizes. This needs `pip install envpool`."""
    import envpool
    import gymnasium

    def highway(width: int) -> Any:
        return gymnasium.vector.SyncVectorEnv(
            [lambda: gymnasium.make("highway_env:parking-v0")] * width
        )

    def pooled(width: int) -> Any:
        return envpool.make_gymnasium("Parking-v0", num_envs=width, num_threads=1)

    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    makers = {"highway-env": (highway, (4, 16, 64)), "EnvPool": (pooled, (64, 256, 1024))}
    rates = {
        name: max(peer_rate(make(width), width) for width in widths)
        for name, (make, widths) in makers.items()
    }
    os.sched_setaffinity(0, cores)
    return rates


def blas_limit() -> float:
    """The faster of NumPy's and PyTorch's, since either has a poor kernel for some processors."""
    import torch

    left, right = (np.random.default_rng(0).random((rows, 256), np.float32) for rows in (512, 256))
    tensors = torch.from_numpy(left), torch.from_numpy(right)
    products = (lambda: left @ right, lambda: torch.mm(*tensors))
    best = min(min(timeit.repeat(product, number=1, repeat=300)) for product in products)
    return 512 * 256 * 256 / best / MULTIPLY_ADDS


def speed() -> None:
    rounds = []
    for _ in range(SPEED_ROUNDS):
        runs = [
            falter("run", *TEST, "--random", 100_000, "--threads", threads) for threads in (1, 2)
        ]
        rounds.append([*(run["steps"] / run["wall"] for run in runs), blas_limit()])
    one, two, limit = np.array(rounds).T
    print(f"Medians of {SPEED_ROUNDS} rounds. The BLAS limit: {np.median(limit):,.0f} steps/s")
    print(f"One thread: {np.median(one):,.0f} steps/s, {spread(one / limit)} times the limit")
    print(f"Two threads: {np.median(two):,.0f} steps/s, {spread(two / one)} times one")
    for name, rate in peers().items():
        print(
            f"{name}: {rate:,.0f} steps/s; one thread is {np.median(one) / rate:,.1f} times as fast"
        )


def hunts(label: str, seeds: range, *flags: object) -> None:
    runs = [falter("hunt", *flags, "--seed", seed) for seed in seeds]
    kinds = [run["kinds"] for run in runs]
    print(
        f"{label}, {len(seeds)} seeds: {mean(runs, 'episodes'):,.0f} episodes, "
        f"{mean(runs, 'failures'):,.1f} failures, "
        f"{np.mean(kinds):.1f} kinds {sorted(kinds)}, {mean(runs, 'wall'):.1f} s",
        flush=True,
    )


def causes() -> None:
    hunts("The default, with history", range(3), *TEST, *HISTORY, "--budget", 50)
    hunts("The default, no history", range(1), *TEST, "--budget", 2500)


def search() -> None:
    hunts("With history", range(20), *TEST, *KINDS, *HISTORY, "--budget", 50)
    hunts("With history", range(10), *TEST, *KINDS, *HISTORY, "--budget", 2500)
    hunts("No history", range(10), *TEST, *KINDS, "--budget", 2500)
    hunts("Random", range(10), *TEST, "--budget", 2500, "--strategy", "random")
    for strategy in ("kinds", "random"):
        checkpoint = [*TEST[:3], FOLDER / "agent-100k-steps.zip"]
        hunts(
            f"The halfway checkpoint, {strategy}",
            range(3),
            *checkpoint,
            "--budget",
            2500,
            "--strategy",
            strategy,
        )


def time() -> None:
    for strategy in ("kinds", "random"):
        hunts(f"--time 10, {strategy}", range(3), *TEST, "--time", 10, "--strategy", strategy)


def surrogates() -> None:
    for strategy, models in (("kinds", "trees mlp bnn ensemble"), ("kinds+doubt", "bnn ensemble")):
        for model in models.split():
            flags = ["--strategy", strategy, "--surrogate", model, "--budget", 1000]
            hunts(f"{model}, {strategy}", SURROGATE_SEEDS, *TEST, *flags)


if __name__ == "__main__":
    main(fidelity, speed, causes, search, time, surrogates)
