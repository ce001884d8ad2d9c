"""Signs of life from long work. A time limit counts from the latest."""

import contextlib
import os
import time

_INTERVAL = 0.1  # seconds

# The file that this process's parent watches grow, if it is a worker.
watched: int | None = None
latest = 0.0


def beat() -> None:
    global latest
    if (now := time.monotonic()) > latest + _INTERVAL:
        latest = now
        if watched is not None:
            with contextlib.suppress(OSError):
                os.write(watched, b"\n")
