"""Signs of life from long work. A time limit counts from the latest one."""

import contextlib
import os
import time

_INTERVAL = 0.1  # seconds

# In a worker process, the descriptor of a file that the parent watches grow.
status_file: int | None = None
# When the latest heartbeat was, by `time.monotonic`.
latest = 0.0


def beat() -> None:
    global latest
    now = time.monotonic()
    if now > latest + _INTERVAL:
        latest = now
        if status_file is not None:
            with contextlib.suppress(OSError):
                os.write(status_file, b"\n")
