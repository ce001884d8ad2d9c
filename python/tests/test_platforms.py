"""What differs between operating systems. The release workflow runs this on each of them."""

import ctypes
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import MagicMock

import falter
import psutil
import pytest
import toys
from falter._workers.windows import JobObject


def wait_until(is_done):
    deadline = time.monotonic() + 60
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_worker_that_hangs_ends_when_its_parent_is_killed():
    script = (
        "import falter; space = {'how': falter.Choice(['sleep', 'fine'])};"
        "falter.run('py:toys:Fragile', 'py:toys:constant', scenarios=[{'how': 'sleep'}],"
        "space=space, workers=1)"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as launcher:
        wait_until(lambda: list(Path().glob("pid-*")))
        (mark,) = Path().glob("pid-*")
        worker = psutil.Process(int(mark.name.removeprefix("pid-")))
        launcher.kill()
    wait_until(lambda: has_ended(worker))


def test_a_run_that_was_stopped_resumes_to_the_same_episodes():
    def strategy(search):
        class Random:
            def ask(self, limit):
                return [search.sample() for _ in range(min(limit, 5))]

            def tell(self, episodes):
                if Path("stop").exists():
                    raise KeyboardInterrupt

        return Random()

    def hunt(out):
        options = {"space": {"x": falter.Real(0, 1)}, "strategy": strategy, "workers": 1}
        return falter.hunt(toys.Echo, toys.constant(), 30, out=out, resume=True, **options)

    Path("stop").touch()
    with pytest.raises(KeyboardInterrupt):
        hunt("stopped")
    Path("stop").unlink()
    assert hunt("stopped").episodes == hunt("whole").episodes


def test_windows_is_asked_to_kill_a_worker_with_its_job_object(monkeypatch):
    kernel = MagicMock()
    kernel.CreateJobObjectW.return_value = 11
    kernel.OpenProcess.return_value = 22
    monkeypatch.setattr(ctypes, "WinDLL", lambda *_, **__: kernel, raising=False)
    job = JobObject(1234)
    _, information_class, limits, size = kernel.SetInformationJobObject.call_args.args
    # On 64 bits, JOBOBJECT_EXTENDED_LIMIT_INFORMATION has 144 bytes, and LimitFlags is at 16.
    assert (information_class, size) == (9, 144)
    assert ctypes.string_at(limits, size) == bytes(16) + b"\x00\x20" + bytes(126)
    assert kernel.OpenProcess.call_args.args[2] == 1234
    assert [handle.value for handle in kernel.AssignProcessToJobObject.call_args.args] == [11, 22]
    job.close()
    job.close()
    assert [call.args[0].value for call in kernel.CloseHandle.call_args_list] == [22, 11]
