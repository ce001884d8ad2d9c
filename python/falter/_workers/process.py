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

from falter._support.tracebacks import describe_frames
from falter._workers.protocol import Method, Reply, TimeLimit
from falter.errors import BrokenError, FalterError

# The seconds that a worker may take for its imports and its first environment.
_START_TIMEOUT = 300.0
# The seconds that it may take to close its environment.
_CLOSE_TIMEOUT = 3.0
# Each worker's libraries get one thread, because their sums may depend on the number of threads.
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_FRAME = re.compile(r'File "(.*)", line (\d+) in (.*)')
_SIGKILL = 9


class _LostError(Exception):
    """The process died or hung. The message says how."""

    def __init__(self, message: str, status: int | None) -> None:
        super().__init__(message)
        self.status = status


class ProcessWorker:
    """It reruns a task once after SIGKILL, or after any death if it `retries_crashes`."""

    def __init__(self, packed: bytes, limit: TimeLimit, retries_crashes: bool = False) -> None:
        self._packed = packed
        self._limit = limit
        self._retries_crashes = retries_crashes
        self._closed = False
        self._busy = False
        self._lock = threading.Lock()
        self._child: _Child | None = _Child(packed)

    def call(self, method: Method, tasks: Sequence[Any], binding: bytes) -> list[Reply]:
        replies: list[Reply] = []
        retried = None
        self._busy = True
        while len(replies) < len(tasks):
            child = self._ready_child()
            child.request(method, tasks[len(replies) :], binding)
            try:
                while len(replies) < len(tasks):
                    replies.append(child.receive(self._limit))
            except _LostError as lost:
                self._child = None
                if method == "probe":
                    raise BrokenError(str(lost)) from None
                # SIGKILL comes from outside, so it says nothing of the scenario until it recurs.
                by_chance = lost.status == -_SIGKILL or (
                    self._retries_crashes and lost.status is not None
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
                seconds = max(_START_TIMEOUT, self._limit.seconds)
                starting = TimeLimit(seconds, f"it took over {seconds:g} s")
                child.is_ready = child.is_ready or child.receive(starting)
                return child
            except _LostError as lost:
                self._child = None
                if is_last_try or lost.status != -_SIGKILL:
                    raise BrokenError(f"a worker could not start:\n{lost}") from None
        raise BrokenError("the worker was stopped")

    def restart(self) -> None:
        """Lets the next task run in a new process."""
        child = self._child
        self._child = None
        if child is not None:
            child.stop(_CLOSE_TIMEOUT)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            child = self._child
        if child is not None:
            child.stop(_CLOSE_TIMEOUT if child.is_ready and not self._busy else 0)


class _Child:
    def __init__(self, packed: bytes) -> None:
        self.is_ready = False
        self._binding = b""
        self._status_size = 0
        # The worker writes its heartbeats here, and its stack if it crashes or hangs.
        handle, self._status_path = tempfile.mkstemp(prefix="falter-stack-")
        self._status_file = os.fdopen(handle, errors="replace")
        # The current folder stays off the path until falter itself is imported.
        home = str(Path(__file__).parents[2])
        path = f"[folder for folder in sys.path if folder] + [{home!r}]"
        start = f"import sys; sys.path[:] = {path}; from falter._workers.main import serve; serve()"
        self._process = subprocess.Popen(
            [sys.executable, "-c", start, str(os.getpid()), self._status_path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(_THREAD_COUNTS, "1") | {"PYTHONHASHSEED": "0"},
            start_new_session=True,
        )
        # Elsewhere the worker watches its parent itself.
        self._job_object = None
        if os.name == "nt":
            from falter._workers.windows import JobObject

            self._job_object = JobObject(self._process.pid)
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

    def request(self, method: Method, tasks: Sequence[Any], binding: bytes) -> None:
        # A binding holds the agent's weights, so it is sent only when it has changed.
        self._send((method, tasks, None if binding == self._binding else binding))
        self._binding = binding

    def receive(self, limit: TimeLimit) -> Any:
        deadline = time.monotonic() + limit.seconds
        while (left := deadline - time.monotonic()) > 0:
            try:
                message = self._inbox.get(timeout=min(left, 0.2))
            except Empty:
                if self._has_heartbeat():
                    deadline = time.monotonic() + limit.seconds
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
        raise _LostError(f"{stack}Timeout: {limit.message}", None)

    def _has_heartbeat(self) -> bool:
        """Whether the worker has given a sign of life since this was last asked."""
        before = self._status_size
        with contextlib.suppress(OSError, ValueError):
            self._status_size = os.fstat(self._status_file.fileno()).st_size
        return self._status_size > before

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
            main_thread = self._status_file.read().split("most recent call first")[-1]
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
        if self._job_object is not None:
            self._job_object.close()
        self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            if self._process.stdin is not None:
                self._process.stdin.close()
        self._status_file.close()
        # On Windows, a child of the worker that is still ending may have the file open.
        with contextlib.suppress(OSError):
            os.unlink(self._status_path)
