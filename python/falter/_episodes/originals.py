"""Compares what falter runs with what the user has.

falter converts a Stable-Baselines3 model to a native network, and sends copies of objects to its
workers. Wherever the original is at hand, the comparison with it is made here.
"""

import contextlib
import copy
import pickle
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from falter import _native
from falter._agents.modules import ModuleState
from falter._agents.vector_wrappers import Preprocessing
from falter._episodes.borrowing import SavedSettings
from falter._episodes.environments import is_instance
from falter._episodes.job import episode_job
from falter._episodes.setup import Setup, Trial
from falter._support import spaces
from falter._support.copying import pickled
from falter._workers.in_process import InProcessWorker
from falter._workers.protocol import Reply, TimeLimit
from falter.errors import FalterError

_OBSERVATIONS_TRIED = 16
# Two libraries, or one on different numbers of threads, may round a sum differently.
_ROUNDING: dict[str, Any] = {"rtol": 1e-5, "atol": 1e-6}
_NETWORK_ROUNDING: dict[str, Any] = {"rtol": 1e-3, "atol": 1e-3}


def converts_faithfully(
    model: Any, steps: list[Preprocessing], agent: Path, statistics: Path | None
) -> bool:
    """Whether the model's files, run natively, give the actions that the model itself gives."""
    observation_space = steps[0].input_space if steps else model.observation_space
    described = spaces.describe(observation_space, model.action_space)
    try:
        native = _native.Policy.of_files(agent, statistics, described.get("interface"))
    except FalterError:
        return False
    flatten = spaces.flattener(observation_space)
    make_action = spaces.action_maker(model.action_space)
    sampler = copy.deepcopy(observation_space)
    sampler.seed(0)
    state = ModuleState(model.policy)
    try:
        for _ in range(_OBSERVATIONS_TRIED):
            observation = _moderate(sampler.sample())
            batch = spaces.batch_of_one(observation)
            for step in steps:
                batch = step.apply(batch, True)
            expected = model.predict(batch, deterministic=True)[0]
            native.begin(0)
            action = make_action(native.act(flatten(observation)))
            if not np.allclose(np.ravel(action), np.ravel(expected), **_NETWORK_ROUNDING):
                return False
    finally:
        state.restore()
    return True


def _moderate(observation: Any) -> Any:
    """Many spaces have bounds that no episode comes near, and at which a network overflows."""
    if isinstance(observation, dict):
        return {key: _moderate(part) for key, part in observation.items()}
    is_real = np.asarray(observation).dtype.kind == "f"
    return np.fmod(observation, 5) if is_real else observation


def play_on_originals(setup: Setup, trial: Trial, binding: bytes, limit: TimeLimit) -> Reply | None:
    """Plays a set-up check in this process. `None` if the test cannot run here."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.redirect_stdout(sys.stderr))
        stack.enter_context(contextlib.suppress(FalterError))
        # Where pickling loses nothing, a copy in this process behaves as the original does, and
        # spares the user's objects an episode. It still sees this process's modules and registry.
        originals = {}
        for name in ("env", "agent", "apply", "failure", "margin", "kind", "constructor"):
            if pickled(getattr(setup, name)).may_be_lossy:
                originals[name] = getattr(setup, name)
        if is_instance(originals.get("env")):
            stack.callback(SavedSettings(setup.env, setup.routes, with_state=True).restore)
        others = replace(setup, **dict.fromkeys(originals))  # type: ignore[arg-type]
        own = replace(pickle.loads(pickled(others).content), **originals)
        worker = stack.enter_context(contextlib.closing(InProcessWorker(episode_job(own), limit)))
        (reply,) = worker.call("check", [trial], binding)
        return None if "error" in reply else reply
    return None


def difference(own: Reply, workers: Reply) -> str | None:
    """How an episode on the originals differs from a worker's, by more than rounding."""
    if own["digest"] != workers["digest"]:
        pairs = zip(own["first_steps"], workers["first_steps"], strict=False)
        for step, (ours, theirs) in enumerate(pairs):
            if np.array_equal(ours, theirs, equal_nan=True):
                continue
            # Once rounding has parted two episodes, they may go anywhere.
            if len(ours) == len(theirs) and np.allclose(ours, theirs, **_ROUNDING):
                return None
            return f"they part at step {step}" if step else "their first observations differ"
        if own["steps"] == workers["steps"]:
            return "their observations differ"
    for name in ("steps", "outcome", "verdict"):
        if own.get(name) != workers.get(name):
            return f"yours has {name} = {own.get(name)}, and the worker's {workers.get(name)}"
    if own["info"].get("is_success") != workers["info"].get("is_success"):
        return "their `is_success` differs"
    return None
