import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def _work_in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))


@pytest.fixture
def data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("../shared/data is absent")
    return folder


class CommandLine:
    def arguments(self, line, *more):
        return [sys.executable, "-m", "falter", *line.split(), *map(str, more)]

    def __call__(self, line, *more, status=0):
        done = subprocess.run(
            self.arguments(line, *more), capture_output=True, text=True, timeout=300
        )
        assert done.returncode == status, done.stderr
        return done

    def json(self, line, *more):
        return json.loads(self(line, *more, "--json").stdout)


@pytest.fixture
def cli():
    return CommandLine()
