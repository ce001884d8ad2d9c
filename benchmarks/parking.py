"""Fidelity, speed and search on the published Parking agent.

python benchmarks/parking.py [fidelity] [speed] [search] [time] [surrogates]
"""

import json
import os
import tempfile
import timeit

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
from common import BINARY, DATA, falter, main, mean
from falter import _native, run

FOLDER = DATA / "parking"
TEST = ["--env", "parking", "--agent", FOLDER / "agent.zip"]
HISTORY = ["--history", FOLDER / "training-episodes.jsonl"]
MULTIPLY_ADDS = 12 * 256 + 256 * 256 + 256 * 2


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


def speed() -> None:
    left, right = (np.random.default_rng(0).random((rows, 256), np.float32) for rows in (512, 256))
    best = min(timeit.repeat(lambda: left @ right, number=1, repeat=1000))
    limit = 512 * 256 * 256 / best / MULTIPLY_ADDS
    print(f"BLAS limit: {limit:,.0f} steps/s")
    rates = []
    for threads in (1, 2):
        # GNU time, since a child of this process would start with this process's peak.
        with tempfile.NamedTemporaryFile("r") as peak:
            timed = ["/usr/bin/time", "-f", "%M", "-o", peak.name, *BINARY]
            result = falter("run", *TEST, "--random", 200_000, "--threads", threads, program=timed)
            megabytes = int(peak.read()) / 1000
        rates.append(result["steps"] / result["wall"])
        print(
            f"{threads} thread(s): {rates[-1]:,.0f} steps/s, {rates[-1] / limit:.0%} of the limit, "
            f"{rates[-1] / rates[0]:.2f} times one, {megabytes:.0f} MB, {result['kinds']} kinds"
        )


def hunts(label: str, seeds: int, *flags: object) -> None:
    runs = [falter("hunt", *flags, "--seed", seed) for seed in range(seeds)]
    kinds = [run["kinds"] for run in runs]
    print(
        f"{label}, {seeds} seeds: {mean(runs, 'episodes'):,.0f} episodes, "
        f"{mean(runs, 'failures'):,.1f} failures, "
        f"{np.mean(kinds):.1f} kinds ({min(kinds)} to {max(kinds)}), {mean(runs, 'wall'):.1f} s",
        flush=True,
    )


def search() -> None:
    hunts("With history", 20, *TEST, *HISTORY, "--budget", 50)
    hunts("With history", 10, *TEST, *HISTORY, "--budget", 2500)
    hunts("No history", 10, *TEST, "--budget", 2500)
    hunts("Random", 10, *TEST, "--budget", 2500, "--strategy", "random")
    for strategy in ("default", "random"):
        checkpoint = [*TEST[:3], FOLDER / "agent-100k-steps.zip"]
        hunts(
            f"The halfway checkpoint, {strategy}",
            3,
            *checkpoint,
            "--budget",
            2500,
            "--strategy",
            strategy,
        )


def time() -> None:
    for strategy in ("default", "random"):
        hunts(f"--time 10, {strategy}", 3, *TEST, "--time", 10, "--strategy", strategy)


def surrogates() -> None:
    for model in ("trees", "mlp", "bnn", "ensemble"):
        hunts(model, 3, *TEST, "--budget", 1000, "--surrogate", model)


if __name__ == "__main__":
    main(fidelity, speed, search, time, surrogates)
