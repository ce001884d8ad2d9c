"""Kills at random moments, and a million episodes.

python benchmarks/dependability.py [kills] [scale]
"""

import json
import random
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from common import BINARY, DATA, PACKAGE, ROOT, main

FOLDER = DATA / "parking"
PARKING = ["--env", "parking", "--agent", FOLDER / "agent.zip"]
HISTORY = ["--history", FOLDER / "training-episodes.jsonl"]
COMMANDS = {
    "run": (BINARY, ["run", *PARKING, "--random", 60_000]),
    "hunt": (BINARY, ["hunt", *PARKING, *HISTORY, "--budget", 300]),
    "hunt in Python": (
        PACKAGE,
        ["hunt", "--config", ROOT / "benchmarks/tasks/gym-pendulum.toml", "--budget", 200],
    ),
    "risk": (BINARY, ["risk", *PARKING, *HISTORY, "--budget", 3000]),
    "study": (BINARY, ["study", *PARKING, "--budget", 50, "--runs", 5]),
}
KILLS_EACH = 20


def words(*arguments: object) -> list[str]:
    return list(map(str, arguments))


def outcome(printed: bytes, out: Path) -> object:
    """All that a command gave, but for its times and its paths."""

    def timeless(table: dict[str, object]) -> dict[str, object]:
        passing = ("seconds", "seconds_a_run", "out", "report")
        return {key: value for key, value in table.items() if key not in passing}

    has_episodes = (out / "run.sqlite").exists()
    episodes = has_episodes and subprocess.check_output(words(*BINARY, "export", out))
    return json.loads(printed, object_hook=timeless), episodes


def kills() -> None:
    """Each command is killed again and again until it ends, and is then begun anew."""
    rng = random.Random(0)
    for name, (program, command) in COMMANDS.items():
        with tempfile.TemporaryDirectory() as folder:
            out, started = Path(folder) / "run", time.perf_counter()
            begin = words(*program, *command, "--out", out, "--json")
            expected = outcome(subprocess.check_output(begin), out)
            seconds, killed, results = time.perf_counter() - started, 0, []
            while killed < KILLS_EACH:
                shutil.rmtree(out)
                printed = None
                while printed is None:
                    has_begun = (out / "run.sqlite").exists() or (out / "journal.jsonl").exists()
                    line = words(*program, "resume", out, "--json") if has_begun else begin
                    patience = rng.uniform(0, 0.7 * seconds) if killed < KILLS_EACH else None
                    try:
                        printed = subprocess.check_output(
                            line, timeout=patience, stderr=subprocess.DEVNULL
                        )
                    except subprocess.TimeoutExpired:  # it was sent SIGKILL
                        killed += 1
                results.append(outcome(printed, out) == expected)
            print(
                f"{name}: {killed} kills; {sum(results)} of {len(results)} results are equal",
                flush=True,
            )


def measured(*arguments: object) -> tuple[float, float]:
    """Seconds and peak MB."""
    with tempfile.NamedTemporaryFile("r") as figures:
        timed = ["/usr/bin/time", "-f", "%e %M", "-o", figures.name]
        subprocess.run(words(*timed, *BINARY, *arguments), stdout=subprocess.DEVNULL, check=True)
        seconds, kilobytes = map(float, figures.read().split())
    return seconds, kilobytes / 1000


def opening(report: Path) -> float:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.perf_counter()
        page.goto(report.as_uri())
        page.locator("#map td").first.wait_for()
        page.screenshot()
        return time.perf_counter() - started


def scale() -> None:
    for command, size in (("run", "--random"), ("hunt", "--budget")):
        with tempfile.TemporaryDirectory() as folder:
            figures: dict[str, list[tuple[float, float]]] = {
                command: [],
                "export": [],
                "report": [],
            }
            for episodes in (100_000, 1_000_000):
                out = Path(folder) / str(episodes)
                figures[command].append(measured(command, *PARKING, size, episodes, "--out", out))
                figures["export"].append(measured("export", out))
                figures["report"].append(measured("report", out))
            for name, ((small, _), (large, megabytes)) in figures.items():
                print(
                    f"{name}: {small:.1f} s, then {large:.1f} s",
                    f"({large / small:.1f}×), {megabytes:.0f} MB",
                )
            report = out / "report.html"
            print(
                f"Its report has {report.stat().st_size / 1e6:.2f} MB,",
                f"and opens in {opening(report):.2f} s",
                flush=True,
            )


if __name__ == "__main__":
    main(kills, scale)
