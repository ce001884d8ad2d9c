"""A worker process. It reads requests from standard input, and replies on standard output."""

import contextlib
import faulthandler
import os
import pickle
import signal
import sys

from falter import _native
from falter._workers import heartbeat
from falter._workers.packing import unpack
from falter.errors import BrokenError, InputError


def serve() -> None:
    parent, status_path = sys.argv[1:]
    del sys.argv[1:]
    _native.exit_with_parent(int(parent))
    _report_status_to(status_path)
    # User code must neither read the requests nor print among the replies.
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr

    def send(message: object) -> None:
        replies.write(pickle.dumps(message))
        replies.flush()

    with contextlib.suppress(EOFError, BrokenPipeError):
        try:
            job = unpack(pickle.load(requests))
            with contextlib.closing(job.start(True)) as handler:
                send(True)
                while True:
                    method, tasks, binding = pickle.load(requests)
                    if binding is not None:
                        handler.bind(binding)
                    for task in tasks:
                        send(handler.handle(method, task))
        except (InputError, BrokenError) as error:
            send(error)
            # Exiting now could look like a crash, so wait until the parent closes the pipe.
            requests.read()


def _report_status_to(path: str) -> None:
    """Heartbeats, and the stack at a crash or a hang, go to a file that the parent has open."""
    status_file = os.open(path, os.O_WRONLY)
    # With its name gone, the file is not left behind if the parent is killed.
    with contextlib.suppress(OSError):
        os.unlink(path)
    heartbeat.status_file = status_file
    faulthandler.enable(status_file)
    if hasattr(signal, "SIGUSR1"):
        faulthandler.register(signal.SIGUSR1, status_file)
