"""What disturbances and rules add to a step's time. See docs/benchmarks/disturbances.md.

Disturbances change how long an episode lasts, so each test is compared by its time for a step.
The tests take turns, and the least CPU time of several rounds counts.
"""

import argparse
import itertools
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import falter
import gymnasium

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
    "all, as drawn": {"disturb": "all"},
    "six disturbances": {"disturb": WEAK},
    "three rules": {"rules": RULES},
    "both": {"disturb": WEAK, "rules": RULES},
}
NATIVE = {
    "native Parking, the published agent": DATA / "parking/agent.zip",
    "native Parking, the demo agent": "builtin:demo",
}
NATIVE_EPISODES = 10_000
IN_PYTHON = {
    "CartPole-v1": DATA / "zoo/ppo/CartPole-v1_1/CartPole-v1.zip",
    "Pendulum-v1": DATA / "zoo/a2c/Pendulum-v1_1/Pendulum-v1.zip",
    "Hopper-v5": DATA / "zoo/ppo/Hopper-v3_1/Hopper-v3.zip",
}
PYTHON_EPISODES = 12
PYTHON_STEPS = 200


def native_step(agent: str | Path, options: dict[str, Any]) -> float:
    """A whole run's CPU seconds for each step, with loading the agent and storing the episodes."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        result = falter.run(
            "parking", agent, random=NATIVE_EPISODES, threads=1, out=f"{folder}/run", **options
        )
        return float((time.process_time() - began) / result.summary["steps"])


def python_step(name: str, agent: Path, options: dict[str, Any]) -> float:
    """CPU seconds for each step of the quickest episode, timed from its reset to the next one."""
    env: Any = gymnasium.make(name, max_episode_steps=PYTHON_STEPS, disable_env_checker=True)
    resets = []
    reset = env.reset

    def timed_reset(*, seed: int | None = None) -> Any:
        resets.append(time.thread_time())
        return reset(seed=seed)

    env.reset = timed_reset
    with tempfile.TemporaryDirectory() as folder:
        settings: dict[str, Any] = {"workers": 0, "no_checks": True, "out": f"{folder}/run"}
        episodes = falter.run(env, agent, random=PYTHON_EPISODES, **settings, **options).episodes
    spans = itertools.pairwise(resets[-PYTHON_EPISODES:])
    timed = zip(spans, episodes, strict=False)
    return min((end - start) / episode.steps for (start, end), episode in timed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--only", default="", help="part of a test's name")
    arguments = parser.parse_args()
    tests = {name: partial(native_step, agent) for name, agent in NATIVE.items()}
    tests |= {name: partial(python_step, name, agent) for name, agent in IN_PYTHON.items()}
    print("| Test | µs a step | " + " | ".join(list(VARIANTS)[1:]) + " |")
    for name, measure in tests.items():
        if arguments.only in name:
            rounds = [[*map(measure, VARIANTS.values())] for _ in range(arguments.rounds)]
            plain, *others = map(min, zip(*rounds, strict=True))
            added = " | ".join(f"{cost / plain - 1:+.0%}" for cost in others)
            print(f"| {name} | {1e6 * plain:.1f} | {added} |", flush=True)


if __name__ == "__main__":
    main()
