"""Each real fault builds, and learns something else than its fixed form. No probe takes part."""

import random
import sys

import gymnasium
import numpy as np
import pytest
import torch
from conftest import ROOT
from falter import sb3
from falter.tasks import Task, as_array

pytest.importorskip("tianshou")
sys.path.insert(0, str(ROOT / "benchmarks"))
from faults import real

OBSERVATIONS = np.random.default_rng(0).normal(size=(8, 3)).astype(np.float32)


class Drift(gymnasium.Env):
    """A random walk with ends, time limits, and bounds that are neither ±1 nor centred."""

    observation_space = gymnasium.spaces.Box(-100, 100, (3,))

    def __init__(self, task, seed):
        self.task, self.rng = task, np.random.default_rng(seed)
        self.action_space = (
            gymnasium.spaces.Box(-1, 4, (2,), seed=seed)
            if task.name == "continuous"
            else gymnasium.spaces.Discrete(3, seed=seed)
        )

    def reset(self, *, seed=None, options=None):
        self.state, self.age = self.rng.normal(size=3), 0
        return self.state.astype(np.float32), {}

    def step(self, action):
        self.task._count_step()
        push = as_array(action).mean()
        reward = -((push - self.state[0]) ** 2) / 4
        self.state, self.age = self.state + self.rng.normal(push / 4, 0.3, 3), self.age + 1
        ends = self.rng.random() < 0.15
        return self.state.astype(np.float32), reward, ends, not ends and self.age == 3, {}


class DriftTask(Task):
    def make_env(self):
        self._envs_made += 1
        return Drift(self, self._envs_made)


def learned(build):
    trainer = build()
    trainer = sb3.Trainer(trainer) if isinstance(trainer, type) else trainer
    for actions in ("continuous", "discrete"):
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(0)
        try:
            agent = trainer(DriftTask(actions, "probes", 256, 0, 0.8, None, {}))
        except NotImplementedError:
            continue
        answers = []
        for ask in (agent.act, agent.value):
            getattr(agent, "reset", lambda: None)()
            answers += as_array(ask(OBSERVATIONS)).ravel().tolist()
        return answers
    raise AssertionError("it takes neither kind of action")


@pytest.mark.parametrize("fault", real.FAULTS, ids=lambda fault: fault.key)
def test_only_the_fault_changes_what_is_learned(fault):
    faulty, fixed = learned(fault.build), learned(fault.build_fixed)
    assert np.isfinite(faulty).all()
    assert learned(fault.build_fixed) == fixed
    assert not np.allclose(faulty, fixed, rtol=0, atol=1e-5)
