"""The adapters of rsl_rl, skrl and Tianshou, against the real libraries."""

import importlib
import shutil
import sys
from pathlib import Path

import falter
import numpy as np
import pytest
import torch
from conftest import ROOT
from falter._trainers.libraries import find_trainer
from falter.tasks import as_array, sample_task
from gymnasium.spaces import Box

LIBRARIES = ["rsl_rl", "skrl", "tianshou"]


@pytest.fixture(autouse=True)
def _find_the_mends_and_use_one_thread(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def adapter_of(library):
    # Tianshou needs Python 3.11.
    pytest.importorskip(library)
    return importlib.import_module(f"falter.{library}").Trainer


def probed(trainer, probe):
    return falter.check_trainer(trainer, probes=[probe], workers=0).probes[probe]


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_algorithm_trains_and_answers_within_the_bounds(library):
    adapter = adapter_of(library)
    for name, family in adapter.families.items():
        train = find_trainer(f"{library}:{name}")
        assert "steps" in train.declared, name
        assert train.declared.get("recurrent", False) == family.recurrent, name
        is_real = Box in family.spaces
        task = sample_task("bounds" if is_real else "bandit", is_real, steps=192)
        agent = train(task)
        env = task.make_env()
        observations = np.stack([env.reset()[0]] * 3)
        actions = as_array(agent.act(observations)).astype(env.action_space.dtype)
        assert len(actions) == 3 and all(action in env.action_space for action in actions), name
        if name != "reinforce":
            assert as_array(agent.value(observations)).size == 3, name


@pytest.mark.parametrize(
    ("library", "trainer", "probe"),
    [
        ("rsl_rl", "rsl_rl:ppo", "clip"),
        ("rsl_rl", "rsl_rl:recurrent_ppo", "memory"),
        ("rsl_rl", "rsl_rl:sac", "entropy"),
        ("rsl_rl", "py:mended:rsl_rl_ppo", "truncation"),
        ("skrl", "skrl:ppo", "clip"),
        ("skrl", "skrl:td3", "noise"),
        ("skrl", "skrl:dqn", "explore"),
        ("skrl", "py:mended:skrl_ppo", "truncation"),
        ("skrl", "py:mended:skrl_ppo_next_step", "autoreset"),
        ("tianshou", "tianshou:ppo", "truncation"),
        ("tianshou", "tianshou:sac", "temperature"),
        ("tianshou", "tianshou:td3", "smoothing"),
    ],
)
def test_correct_code_holds(library, trainer, probe):
    pytest.importorskip(library)
    finding = probed(trainer, probe)
    assert finding.status == "pass", finding.message


@pytest.mark.parametrize(
    ("trainer", "probe", "fault"),
    [
        ("rsl_rl:ppo", "truncation", "timeout-from-last-state"),
        ("skrl:ppo,autoreset=next-step", "autoreset", "autoreset-step-trained"),
        ("skrl:ppo", "truncation", "timeout-from-reset"),
    ],
)
def test_a_released_fault_is_named(trainer, probe, fault):
    pytest.importorskip(trainer.partition(":")[0])
    finding = probed(trainer, probe)
    assert (finding.status, finding.faults) == ("fail", [fault])


def test_a_subclass_is_judged_on_its_own_settings():
    from rsl_rl.algorithms import PPO

    class Narrow(PPO):
        def __init__(self, *models, **settings):
            super().__init__(*models, clip_param=0.1, lam=0.4, num_learning_epochs=2, **settings)

    declared = find_trainer(Narrow).declared
    assert (declared["clip_range"], declared["gae_lambda"]) == (0.1, 0.4)
    # With other epochs than falter's, nobody knows how many steps are enough.
    assert "steps" not in declared
    assert probed(Narrow, "clip").status == "pass"


def test_a_fault_in_a_subclass_is_found():
    from skrl.agents.torch.ppo import PPO

    class NeverClears(PPO):
        def init(self, **arguments):
            super().init(**arguments)
            self.optimizer.zero_grad = lambda: None

    assert probed(NeverClears, "gradients").faults == ["gradients-kept"]


def test_a_fork_on_the_path_is_what_is_checked(cli):
    import rsl_rl

    shutil.copytree(rsl_rl.__path__[0], "rsl_rl")
    source = Path("rsl_rl/algorithms/ppo.py")
    source.write_text(source.read_text().replace("self.optimizer.zero_grad()", "pass"))
    done = cli("check-trainer --trainer rsl_rl:ppo --probes gradients --workers 0", status=1)
    assert "zero_grad" in done.stdout


def test_a_runner_and_settings_in_the_name_reach_the_library():
    from rsl_rl.runners import OnPolicyRunner

    class Runner(OnPolicyRunner):
        iterations = 0

        def learn(self, count):
            Runner.iterations += count

    find_trainer(Runner)(sample_task("chain", continuous=True, steps=256))
    assert Runner.iterations == 2
    assert find_trainer("rsl-rl:PPO,lam=0.25").declared["gae_lambda"] == 0.25


@pytest.mark.parametrize(
    ("trainer", "words"),
    [
        ("rsl_rl:trpo", "the choices are rsl_rl:ppo, rsl_rl:recurrent_ppo, rsl_rl:sac"),
        ("cleanrl:ppo", "The libraries are sb3, sb3_contrib, rsl_rl, skrl, tianshou"),
        ("skrl:ppo,envs=0", "envs must be a whole number of 1 or more"),
        ("skrl:ppo,autoreset=never", "must be same-step or next-step"),
        ("skrl:ppo,epochs=3", "PPO has no setting `epochs`"),
        ("rsl_rl:ppo,epochs=3", "PPO has no setting `epochs`"),
        ("skrl:nowhere:Mine", "there is no module `nowhere`"),
        ("rsl_rl:rsl_rl.algorithms:Distillation", "is no subclass of rsl_rl's PPO, SAC"),
        ("skrl:os:getcwd", "is not a class"),
    ],
)
def test_a_wrong_name_gets_one_message(trainer, words):
    with pytest.raises(falter.InputError, match=words) as raised:
        falter.check_trainer(trainer, workers=0)
    assert "Traceback" not in str(raised.value)


def test_a_class_that_needs_other_models_is_refused():
    adapter = adapter_of("tianshou")
    with pytest.raises(falter.InputError, match="cannot build tianshou's IQN; write a train"):
        adapter("tianshou.algorithm:IQN")


def test_a_missing_library_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "rsl_rl", None)
    with pytest.raises(falter.InputError, match="run `pip install rsl-rl-lib`"):
        falter.check_trainer("rsl_rl:ppo", workers=0)
