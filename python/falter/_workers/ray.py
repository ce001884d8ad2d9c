"""Workers on a Ray cluster. Actors host ordinary worker processes, so time limits hold there too.

falter joins a cluster and never starts one. The head node of any Ray asks the metadata addresses
of three clouds who it is, and it does so before it looks at the switch for usage statistics
(`UsageStatsHead.run` in Ray 2.61), even without a dashboard.
"""

import contextlib
import logging
import os
import socket
import threading
import uuid
from collections.abc import Sequence
from typing import Any

from falter._support.importing import import_extra
from falter._workers.process import ProcessWorker
from falter._workers.protocol import Method, Reply, TimeLimit
from falter.errors import BrokenError, FalterError, InputError

# How often a share of tasks is sent again after its actor or node was lost.
_RETRIES = 5


class Actor:
    """Holds one CPU, and a worker process for each pool that uses it."""

    def __init__(self) -> None:
        self._workers: dict[str, ProcessWorker] = {}

    def start(self, pool: str, packed: bytes, limit: TimeLimit) -> None:
        if pool not in self._workers:
            self._workers[pool] = ProcessWorker(packed, limit, retries_crashes=True)

    def call(
        self,
        pool: str,
        packed: bytes,
        limit: TimeLimit,
        request: tuple[Method, Sequence[Any], bytes],
    ) -> list[Reply] | FalterError:
        # An actor that Ray has restarted has forgotten its workers.
        self.start(pool, packed, limit)
        try:
            return self._workers[pool].call(*request)
        except FalterError as error:
            return error

    def stop(self, pool: str) -> None:
        if pool in self._workers:
            self._workers.pop(pool).close()


class _Cluster:
    """This process's actors, which its pools share.

    A comparison has a pool for each agent, and they take turns. With actors of their own, the
    first pool would hold every CPU, and the second would wait for ever.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._actors: list[Any] = []
        self._users = 0
        self._ends_session = False

    def acquire(self, address: str, count: int | None) -> list[Any]:
        """One actor for each free CPU, or `count` if that is fewer. Release each of them."""
        ray = import_extra("ray")
        with self._lock:
            if not self._actors:
                self._ends_session = not ray.is_initialized()
                if self._ends_session and not _join(ray, address):
                    return []
                # An actor with no CPU to run on would wait for ever.
                free = max(1, int(ray.available_resources().get("CPU", 0)))
                remote = ray.remote(num_cpus=1, max_restarts=-1, max_task_retries=_RETRIES)(Actor)
                self._actors = [remote.remote() for _ in range(min(count or free, free))]
            actors = self._actors[:count]
            self._users += len(actors)
            return actors

    def release(self) -> None:
        ray = import_extra("ray")
        with self._lock:
            self._users -= 1
            if self._users == 0:
                while self._actors:
                    ray.kill(self._actors.pop())
                if self._ends_session:
                    ray.shutdown()


_cluster = _Cluster()


class RemoteWorker:
    def __init__(self, actor: Any, pool: str, packed: Any, limit: TimeLimit) -> None:
        self._ray = import_extra("ray")
        self._actor = actor
        self._pool = pool
        self._job = (pool, packed, limit)
        actor.start.remote(*self._job)

    def call(self, method: Method, tasks: Sequence[Any], binding: bytes) -> list[Reply]:
        try:
            replies: list[Reply] | FalterError = self._ray.get(
                self._actor.call.remote(*self._job, (method, tasks, binding))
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
            self._ray.get(self._actor.stop.remote(self._pool), timeout=5)
        _cluster.release()


def start_ray_workers(
    address: str, count: int | None, packed: bytes, limit: TimeLimit
) -> list[RemoteWorker]:
    """The workers, or none if the address is `auto` or `local` and no cluster is running."""
    actors = _cluster.acquire(address, count)
    if not actors:
        return []
    pool = uuid.uuid4().hex
    stored = import_extra("ray").put(packed)
    return [RemoteWorker(actor, pool, stored, limit) for actor in actors]


def _join(ray: Any, address: str) -> bool:
    """Connects to a running cluster, and says whether there was one."""
    # Ray reads this variable in place of `auto`, and starts a cluster if the address is `local`.
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
    if address == "local":
        return False
    try:
        if address != "auto":
            # Ray itself would try a dead address for minutes.
            host, _, port = address.removeprefix("ray://").rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address=address, logging_level=logging.ERROR)
    except (OSError, ValueError, OverflowError) as cause:
        if address == "auto":
            return False
        raise InputError(f"--ray: no cluster answers at `{address}` ({cause})") from None
    return True
