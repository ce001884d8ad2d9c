"""Faults that look alike each get their own name, in memory, in vectors and with real actions."""

import functools
import sys

import falter
import pytest
import tabular
import torch
from conftest import ROOT

sys.path.insert(0, str(ROOT / "benchmarks"))
import faults
from faults.causes import CAUSES

pytestmark = pytest.mark.filterwarnings("ignore::falter.GateWarning")


@pytest.fixture(autouse=True)
def _use_one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def check(key, *probes):
    return falter.check_trainer(faults.PROGRAMS[key].build(), probes=probes, workers=0)


@pytest.mark.parametrize(
    ("key", "probe"),
    [
        ("vector_ppo_trains_on_resets", "autoreset"),
        ("vector_ppo_flags_late", "chain"),
        ("vector_ppo_trace_unmasked", "leak"),
        ("vector_ppo_advantages_transposed", "bandit"),
        ("recurrentppo_never_reset", "update-reset"),
        ("sac_entropy_outside_mask", "entropy"),
        ("sac_warm_up_not_scaled", "bounds"),
        ("sac_temperature_loss_sign", "temperature"),
        ("td3_noise_not_applied", "noise"),
        ("td3_actor_gradients_kept", "gradients"),
        ("real_ppo_not_clipped", "clip"),
        ("real_ppo_advantages_not_scaled", "scale"),
        ("ppo_entropy_bonus_sign", "bonus"),
    ],
)
def test_the_true_cause_is_named(key, probe):
    finding = check(key, probe).probes[probe]
    assert finding.status == "fail"
    assert finding.faults, finding.message
    assert set(finding.faults) <= CAUSES[faults.PROGRAMS[key].name]


@pytest.mark.parametrize(
    ("key", "probes"),
    [
        ("recurrentppo_stock", ["update-reset", "chain", "bandit", "memory"]),
        ("vector_ppo_next_step", ["autoreset", "truncation"]),
        ("real_ppo_stock", ["clip", "scale", "bonus"]),
        ("tqc_stock", ["chain"]),
        ("trpo_stock", ["trace"]),
        ("qrdqn_stock", ["q-values"]),
    ],
)
def test_the_same_code_holds_without_the_fault(key, probes):
    found = check(key, *probes)
    assert [found.probes[probe].status for probe in probes] == ["pass"] * len(probes), found


def test_an_inconclusive_probe_does_not_hide_a_later_fault():
    def slow_on_chains(task):
        agent = tabular.q_learning(task, "time-outs")
        if task.name == "chain" and task.steps < 40_000:
            agent.q *= (task.steps / 40_000) ** 0.5
        elif task.name == "chain" and task.seed % 2:
            agent.q *= 0.7
        return agent

    checks = (
        falter.check_trainer(slow_on_chains, steps=1500, seed=seed, workers=0, probes=probes)
        for probes in [["chain", "truncation"]]
        for seed in range(8)
    )
    found = next(one for one in checks if one.probes["chain"].status == "inconclusive")
    assert found.probes["truncation"].status == "fail"


def test_a_recurrent_agent_needs_a_reset():
    trainer = falter.declare(recurrent=True)(functools.partial(tabular.q_learning))
    with pytest.raises(falter.BrokenError, match="needs a `reset`"):
        falter.check_trainer(trainer, steps=100, workers=0)
