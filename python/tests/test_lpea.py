"""TD3's quick settings on a plant, and the compiled A2C that the study's published budget uses."""

import dataclasses
import importlib
import sys

import falter
import numpy as np
import pytest
from conftest import ROOT
from falter._trainers.sb3.plants import MildPlant
from falter.sb3 import Trainer
from stable_baselines3 import TD3

sys.path.insert(0, str(ROOT / "benchmarks"))
import faults

A2C_PROGRAMS = [
    program
    for group in ("published", "legal", "stock")
    for program in faults.GROUPS[group]
    if program.algorithm == "A2C"
]


def test_a_mild_plant_pays_the_same_for_an_escape_as_for_any_step():
    mild, plain = MildPlant(falter.plant()), falter.plant()
    for seed in range(5):
        mild.reset(seed=seed)
        state, _ = plain.reset(seed=seed)
        held, escaped = plain.step(-plain.matrices["K"] @ state), mild.step(np.full(2, 20))
        assert (held[2], escaped[2]) == (False, True)
        assert escaped[1] == pytest.approx(held[1] / 2, rel=1e-5)


def discount(algorithm, **design):
    task = dataclasses.replace(falter.plant(**design)._task, steps=64)
    return Trainer(algorithm)(task)._model.gamma


def test_td3_has_a_short_horizon_only_on_the_studys_plants():
    assert discount(TD3) == 0.6
    assert discount(TD3, continuous_time=True) == discount(TD3, inputs=1) == 0.99


def test_a_subclass_may_keep_the_tasks_discount():
    class Farsighted(TD3):
        def __init__(self, *positional, **named):
            super().__init__(*positional, **named, gamma=0.99)

    assert discount(Farsighted) == 0.99


@pytest.fixture(scope="module")
def compiled_a2c():
    """Interpreted, since compiling takes longer than these tests."""
    numba = pytest.importorskip("numba")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(numba.config, "DISABLE_JIT", 1)
        return importlib.import_module("compiled_a2c")


@pytest.mark.parametrize("program", A2C_PROGRAMS, ids=lambda program: program.key)
def test_the_compiled_a2c_learns_what_the_library_does(compiled_a2c, program):
    assert compiled_a2c.gap(program, steps=20) < 1e-3
