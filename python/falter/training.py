"""Trains an agent on the causes of its failures."""

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, SupportsFloat, cast

import gymnasium
import numpy as np

from falter import _native
from falter._episodes.disturbing import Disturber
from falter._episodes.environments import PythonEnvironment
from falter._episodes.hooks import StepHook
from falter._episodes.setup import Setup, Trial
from falter.errors import InputError
from falter.result import Result

# How many scenarios in a row may break the constraints that are functions.
_MOST_DRAWS = 10_000


class TrainOnCauses(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Begins each episode from an ordinary scenario of a run's space, or from one of its causes.

    A cause's scenarios are fresh draws that meet its conditions, and its turn comes as often as
    any other's. They reach the environment as they did in the run, disturbances included.
    `info["cause"]` from `reset` is the cause's id, or 0, and `info["scenario"]` is the scenario.

    Where a scenario is only a seed, a cause is played from the seeds that failed in the run.

    Args:
        env: An environment like the run's. Put wrappers that scale its observations outside this.
        run: The `Result` or the folder of a `hunt` or a `risk`. A run that was given functions as
            `apply`, `constraints` or `disturb` needs its `Result`, since no file keeps those.
        share: The share of episodes that begin from a cause. With 0, all are ordinary.
        causes: The ids of the causes to train on; all of them by default.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        run: Result | str | os.PathLike[str],
        *,
        share: float = 0.3,
        causes: Sequence[int] | None = None,
    ) -> None:
        super().__init__(env)
        if not 0 <= share <= 1:
            raise InputError(f"`share` is {share}, and must be from 0 to 1")
        folder = run.out if isinstance(run, Result) else Path(run)
        objects = run.objects if isinstance(run, Result) else {}
        self._scenarios = _native.CauseDraws(folder)
        known = self._scenarios.ids()
        self._causes = known if causes is None else list(causes)
        if not self._causes or not set(self._causes) <= set(known):
            raise InputError(f"`causes` is {self._causes}, and must be some of the run's: {known}")
        self._share = share
        self._plan = self._scenarios.plan()
        self._constraints = _functions(objects.get("constraints", ()))
        setup = _setup(env, self._scenarios.delivery(), objects)
        self._environment = PythonEnvironment(setup, {}, may_copy=False)
        self._disturber = Disturber(setup)
        self._draws = np.random.default_rng()
        self._undoing = contextlib.ExitStack()
        self._hooks: list[StepHook] = []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if options:
            raise InputError("TrainOnCauses chooses each scenario, so `reset` takes no options")
        if seed is not None:
            self._draws = np.random.default_rng(seed)
        is_ordinary = self._draws.random() >= self._share
        cause = None if is_ordinary else int(self._draws.choice(self._causes))
        trial = self._trial(cause)

        self._undoing.close()
        disturbed = None
        if self._plan:
            episode = self._disturber.episode(self._environment, trial)
            disturbed = self._undoing.enter_context(episode)
        observation, info = self._environment.reset(trial)
        self._hooks = disturbed.hooks() if disturbed else []
        for hook in self._hooks:
            hook.begin(observation, info)
        chosen = {"cause": cause or 0, "scenario": trial["scenario"]}
        return self._as_sensed(observation), {**info, **chosen}

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        for hook in self._hooks:
            action = hook.change_action(action)
        observation, reward, terminated, truncated, info = self.env.step(action)
        for hook in self._hooks:
            hook.watch(observation, action, float(reward), info)
        return self._as_sensed(observation), reward, terminated, truncated, info

    def close(self) -> None:
        self._undoing.close()
        super().close()

    def _as_sensed(self, observation: Any) -> Any:
        for hook in self._hooks:
            observation = hook.change_observation(observation)
        return observation

    def _trial(self, cause: int | None) -> Trial:
        for _ in range(_MOST_DRAWS):
            trial = self._scenarios.trial(cause, int(self._draws.integers(2**31)))
            if all(holds(trial["scenario"]) for holds in self._constraints):
                return cast(Trial, {**trial, "plan": self._plan})
        raise InputError(f"none of {_MOST_DRAWS} scenarios met the run's constraints")


def _functions(constraints: Any) -> list[Callable[[Any], bool]]:
    """The constraints that are not formulas. The run's own space holds those."""
    listed = constraints if isinstance(constraints, list | tuple) else [constraints]
    return [constraint for constraint in listed if callable(constraint)]


def _setup(env: Any, delivery: Mapping[str, Any], objects: Mapping[str, Any]) -> Setup:
    """How the run's scenarios reach this environment. It has no agent, and judges nothing."""
    for name in ("apply", "constraints", "disturb"):
        if name in delivery["objects"] and name not in objects:
            raise InputError(
                f"the run had Python objects as `{name}`, which no file keeps; pass its Result"
            )
    for name, via in delivery["routes"].items():
        if via == "constructor":
            raise InputError(
                f"a wrapper cannot set `{name}` via the constructor. If the environment keeps it "
                'as an attribute, hunt with via = "attribute"'
            )
    given = objects.get("disturb")
    own = dict(delivery["own_disturbances"])
    if isinstance(given, Mapping):
        own |= {name: given[name] for name in own if str(own[name]).startswith("object:")}
    return Setup(
        env=env,
        is_native=False,
        constructor={},
        robot={},
        term_functions={},
        routes=delivery["routes"],
        curves=delivery["curves"],
        own_disturbances=own,
        apply=objects.get("apply", delivery["apply"]),
        max_steps=None,
        sample=cast(Trial, {}),
        agent=None,
        agent_form="none",
        stochastic=False,
        agent_settings=[],
        user_judges=False,
        failure_rule={},
        failure=None,
        margin=None,
        kind=None,
        as_released=False,
        agent_as_released=False,
        judges_as_released=False,
    )
