"""The released program, and the folder of files that its commands are run among."""

import contextlib
import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).absolute().parents[2]
PINS = ROOT / "tests" / "released" / "pins"
FIXTURES = ROOT / "tests" / "fixtures" / "release-0.1.0"
SUBJECT = "--env parking --agent agent.onnx"


@contextlib.contextmanager
def workspace() -> Iterator[Path]:
    """A temporary copy of the stored files, with the bundled agent as `agent.onnx`."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(FIXTURES, folder, dirs_exist_ok=True)
        shutil.copytree(FIXTURES.with_name("run-1"), Path(folder, "format-1"))
        shutil.copy(ROOT / "assets" / "demo-agent.onnx", Path(folder, "agent.onnx"))
        yield Path(folder)


@dataclass
class Release:
    binary: Path

    def run(self, line: str, folder: Path) -> subprocess.CompletedProcess[str]:
        command = [self.binary, *line.split()]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)

    def text(self, line: str, folder: Path) -> str:
        done = self.run(line, folder)
        if done.returncode not in (0, 1):
            raise RuntimeError(f"{line}: {done.stderr}")
        return done.stdout

    def json(self, line: str, folder: Path) -> Any:
        return json.loads(self.text(f"{line} --json", folder))
