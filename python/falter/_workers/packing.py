"""Sends a job to another process, with what it needs of this one."""

import contextlib
import os
import pickle
import sys
from typing import Any

from falter._support.tracebacks import describe_error
from falter._workers.protocol import Job
from falter.errors import BrokenError, InputError


def pack(job: Job) -> bytes:
    """The job, with this process's folder, module path and registered environments."""
    from falter._support.copying import pickled

    registrations = []
    for spec in getattr(sys.modules.get("gymnasium"), "registry", {}).values():
        # One that cannot be sent matters only if it is used, and is then reported as unknown.
        with contextlib.suppress(Exception):
            registrations.append(pickled((spec, _defined_by_script(spec))).content)
    try:
        pickled_job = pickled(job, job.carries_attributes).content
    except Exception as cause:
        raise InputError(
            f"the environment, the agent or a function cannot be sent to a worker ({cause}). "
            "Pass a function that makes the environment, or use workers=0"
        ) from None
    module_path = [os.path.abspath(folder) for folder in sys.path]
    return pickle.dumps((os.getcwd(), module_path, registrations, pickled_job))


def unpack(packed: bytes) -> Job:
    """Makes this process like the one that packed the job, and returns the job."""
    folder, module_path, registrations, pickled_job = pickle.loads(packed)
    # A node of a cluster may have no such folder.
    with contextlib.suppress(OSError):
        os.chdir(folder)
    sys.path[:] = [*module_path, *(own for own in sys.path if own not in module_path)]
    import gymnasium

    specs = {}
    for registration in registrations:
        with contextlib.suppress(Exception):
            spec, definitions = pickle.loads(registration)
            vars(sys.modules["__main__"]).update(definitions)
            specs[spec.id] = spec
    try:
        job: Job = pickle.loads(pickled_job)
    except Exception as error:
        raise BrokenError(f"a worker could not load the test:\n{describe_error(error)}") from None
    # These go in last, so that they win over what the imports above have registered.
    gymnasium.registry.update(specs)
    return job


def _defined_by_script(spec: Any) -> dict[str, Any]:
    """What a registration names as `__main__:NAME`. A worker cannot import that by itself."""
    entry_points = [spec.entry_point, *(each.entry_point for each in spec.additional_wrappers)]
    names = [
        entry_point.removeprefix("__main__:")
        for entry_point in entry_points
        if isinstance(entry_point, str) and entry_point.startswith("__main__:")
    ]
    return {name: getattr(sys.modules["__main__"], name) for name in names}
