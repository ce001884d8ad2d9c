"""What the benchmarks share. They need the package, the release binary and ../shared/data."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
BINARY = [str(ROOT / "target" / "release" / "falter")]
PACKAGE = [sys.executable, "-m", "falter"]


def falter(*arguments: object, program: list[str] = BINARY) -> dict[str, Any]:
    """A command's JSON, with the `wall` seconds of the whole process. The run is thrown away."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        command = [*program, *map(str, arguments), "--json", "--out", f"{folder}/run"]
        done = subprocess.run(command, capture_output=True, text=True, cwd=folder, check=False)
        if done.returncode:
            sys.exit(done.stderr)
        return {**json.loads(done.stdout), "wall": time.perf_counter() - started}


def main(*parts: Callable[[], None]) -> None:
    """Runs the parts that the command line names, or else all."""
    named = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or named:
        named[name]()


def row(*cells: object) -> None:
    """Prints a row of a Markdown table."""
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)


def mean(runs: list[dict[str, Any]], key: str) -> float:
    return sum(run[key] for run in runs) / len(runs)


def spread(values: Iterable[float], form: str = ".2f") -> str:
    """Their median and their quartiles."""
    low, middle, high = statistics.quantiles(values, method="inclusive")
    return f"{middle:{form}} (quartiles {low:{form}}, {high:{form}})"


def zoo(name: str) -> Path:
    """The zip of an agent such as `ppo/CartPole-v1`."""
    return next((DATA / "zoo" / f"{name}_1").glob("*.zip"))
