"""The search for kinds against random search, on tasks with no features written for them.

python benchmarks/search.py [part of a task's name ...]
"""

import sys

from common import BINARY, PACKAGE, ROOT, falter, mean, zoo

SEEDS, BUDGET = 10, 2000
NATIVE = [
    ("cartpole", "ppo/CartPole-v1"),
    ("mountain-car", "dqn/MountainCar-v0"),
    ("mountain-car-continuous", "tqc/MountainCarContinuous-v0"),
    ("pendulum", "sac/Pendulum-v1"),
    ("acrobot", "a2c/Acrobot-v1"),
]
TASKS = {env: (BINARY, ["--env", env, "--agent", zoo(agent)]) for env, agent in NATIVE} | {
    path.stem: (PACKAGE, ["--config", path])
    for path in sorted((ROOT / "benchmarks" / "tasks").glob("*.toml"))
}

if __name__ == "__main__":
    print("Task | Random failures | Random kinds | Guided failures | Guided kinds")
    for name, (program, test) in TASKS.items():
        if any(part in name for part in sys.argv[1:] or [""]):
            random, guided = (
                [
                    falter(
                        "hunt",
                        *test,
                        "--budget",
                        BUDGET,
                        "--strategy",
                        strategy,
                        "--seed",
                        seed,
                        program=program,
                    )
                    for seed in range(SEEDS)
                ]
                for strategy in ("random", "kinds")
            )
            failures, kinds = mean(random, "failures"), mean(random, "kinds")
            cells = [
                f"{mean(guided, key):,.1f} ({mean(guided, key) / mean(random, key):.1f}×)"
                for key in ("failures", "kinds")
            ]
            print(
                name,
                f"{failures:.1f} ({failures / BUDGET:.2%})",
                f"{kinds:.1f}",
                *cells,
                sep=" | ",
                flush=True,
            )
