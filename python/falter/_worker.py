"""A worker process. It reads requests from standard input, and replies on standard output."""

import contextlib
import faulthandler
import os
import pickle
import signal
import sys

from falter import _native, _pulse
from falter._plain import describe_error
from falter._recipe import Performer, Recipe, TrainerRecipe
from falter.errors import BrokenError, InputError


def serve() -> None:
    parent, dump_path = sys.argv[1:]
    del sys.argv[1:]
    _native.exit_with_parent(int(parent))
    # Left open, for the parent to read where a crash or a hang happened, and to see a pulse.
    dump = _pulse.watched = os.open(dump_path, os.O_WRONLY)
    with contextlib.suppress(OSError):
        os.unlink(dump_path)  # nothing is then left behind if the parent is killed
    faulthandler.enable(dump)
    if hasattr(signal, "SIGUSR1"):
        faulthandler.register(signal.SIGUSR1, dump)
    # User code must neither read the requests nor print among the replies.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr

    def send(message: object) -> None:
        replies.write(pickle.dumps(message))
        replies.flush()

    with contextlib.suppress(EOFError, BrokenPipeError):
        try:
            with contextlib.closing(_start(pickle.load(requests))) as performer:
                send(True)
                while True:
                    method, tasks, fitting = pickle.load(requests)
                    if fitting is not None:
                        performer.fit(fitting)
                    for task in tasks:
                        send(performer.perform(method, task))
        except (InputError, BrokenError) as error:
            send(error)
            requests.read()


def _start(packed: bytes) -> Performer:
    folder, module_path, specs, recipe = pickle.loads(packed)
    # A node of a cluster may have no such folder.
    with contextlib.suppress(OSError):
        os.chdir(folder)
    sys.path[:] = [*module_path, *(own for own in sys.path if own not in module_path)]
    import gymnasium

    for packed_spec in specs:
        # One that cannot be loaded matters only if it is used, and is then reported as unknown.
        with contextlib.suppress(Exception):
            spec = pickle.loads(packed_spec)
            gymnasium.registry.setdefault(spec.id, spec)
    try:
        unpacked: Recipe | TrainerRecipe = pickle.loads(recipe)
    except Exception as error:
        raise BrokenError(f"a worker could not load the test:\n{describe_error(error)}") from None
    return unpacked.start(may_remake=True)
