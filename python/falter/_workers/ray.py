"""Workers on a Ray cluster. Each actor hosts one worker process, so time limits hold there too."""

import contextlib
import logging
import socket
from collections.abc import Sequence
from typing import Any

from falter._support.importing import import_extra
from falter._workers.process import ProcessWorker
from falter._workers.protocol import Method, Reply, TimeLimit
from falter.errors import BrokenError, FalterError, InputError

# How often a share of tasks is sent again after its actor or node was lost.
_RETRIES = 5


class Actor:
    def __init__(self, packed: bytes, limit: TimeLimit) -> None:
        self._process = ProcessWorker(packed, limit, retries_crashes=True)

    def call(
        self, method: Method, tasks: Sequence[Any], binding: bytes
    ) -> list[Reply] | FalterError:
        try:
            return self._process.call(method, tasks, binding)
        except FalterError as error:
            return error

    def close(self) -> None:
        self._process.close()


class RemoteWorker:
    def __init__(self, ray: Any, actor: Any, ends_session: bool) -> None:
        self._ray = ray
        self._actor = actor
        self._ends_session = ends_session

    def call(self, method: Method, tasks: Sequence[Any], binding: bytes) -> list[Reply]:
        try:
            replies: list[Reply] | FalterError = self._ray.get(
                self._actor.call.remote(method, tasks, binding)
            )
        except self._ray.exceptions.RayError as cause:
            raise BrokenError(
                f"Ray could not run a worker; is falter on every node?\n{cause}"
            ) from None
        if isinstance(replies, FalterError):
            raise replies
        return replies

    def close(self) -> None:
        with contextlib.suppress(self._ray.exceptions.RayError):
            self._ray.get(self._actor.close.remote(), timeout=5)
        self._ray.kill(self._actor)
        if self._ends_session:
            self._ray.shutdown()


def start_ray_workers(
    address: str,
    count: int | None,
    packed: bytes,
    limit: TimeLimit,
    warnings: list[dict[str, str]],
) -> list[RemoteWorker]:
    """One worker for each free CPU, or `count` if that is fewer. Close the first one last."""
    ray = import_extra("ray")
    is_ours = not ray.is_initialized()
    if is_ours:
        _connect(ray, address, warnings)
    # An actor with no CPU to run on would wait for ever.
    free = max(1, int(ray.available_resources().get("CPU", 0)))
    actors = ray.remote(num_cpus=1, max_restarts=-1, max_task_retries=_RETRIES)(Actor)
    return [
        RemoteWorker(ray, actors.remote(packed, limit), ends_session=is_ours and index == 0)
        for index in range(min(count or free, free))
    ]


def _connect(ray: Any, address: str, warnings: list[dict[str, str]]) -> None:
    options = {"logging_level": logging.ERROR, "include_dashboard": False}
    try:
        if address not in ("auto", "local"):
            # Ray itself would try a dead address for minutes.
            host, _, port = address.removeprefix("ray://").rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
            del options["include_dashboard"]
        ray.init(address=address, **options)
    except (OSError, ValueError, OverflowError) as cause:
        if address != "auto":
            raise InputError(f"--ray: no cluster answers at `{address}` ({cause})") from None
        message = "no Ray cluster was found, so one was started on this machine"
        warnings.append({"code": "ray-is-local", "message": message})
        ray.init(address="local", **options)
