"""Sends a job to another process, with what it needs of this one."""

import contextlib
import os
import pickle
import sys

from falter._support.tracebacks import describe_error
from falter._workers.protocol import Job
from falter.errors import BrokenError, InputError


def pack(job: Job) -> bytes:
    """The job, with this process's folder, module path and registered environments."""
    import cloudpickle

    specs = []
    for spec in getattr(sys.modules.get("gymnasium"), "registry", {}).values():
        if not str(spec.entry_point).startswith("gymnasium."):
            with contextlib.suppress(Exception):
                specs.append(cloudpickle.dumps(spec))
    try:
        pickled_job = cloudpickle.dumps(job)
    except Exception as cause:
        raise InputError(
            f"the environment, the agent or a function cannot be sent to a worker ({cause}). "
            "Pass a function that makes the environment, or use workers=0"
        ) from None
    module_path = [os.path.abspath(folder) for folder in sys.path]
    return pickle.dumps((os.getcwd(), module_path, specs, pickled_job))


def unpack(packed: bytes) -> Job:
    """Makes this process like the one that packed the job, and returns the job."""
    folder, module_path, specs, pickled_job = pickle.loads(packed)
    # A node of a cluster may have no such folder.
    with contextlib.suppress(OSError):
        os.chdir(folder)
    sys.path[:] = [*module_path, *(own for own in sys.path if own not in module_path)]
    import gymnasium

    for pickled_spec in specs:
        # One that cannot be loaded matters only if it is used, and is then reported as unknown.
        with contextlib.suppress(Exception):
            spec = pickle.loads(pickled_spec)
            gymnasium.registry.setdefault(spec.id, spec)
    try:
        job: Job = pickle.loads(pickled_job)
    except Exception as error:
        raise BrokenError(f"a worker could not load the test:\n{describe_error(error)}") from None
    return job
