"""Does today's build give a release's episodes, and as quickly?

    python benchmarks/against_release.py RELEASED_BINARY RELEASED_PACKAGE_FOLDER

Each case runs on both builds in turn, several times and with the same seed. Their exports are
compared byte for byte, and their CPU time (user and system, workers included) by its median.
The status is 1 if any export differs on a key that the release has.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from common import BINARY, DATA, PACKAGE, ROOT, zoo

PARKING = f"--env parking --agent {DATA / 'parking' / 'agent.zip'}"
HISTORY = f"--history {DATA / 'parking' / 'training-episodes.jsonl'}"
OLDER = DATA / "parking" / "agent-100k-steps.zip"
CARTPOLE = zoo("ppo/CartPole-v1")
LANDER = ROOT / "examples" / "lunar_lander" / "falter.toml"

NATIVE = {
    "run": f"run {PARKING} --random 50000",
    "run, ONNX": "run --env parking --agent builtin:demo --random 10000",
    "run, long episodes": f"run --env cartpole --agent {CARTPOLE} --random 1000",
    "run, sampled actions": f"run --env cartpole --agent {CARTPOLE} --random 300 --stochastic",
    "hunt": f"hunt {PARKING} --budget 300 --strategy SEARCH",
    "hunt, genetic": f"hunt {PARKING} {HISTORY} --budget 30 --strategy genetic+saliency",
    "hunt, coverage": f"hunt {PARKING} --budget 3000 --strategy coverage",
    "coverage": f"coverage {PARKING} --random 4000",
    "risk, plain": f"risk {PARKING} --budget 20000 --plain",
    "compare": f"compare {PARKING} --against {OLDER} --budget 2000 --strategy SEARCH",
}
PYTHON = {
    "run, Gymnasium": f"run --env gym:CartPole-v1 --agent {CARTPOLE} --random 200",
    "hunt, seeds": f"hunt --env gym:CartPole-v1 --agent {CARTPOLE} --budget 100 --strategy SEARCH",
    "hunt, Python agent": f"hunt --config {LANDER} --budget 100 --strategy SEARCH",
}


@dataclass
class Build:
    binary: list[str]
    package_folder: Path
    # The name under which this build has the search that was the release's default.
    released_search: str

    def play(self, line: str, in_python: bool) -> tuple[float, str]:
        """The CPU seconds that a command took, and its run's export."""
        program = PACKAGE if in_python else self.binary
        variables = {**os.environ, "PYTHONPATH": str(self.package_folder)}
        with tempfile.TemporaryDirectory() as folder:
            command = [
                *program,
                *line.replace("SEARCH", self.released_search).split(),
                "--threads=1",
                "--out=run",
            ]
            command += ["--workers=1"] if in_python else []
            before = children_cpu_seconds()
            done = subprocess.run(
                command, cwd=folder, env=variables, capture_output=True, text=True, check=False
            )
            seconds = children_cpu_seconds() - before
            if done.returncode:
                sys.exit(f"{line}: {done.stderr}")
            export = subprocess.check_output([*self.binary, "export", "run"], cwd=folder, text=True)
        return seconds, export


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def likeness(released: str, today: str) -> str:
    if released == today:
        return "same bytes"
    old, new = ([json.loads(line) for line in text.splitlines()] for text in (released, today))
    if len(old) != len(new):
        return f"DIFFERENT: {len(old)} episodes, and now {len(new)}"
    for then, now in zip(old, new, strict=True):
        for key, value in then.items():
            if key not in now or now[key] != value:
                return f"DIFFERENT: `{key}` of episode {then['index']}"
    return "same on the released keys"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("package_folder", type=Path)
    parser.add_argument("--today", type=Path, default=BINARY[0], help="today's optimised binary")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="run the cases whose names hold this")
    arguments = parser.parse_args()
    builds = [
        Build([str(arguments.binary.absolute())], arguments.package_folder.absolute(), "default"),
        Build([str(arguments.today.absolute())], ROOT / "python", "kinds"),
    ]

    print("| Case | Export | Release (CPU s) | Today (CPU s) | Change |\n|---|---|---|---|---|")
    differs = False
    for name, line in {**NATIVE, **PYTHON}.items():
        if arguments.only not in name:
            continue
        seconds: list[list[float]] = [[], []]
        exports = ["", ""]
        for turn in range(arguments.rounds):
            # Each build goes first in every other round, so that neither gains from a warm cache.
            for side in (0, 1) if turn % 2 == 0 else (1, 0):
                took, exports[side] = builds[side].play(
                    f"{line} --seed {arguments.seed}", name in PYTHON
                )
                seconds[side].append(took)
        verdict = likeness(*exports)
        differs |= verdict.startswith("DIFFERENT")
        then, now = map(statistics.median, seconds)
        print(
            f"| {name} | {verdict} | {then:.2f} | {now:.2f} | {now / then - 1:+.1%} |", flush=True
        )
    sys.exit(differs)


if __name__ == "__main__":
    main()
