"""Times whole `check-trainer` commands, beside the time that importing their libraries takes."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import PACKAGE

TRAINERS = [
    "sb3:ppo",
    "sb3:dqn",
    "sb3:sac",
    "sb3:td3",
    "sb3_contrib:tqc",
    "rsl_rl:ppo",
    "skrl:ppo",
    "tianshou:ppo",
    "tianshou:sac",
    "sb3_contrib:recurrent_ppo",
    "rsl_rl:recurrent_ppo",
]
# PyTorch imports its compiler with the first optimiser.
IMPORTS = "import stable_baselines3, torch._dynamo, os; os._exit(0)"


def timed(command: list[str]) -> tuple[float, str]:
    with tempfile.TemporaryDirectory() as folder:
        started, variables = (
            time.perf_counter(),
            os.environ | {"PYTHONPATH": str(Path(__file__).parent)},
        )
        done = subprocess.run(
            command, cwd=folder, env=variables, stdout=subprocess.PIPE, check=False
        )
        return time.perf_counter() - started, done.stdout.decode()


if __name__ == "__main__":
    print(f"imports alone: {timed([sys.executable, '-c', IMPORTS])[0]:.1f} s")
    for trainer in TRAINERS:
        flags = ["--trainer", trainer, "--seed", "50000", "--json"]
        seconds, printed = timed([*PACKAGE, "check-trainer", *flags])
        print(f"{trainer}: {json.loads(printed)['verdict']} in {seconds:.1f} s", flush=True)
