import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# A shell's background job ignores Ctrl-C, and so would every command that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _work_in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Loading a user's module puts this folder on the path, where a run could pass for a package.
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)


def require(is_there, reason):
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture
def data():
    folder = ROOT.parent / "shared" / "data"
    require(folder.is_dir(), "../shared/data is absent")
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
