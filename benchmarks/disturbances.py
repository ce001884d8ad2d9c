"""What disturbances and rules add to a step's time. See docs/benchmarks/disturbances.md.

Disturbances change how long an episode lasts, so each test is compared by its time for a step.
The tests take turns, and the least CPU time of several rounds counts.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import falter

DATA = Path(__file__).parents[2] / "shared" / "data"

# Every one that acts at each step is on in every episode, but so weakly that the agent still does
# what it would. A delay cannot be weak, so it acts for the last steps only, and keeps its history
# throughout.
WEAK = {
    "action_drop": 1e-9,
    "action_noise": 1e-9,
    "observation_noise": 1e-9,
    "observation_bias": 1e-9,
    "action_delay": {"value": 1, "start": 98, "stop": 99},
    "observation_delay": {"value": 1, "start": 98, "stop": 99},
}
RULES = {
    "bounded": {"always": "abs(observation[0])", "below": 100, "grace": 3},
    "near": {"eventually": "norm(observation[:2])", "below": 100},
    "smooth": {"mean": "action_change", "below": 2},
}
VARIANTS: dict[str, dict[str, Any]] = {
    "nothing": {},
    "six disturbances": {"disturb": WEAK},
    "three rules": {"rules": RULES},
    "both": {"disturb": WEAK, "rules": RULES},
}
TESTS: dict[str, tuple[str, str | Path, int]] = {
    "native Parking, the published agent": ("parking", DATA / "parking/agent.zip", 4000),
    "native Parking, the demo agent": ("parking", "builtin:demo", 20_000),
    "CartPole-v1": ("gym:CartPole-v1", DATA / "zoo/ppo/CartPole-v1_1/CartPole-v1.zip", 40),
    "Pendulum-v1": ("gym:Pendulum-v1", DATA / "zoo/a2c/Pendulum-v1_1/Pendulum-v1.zip", 50),
    "Hopper-v5": ("gym:Hopper-v5", DATA / "zoo/ppo/Hopper-v3_1/Hopper-v3.zip", 4),
}


def seconds_and_steps(
    env: str, agent: str | Path, episodes: int, options: dict[str, Any]
) -> tuple[float, int]:
    is_native = not env.startswith("gym:")
    machine: dict[str, Any] = {"threads": 1} if is_native else {"workers": 0, "no_checks": True}
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        result = falter.run(env, agent, random=episodes, out=f"{folder}/run", **machine, **options)
        return time.process_time() - began, result.summary["steps"]


def microseconds_a_step(
    env: str, agent: str | Path, episodes: int, rounds: int
) -> dict[str, float]:
    """Setting up, nominal episodes included, is timed in a run of one episode and taken off."""
    timings: dict[tuple[str, int], list[tuple[float, int]]] = {
        (name, count): [] for name in VARIANTS for count in (1, 1 + episodes)
    }
    for _ in range(rounds):
        for (name, count), taken in timings.items():
            taken.append(seconds_and_steps(env, agent, count, VARIANTS[name]))
    costs = {}
    for name in VARIANTS:
        short_seconds, short_steps = min(timings[name, 1])
        long_seconds, long_steps = min(timings[name, 1 + episodes])
        costs[name] = 1e6 * (long_seconds - short_seconds) / (long_steps - short_steps)
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", default="", help="part of a test's name")
    arguments = parser.parse_args()
    print("| Test | µs a step | " + " | ".join(list(VARIANTS)[1:]) + " |")
    for name, (env, agent, episodes) in TESTS.items():
        if arguments.only in name:
            plain, *others = microseconds_a_step(env, agent, episodes, arguments.rounds).values()
            added = " | ".join(f"{cost / plain - 1:+.0%}" for cost in others)
            print(f"| {name} | {plain:.1f} | {added} |", flush=True)


if __name__ == "__main__":
    main()
