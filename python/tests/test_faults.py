"""Every program of the benchmark's corpus differs from the stock algorithm in what it computes."""

import functools
import sys

import pytest
import torch
from conftest import ROOT
from falter.sb3 import Trainer
from falter.tasks import sample_task

sys.path.insert(0, str(ROOT / "benchmarks"))
import faults
from faults.causes import CAUSES
from faults.patching import Edit, Program

# Between them they have ends, time limits, long episodes and bounds other than ±1.
TASKS = ("chain", "truncation", "cycle", "bounds")


def computed(program, name):
    """The weights after a short training, and the actions then taken."""
    task = sample_task(name, continuous=program.algorithm != "DQN", steps=256)
    agent = Trainer(program.build())(task)
    weights = torch.nn.utils.parameters_to_vector(agent._policy.parameters())
    start = task.make_env().reset()[0][None]
    return weights.tolist(), [agent.act(start).tolist() for _ in range(20)]


@functools.cache
def stock(algorithm, name):
    return computed(Program(algorithm, "stock"), name)


def differs(program):
    names = TASKS[:3] if program.algorithm == "DQN" else TASKS
    return any(computed(program, name) != stock(program.algorithm, name) for name in names)


CHANGED = [*faults.published.FAULTS, *faults.published.LEGAL, *faults.extra.FAULTS]


def test_the_corpus_is_whole():
    assert (len(faults.published.FAULTS), len(faults.published.LEGAL)) == (48, 8)
    assert len(faults.PROGRAMS) == sum(map(len, faults.GROUPS.values()))
    faulty = [program for group in faults.FAULTY for program in faults.GROUPS[group]]
    assert {program.name for program in faulty} == set(CAUSES)


@pytest.mark.filterwarnings("ignore:Using a target size")
@pytest.mark.parametrize("program", CHANGED, ids=lambda program: program.key)
def test_it_changes_the_computation(program):
    assert differs(program)


@pytest.mark.parametrize("algorithm", ["A2C", "PPO", "TD3", "DQN", "SAC"])
def test_an_idle_edit_changes_nothing(algorithm):
    edit = Edit("train", r"set_training_mode\(True\)", "set_training_mode(not False)")
    assert not differs(Program(algorithm, "idle", (edit,)))


def test_an_edit_that_matches_nothing_is_refused():
    with pytest.raises(LookupError, match="0 times"):
        Program("TD3", "absent", (Edit("train", "no such text", ""),)).build()
