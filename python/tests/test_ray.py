"""Hunts on a real Ray, started on this machine."""

import os
import signal
import socket
from pathlib import Path

import falter
import pytest
import ray
import toys

SPACE = {"x": falter.Real(0, 1)}


@pytest.fixture(scope="module")
def cluster():
    yield ray.init(address="local", num_cpus=2, include_dashboard=False)
    ray.shutdown()


def test_the_command_line_gives_the_same_episodes_on_a_cluster(cluster, cli, data):
    agent = data / "zoo/a2c/Pendulum-v1_1/Pendulum-v1.zip"
    cli("hunt --env gym:Pendulum-v1 --budget 30 --out local --agent", agent)
    cli(
        "hunt --env gym:Pendulum-v1 --budget 30 --out ray --agent",
        agent,
        "--ray",
        cluster.address_info["gcs_address"],
    )
    assert cli("export ray").stdout == cli("export local").stdout


@pytest.mark.parametrize("victim", [os.getppid, os.getpid], ids=["actor", "process"])
def test_a_worker_killed_in_mid_run_loses_nothing(cluster, victim):
    killed, episodes = Path("killed").absolute(), []

    def kill_once(env, scenario):
        episodes.append(scenario)
        if len(episodes) == 12 and not killed.exists():
            killed.touch()
            os.kill(victim(), signal.SIGKILL)

    remote = falter.hunt(toys.Echo, toys.constant(), 80, space=SPACE, apply=kill_once, ray="auto")
    assert killed.exists()
    assert remote.episodes == falter.hunt(toys.Echo, toys.constant(), 80, space=SPACE).episodes


def test_an_address_with_no_cluster_is_bad_input(cli):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        done = cli(
            f"run --env py:toys:Echo --agent py:toys:constant --random 1 --ray {address}", status=2
        )
    assert address in done.stderr


def test_plants_train_on_a_cluster_as_they_do_here(cluster):
    trainer, options = "py:tabular:identifies_the_plant", {"oracle": "lpea", "plants": 3}
    remote = falter.check_trainer(trainer, ray="auto", **options)
    assert remote.plants == falter.check_trainer(trainer, workers=0, **options).plants
    assert len(remote.plants) == 3
