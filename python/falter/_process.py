"""A worker process, seen from its parent. It is replaced when it dies or hangs."""

import contextlib
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

from falter._plain import describe_frames
from falter._recipe import Method, Patience, Recipe, Reply, TrainerRecipe
from falter.errors import BrokenError, FalterError, InputError

# Seconds: for imports and the first environment, and for a worker to close that.
_START_TIMEOUT = 300.0
_CLOSE_TIMEOUT = 3.0
# Workers are the parallelism, and a library's sums may depend on its thread count.
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_FRAME = re.compile(r'File "(.*)", line (\d+) in (.*)')
_SIGKILL = 9


def pack(recipe: Recipe | TrainerRecipe) -> bytes:
    """The recipe, with this process's folder, module path and registered environments."""
    import cloudpickle

    specs = []
    for spec in getattr(sys.modules.get("gymnasium"), "registry", {}).values():
        if not str(spec.entry_point).startswith("gymnasium."):
            with contextlib.suppress(Exception):
                specs.append(cloudpickle.dumps(spec))
    try:
        packed = cloudpickle.dumps(recipe)
    except Exception as cause:
        raise InputError(
            f"the environment, the agent or a function cannot be sent to a worker ({cause}). "
            "Pass a function that makes the environment, or use workers=0"
        ) from None
    module_path = [os.path.abspath(folder) for folder in sys.path]
    return pickle.dumps((os.getcwd(), module_path, specs, packed))


class _LostError(Exception):
    """The process died or hung. The message says how."""

    def __init__(self, message: str, status: int | None) -> None:
        super().__init__(message)
        self.status = status


class Process:
    """`second_chances` reruns an episode after any death, and not only after SIGKILL."""

    def __init__(self, packed: bytes, patience: Patience, second_chances: bool = False) -> None:
        self._packed, self._patience, self._second_chances = packed, patience, second_chances
        self._closed = self._busy = False
        self._lock = threading.Lock()
        self._child: _Child | None = _Child(packed)

    def call(self, method: Method, tasks: Sequence[Any], fitting: bytes) -> list[Reply]:
        replies: list[Reply] = []
        retried = None
        self._busy = True
        while len(replies) < len(tasks):
            child = self._ready_child()
            child.request(method, tasks[len(replies) :], fitting)
            try:
                while len(replies) < len(tasks):
                    replies.append(child.receive(self._patience))
            except _LostError as lost:
                self._child = None
                if method == "probe":
                    raise BrokenError(str(lost)) from None
                # SIGKILL comes from outside, so it says nothing of the scenario until it recurs.
                by_chance = lost.status == -_SIGKILL or (
                    self._second_chances and lost.status is not None
                )
                if by_chance and retried != len(replies):
                    retried = len(replies)
                else:
                    replies.append({"error": str(lost), "steps": 0})
        self._busy = False
        return replies

    def _ready_child(self) -> "_Child":
        for is_last_try in (False, True):
            with self._lock:
                if self._closed:
                    break
                child = self._child = self._child or _Child(self._packed)
            try:
                seconds = max(_START_TIMEOUT, self._patience.seconds)
                starting = Patience(seconds, f"it took over {seconds:g} s")
                child.is_ready = child.is_ready or child.receive(starting)
                return child
            except _LostError as lost:
                self._child = None
                if is_last_try or lost.status != -_SIGKILL:
                    raise BrokenError(f"a worker could not start:\n{lost}") from None
        raise BrokenError("the worker was stopped")

    def close(self) -> None:
        with self._lock:
            self._closed, child = True, self._child
        if child is not None:
            child.stop(_CLOSE_TIMEOUT if child.is_ready and not self._busy else 0)


class _Child:
    def __init__(self, packed: bytes) -> None:
        self.is_ready = False
        self._fitting, self._pulses = b"", 0
        handle, self._dump_path = tempfile.mkstemp(prefix="falter-stack-")
        self._dump = os.fdopen(handle, errors="replace")
        # The current folder stays off the path until falter itself is imported.
        home = str(Path(__file__).parents[1])
        path = f"[folder for folder in sys.path if folder] + [{home!r}]"
        start = f"import sys; sys.path[:] = {path}; from falter._worker import serve; serve()"
        self._process = subprocess.Popen(
            [sys.executable, "-c", start, str(os.getpid()), self._dump_path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(_THREAD_COUNTS, "1") | {"PYTHONHASHSEED": "0"},
            start_new_session=True,
        )
        self._inbox: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(
            target=self._listen, args=(packed, self._process.stdout), daemon=True
        ).start()

    def _listen(self, packed: bytes, replies: IO[bytes]) -> None:
        self._send(packed)
        with replies, contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self._inbox.put(pickle.load(replies))
        self._inbox.put(None)

    def _send(self, message: object) -> None:
        # A worker that has died is found by `receive`.
        with contextlib.suppress(OSError, ValueError):
            if self._process.stdin is not None:
                pickle.dump(message, self._process.stdin)
                self._process.stdin.flush()

    def request(self, method: Method, tasks: Sequence[Any], fitting: bytes) -> None:
        self._send((method, tasks, None if fitting == self._fitting else fitting))
        self._fitting = fitting

    def receive(self, patience: Patience) -> Any:
        deadline = time.monotonic() + patience.seconds
        while (left := deadline - time.monotonic()) > 0:
            try:
                message = self._inbox.get(timeout=min(left, 0.2))
            except Empty:
                if self._has_pulse():
                    deadline = time.monotonic() + patience.seconds
                # A child of the worker may hold the pipe open after the worker has died.
                if self._process.poll() is None or not self._inbox.empty():
                    continue
                message = None
            if isinstance(message, FalterError):
                raise message
            if message is None:
                raise self._death()
            return message
        if hasattr(signal, "SIGUSR1"):
            self._process.send_signal(signal.SIGUSR1)
            time.sleep(0.1)
        stack = self._stack()
        self.stop(0)
        raise _LostError(f"{stack}Timeout: {patience.complaint}", None)

    def _has_pulse(self) -> bool:
        """Whether the worker has given a sign of life since this was last asked."""
        before = self._pulses
        with contextlib.suppress(OSError, ValueError):
            self._pulses = os.fstat(self._dump.fileno()).st_size
        return self._pulses > before

    def _death(self) -> _LostError:
        stack = self._stack()
        self.stop(1)
        status = self._process.returncode
        how = (
            f"exited with status {status}" if status >= 0 else f"died: {signal.strsignal(-status)}"
        )
        return _LostError(f"{stack}The worker process {how}", status)

    def _stack(self) -> str:
        """Where the main thread stood. `faulthandler` prints that thread last, innermost first."""
        with contextlib.suppress(OSError, ValueError):
            main_thread = self._dump.read().split("most recent call first")[-1]
            frames = reversed(_FRAME.findall(main_thread))
            return describe_frames(
                (file, int(line), name, None) for file, line, name in frames if file != "<string>"
            )
        return ""

    def stop(self, grace: float) -> None:
        if grace and self._process.stdin is not None:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                self._process.stdin.close()
                self._process.wait(grace)
        with contextlib.suppress(OSError):
            if hasattr(os, "killpg"):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            if self._process.stdin is not None:
                self._process.stdin.close()
        self._dump.close()
        Path(self._dump_path).unlink(missing_ok=True)
