"""Has the release write finished and interrupted runs, and records what each must give."""

import contextlib
import csv
import hashlib
import io
import json
import shutil
import signal
import sqlite3
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from release import FIXTURES, SUBJECT, Release, workspace

# The stored files say that they were made here, in place of the temporary folder.
HOME = "/project"

RUNS = {
    "hunt": "hunt --budget 40 --history history.jsonl",
    "risk": "risk --budget 200",
    "comparison": "compare --against builtin:demo --budget 200",
    "coverage": "coverage --random 120 --criteria kmnc,tknc --reference 4 --sections 2",
}
STUDY = "study --history history.jsonl --strategies replay,default --runs 2 --budget 20"
# What a resumed run must total. Intervals are left out, since a later build may correct them.
TOTALS = ["episodes", "failures", "kinds", "steps", "regressions", "fixes", "cnc", "cnlc"]


def pin(release: Release) -> list[dict[str, Any]]:
    shutil.rmtree(FIXTURES, ignore_errors=True)
    FIXTURES.mkdir()
    with workspace() as folder:
        write_inputs(release, folder)
        for name, line in RUNS.items():
            release.text(f"{line} {SUBJECT} --out {name}", folder)
            interrupt(release, line, folder / f"{name}-interrupted", has_episodes)
        interrupt(release, STUDY, folder / "study-interrupted", has_two_pieces)
        release.text("suite hunt --budget 100 --out suite.toml", folder)
        fit = "surrogate fit --env parking --history history.jsonl --epochs 1"
        release.text(f"{fit} --out surrogate", folder)
        keep(folder)
    return record(release)


def write_inputs(release: Release, folder: Path) -> None:
    release.text(f"run {SUBJECT} --random 150 --seed 9 --out past", folder)
    episodes = [json.loads(line) for line in release.text("export past", folder).splitlines()]
    rows = [{"scenario": one["scenario"], "failed": one["failed"]} for one in episodes]
    for name, kept in [("history.jsonl", rows), ("scenarios.jsonl", rows[:4])]:
        (folder / name).write_text("".join(json.dumps(row) + "\n" for row in kept))
    (folder / "observations.json").write_text(json.dumps([[0.1] * 12]) + "\n")
    shutil.rmtree(folder / "past")


def has_episodes(out: Path) -> bool:
    try:
        address = f"file:{out / 'run.sqlite'}?mode=ro"
        with contextlib.closing(sqlite3.connect(address, uri=True, timeout=0)) as store:
            return bool(store.execute("SELECT count(*) > 8 FROM episodes").fetchone()[0])
    except sqlite3.Error:
        return False


def has_two_pieces(out: Path) -> bool:
    journal = out / "journal.jsonl"
    return journal.exists() and journal.read_bytes().count(b"\n") > 2


def interrupt(release: Release, line: str, out: Path, is_under_way: Callable[[Path], bool]) -> None:
    """Lets a command run for a millisecond at a time, and kills it once it has stored something."""
    command = [release.binary, *f"{line} {SUBJECT} --threads 1 --out {out.name}".split()]
    with subprocess.Popen(command, cwd=out.parent, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            process.send_signal(signal.SIGSTOP)
            if is_under_way(out):
                process.kill()
                return
            process.send_signal(signal.SIGCONT)
            time.sleep(0.001)
    raise RuntimeError(f"`{line}` finished before it could be interrupted")


def keep(folder: Path) -> None:
    """Copies the files to the fixtures, without the temporary folder's path."""
    shutil.rmtree(folder / "format-1")
    (folder / "agent.onnx").unlink()
    for path in list(folder.rglob("run.sqlite")):
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as store:
            store.execute("UPDATE facts SET value = replace(value, ?, ?)", (str(folder), HOME))
            store.execute("VACUUM")
    for path in list(folder.rglob("*")):
        if path.suffix == ".html":
            path.unlink()
        elif path.suffix in (".json", ".jsonl", ".toml"):
            text = path.read_text().replace(f"{folder}/", "")
            path.write_text(text.replace(str(folder), HOME))
        elif path.is_file() and folder.name.encode() in path.read_bytes():
            raise RuntimeError(f"{path} holds the temporary folder's path")
    shutil.copytree(folder, FIXTURES, dirs_exist_ok=True)


def episodes(release: Release, name: str, folder: Path) -> dict[str, Any]:
    """The export's columns, and a hash of their cells. Later exports may have more columns."""
    columns, *rows = csv.reader(io.StringIO(release.text(f"export {name} --format csv", folder)))
    cells = "".join(cell + "\n" for row in rows for cell in row)
    digest = hashlib.sha256(cells.encode()).hexdigest()
    return {"count": len(rows), "columns": columns, "sha256": digest}


def record(release: Release) -> list[dict[str, Any]]:
    pins: list[dict[str, Any]] = []
    with workspace() as folder:
        for name in [*RUNS, *(f"{name}-interrupted" for name in RUNS), "format-1"]:
            before = episodes(release, name, folder)
            summary = release.json(f"resume {name}", folder)
            after = episodes(release, name, folder)
            if name in RUNS:
                result = {key: summary[key] for key in summary if key != "warnings"}
            else:
                result = {key: summary[key] for key in TOTALS if key in summary}
                if before["count"] == after["count"]:
                    raise RuntimeError(f"{name} was interrupted after its last episode")
            line = f"resume {name}"
            pins.append(
                {"line": line, "result": result, "run": name, "before": before, "after": after}
            )

        line = "resume study-interrupted"
        methods = [
            {"name": method["name"], "measures": [{"values": method["measures"][0]["values"]}]}
            for method in release.json(line, folder)["methods"]
        ]
        pins.append({"line": line, "result": {"methods": methods}})

        line = "replay suite.toml"
        replayed = release.json(line, folder)
        pins.append({"line": line, "result": {k: replayed[k] for k in ("episodes", "failures")}})

        line = f"hunt {SUBJECT} --budget 5 --strategy sampling --surrogate surrogate --out guided"
        release.text(line, folder)
        after = episodes(release, "guided", folder)
        pins.append({"line": line, "result": {"episodes": 5}, "run": "guided", "after": after})
    return pins
