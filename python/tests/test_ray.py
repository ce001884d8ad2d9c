"""Workers on Ray, against a stand-in for it.

No test starts a real Ray, because its head node asks cloud metadata addresses who it is. The
stand-in keeps the rules that matter here: an actor runs one call at a time, holds its CPUs until
it is killed, and is restarted with no memory.
"""

import os
import pickle
import signal
import socket
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import falter
import pytest
import toys

SPACE = {"x": falter.Real(0, 1)}


class RayError(Exception):
    pass


class FakeActor:
    def __init__(self, kind, cpus):
        self.instance = kind()
        self.cpus = cpus
        self.thread = ThreadPoolExecutor(1)

    def __getattr__(self, name):
        def call(*arguments):
            arguments = [each.result() if isinstance(each, Future) else each for each in arguments]
            return getattr(self.instance, name)(*pickle.loads(pickle.dumps(arguments)))

        return SimpleNamespace(remote=lambda *arguments: self.thread.submit(call, *arguments))

    def restart(self):
        for pool in list(self.instance._workers):
            self.instance.stop(pool)
        self.instance = type(self.instance)()


class FakeRay:
    exceptions = SimpleNamespace(RayError=RayError)

    def __init__(self):
        self.has_cluster = True
        self.is_connected = False
        self.free_cpus = 2
        self.actors = []

    def is_initialized(self):
        return self.is_connected

    def init(self, address, **options):
        address = os.environ.get("RAY_ADDRESS", address) if address == "auto" else address
        assert address not in (None, "local"), "this would start a Ray"
        if not self.has_cluster:
            raise ConnectionError("Could not find any running Ray instance.")
        self.is_connected = True

    def shutdown(self):
        self.is_connected = False

    def available_resources(self):
        return {"CPU": float(self.free_cpus)} if self.free_cpus else {}

    def remote(self, num_cpus, **options):
        def start(kind):
            assert self.free_cpus >= num_cpus, "this actor would wait for ever"
            self.free_cpus -= num_cpus
            self.actors.append(FakeActor(kind, num_cpus))
            return self.actors[-1]

        return lambda kind: SimpleNamespace(remote=lambda: start(kind))

    def put(self, value):
        reference = Future()
        reference.set_result(value)
        return reference

    def get(self, reference, timeout=None):
        assert self.is_connected
        return reference.result(timeout)

    def kill(self, actor):
        self.free_cpus += actor.cpus
        actor.thread.shutdown()


@pytest.fixture(autouse=True)
def ray(monkeypatch):
    fake = FakeRay()
    monkeypatch.setitem(sys.modules, "ray", fake)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    yield fake
    assert (fake.free_cpus, fake.is_connected) == (2, False)


def test_a_comparison_s_two_agents_share_the_cluster(ray):
    def compare(**where):
        agents = (toys.weaker(), toys.constant())
        return falter.compare(toys.Echo, *agents, 20, failure={"return_below": 0.9}, **where)

    assert compare(ray="auto").episodes == compare(workers=0).episodes
    assert len(ray.actors) == 2


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGKILL")
def test_a_killed_process_and_a_restarted_actor_lose_nothing(ray):
    killed = Path("killed").absolute()
    episodes = []

    def kill_once(env, scenario):
        episodes.append(scenario)
        if len(episodes) == 12 and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)

    def restart_once(scenario):
        if killed.exists() and not Path("restarted").exists():
            Path("restarted").touch()
            ray.actors[0].restart()
        return True

    options = {"space": SPACE, "constraints": restart_once}
    remote = falter.hunt(toys.Echo, toys.constant(), 80, apply=kill_once, ray="auto", **options)
    assert Path("restarted").exists()
    local = falter.hunt(toys.Echo, toys.constant(), 80, workers=0, **options)
    assert remote.episodes == local.episodes


@pytest.mark.parametrize(
    ("address", "variable"), [("auto", None), ("local", None), ("auto", "local")]
)
def test_with_no_cluster_no_ray_is_started(ray, monkeypatch, address, variable):
    ray.has_cluster = False
    if variable:
        monkeypatch.setenv("RAY_ADDRESS", variable)
    result = falter.run(toys.Echo, toys.constant(), random=3, ray=address, workers=1)
    assert [warning["code"] for warning in result.warnings] == ["ray-is-local"]
    assert (len(result.episodes), ray.actors) == (3, [])


def test_an_address_with_no_cluster_is_bad_input():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(falter.InputError, match=address):
            falter.run(toys.Echo, toys.constant(), random=1, ray=address)


def test_plants_train_on_a_cluster_as_they_do_here():
    trainer = "py:tabular:identifies_the_plant"
    remote = falter.check_trainer(trainer, ray="auto", oracle="lpea", plants=3)
    assert remote.plants == falter.check_trainer(trainer, workers=0, oracle="lpea", plants=3).plants
    assert len(remote.plants) == 3
