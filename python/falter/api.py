"""Hunts and runs from Python."""

# The functions here are signatures, and `implemented_by` gives them their bodies.
# mypy: disable-error-code="empty-body"

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

from falter import _commands
from falter._support.keywords import implemented_by
from falter.disturbances import Disturbance
from falter.episode import Episode
from falter.fields import Field
from falter.findings import Findings
from falter.result import CoverageResult, Record, Result
from falter.strategies import Search

File = str | os.PathLike[str]
Rows = File | Iterable[Mapping[str, Any] | Record]
Space = Mapping[str, Field | Mapping[str, Any]]
Constraint = str | Callable[[dict[str, Any]], bool]
Constraints = Constraint | Sequence[Constraint]
Apply = Callable[[Any, dict[str, Any]], None] | str
Disturb = str | Sequence[str] | Mapping[str, Field | Disturbance | Mapping[str, Any] | float | str]
Signals = Mapping[str, str]
Rules = Mapping[str, Mapping[str, Any]]
Failure = Callable[[Episode], bool] | Mapping[str, Any]
Margin = Callable[[Episode], float] | str
Kind = Callable[[Episode], Any] | str | Sequence[str]
Strategy = str | Callable[[Search], Any]
Trajectories = Literal["none", "kinds", "failures", "all"]

DEFAULT_BUDGET = _commands.DEFAULT_BUDGET


class Options(TypedDict, total=False):
    """Keywords that `hunt` and `run` share, for a dict that is passed to either as `**options`."""

    space: Space
    constraints: Constraints
    constructor: Mapping[str, Any]
    robot: Mapping[str, Any]
    deploy: File
    apply: Apply
    disturb: Disturb
    signals: Signals
    rules: Rules
    failure: Failure
    margin: Margin
    kind: Kind
    config: File
    seed: int
    repeats: int
    out: File
    resume: bool
    threads: int
    workers: int
    ray: str
    episode_timeout: float
    max_steps: int
    agent_batch: int
    no_checks: bool
    trajectories: Trajectories
    stochastic: bool
    vecnormalize: File
    no_normalize: bool
    wrapped: bool
    observation_keys: Sequence[str]
    rescale_actions: bool
    action_output: str
    activation: str


@implemented_by(_commands.hunt)
def hunt(
    env: Any = None,
    agent: Any = None,
    budget: int | None = None,
    *,
    time: float | None = None,
    space: Space | None = None,
    constraints: Constraints | None = None,
    constructor: Mapping[str, Any] | None = None,
    robot: Mapping[str, Any] | None = None,
    deploy: File | None = None,
    apply: Apply | None = None,
    disturb: Disturb | None = None,
    signals: Signals | None = None,
    rules: Rules | None = None,
    failure: Failure | None = None,
    margin: Margin | None = None,
    kind: Kind | None = None,
    max_steps: int | None = None,
    agent_batch: int | None = None,
    episode_timeout: float | None = None,
    stochastic: bool | None = None,
    vecnormalize: File | None = None,
    no_normalize: bool | None = None,
    wrapped: bool | None = None,
    observation_keys: Sequence[str] | None = None,
    rescale_actions: bool | None = None,
    action_output: str | None = None,
    activation: str | None = None,
    history: Rows | None = None,
    strategy: Strategy | None = None,
    surrogate: Any = None,
    batch: int | None = None,
    min_progress: float | None = None,
    seed_progress: float | None = None,
    predictions: int | None = None,
    repeats: int | None = None,
    out: File | None = None,
    resume: bool | None = None,
    trajectories: Trajectories | None = None,
    no_checks: bool | None = None,
    fail_on_failure: bool | None = None,
    config: File | None = None,
    seed: int | None = None,
    threads: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> Result:
    """Search for the separate `causes` of failure, within `budget` episodes or `time` seconds."""


@implemented_by(_commands.run)
def run(
    env: Any = None,
    agent: Any = None,
    *,
    scenarios: Rows | None = None,
    random: int | None = None,
    space: Space | None = None,
    constraints: Constraints | None = None,
    constructor: Mapping[str, Any] | None = None,
    robot: Mapping[str, Any] | None = None,
    deploy: File | None = None,
    apply: Apply | None = None,
    disturb: Disturb | None = None,
    signals: Signals | None = None,
    rules: Rules | None = None,
    failure: Failure | None = None,
    margin: Margin | None = None,
    kind: Kind | None = None,
    max_steps: int | None = None,
    agent_batch: int | None = None,
    episode_timeout: float | None = None,
    stochastic: bool | None = None,
    vecnormalize: File | None = None,
    no_normalize: bool | None = None,
    wrapped: bool | None = None,
    observation_keys: Sequence[str] | None = None,
    rescale_actions: bool | None = None,
    action_output: str | None = None,
    activation: str | None = None,
    repeats: int | None = None,
    out: File | None = None,
    resume: bool | None = None,
    trajectories: Trajectories | None = None,
    no_checks: bool | None = None,
    fail_on_failure: bool | None = None,
    config: File | None = None,
    seed: int | None = None,
    threads: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> Result:
    """Run the given `scenarios`, or a number of `random` ones."""


@implemented_by(_commands.measure_coverage)
def measure_coverage(
    env: Any = None,
    agent: Any = None,
    *,
    scenarios: Rows | None = None,
    random: int | None = None,
    criteria: Sequence[str] | None = None,
    per_step: bool | None = None,
    reference: int | None = None,
    threshold: float | None = None,
    scaled_threshold: float | None = None,
    dormant_threshold: float | None = None,
    sections: int | None = None,
    top_k: int | None = None,
    surprise_sample: int | None = None,
    space: Space | None = None,
    constraints: Constraints | None = None,
    constructor: Mapping[str, Any] | None = None,
    robot: Mapping[str, Any] | None = None,
    deploy: File | None = None,
    apply: Apply | None = None,
    disturb: Disturb | None = None,
    signals: Signals | None = None,
    rules: Rules | None = None,
    failure: Failure | None = None,
    margin: Margin | None = None,
    kind: Kind | None = None,
    max_steps: int | None = None,
    agent_batch: int | None = None,
    episode_timeout: float | None = None,
    stochastic: bool | None = None,
    vecnormalize: File | None = None,
    no_normalize: bool | None = None,
    wrapped: bool | None = None,
    observation_keys: Sequence[str] | None = None,
    rescale_actions: bool | None = None,
    action_output: str | None = None,
    activation: str | None = None,
    repeats: int | None = None,
    out: File | None = None,
    resume: bool | None = None,
    trajectories: Trajectories | None = None,
    no_checks: bool | None = None,
    fail_on_failure: bool | None = None,
    config: File | None = None,
    seed: int | None = None,
    threads: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> CoverageResult:
    """Run scenarios, and measure what they exercise of the agent's neurons."""


@implemented_by(_commands.resume)
def resume(
    folder: File,
    *,
    config: File | None = None,
    agent: Any = None,
    episode_timeout: float | None = None,
    threads: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> Result | Findings:
    """Finish what was stopped. If that had Python objects, repeat its call with `resume=True`.

    Args:
        folder: The folder of the run or the study.
        agent: Where the agent's file is now, if it has moved.
    """


def load(folder: File) -> Result:
    """Open a stored run. No user code is imported."""
    return _commands.load(Path(folder))
