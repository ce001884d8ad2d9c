"""From failures to a decision.

A `run` is a `Result` or a run's folder. A `Result` remembers the Python objects that it was made
with; with a folder or a suite, pass them again.
"""

# The functions here are signatures, and `implemented_by` gives them their bodies.
# mypy: disable-error-code="empty-body"

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from falter import _commands
from falter._support.keywords import implemented_by
from falter.api import (
    Apply,
    Constraints,
    Disturb,
    Failure,
    File,
    Kind,
    Margin,
    Rows,
    Rules,
    Signals,
    Space,
    Strategy,
    Trajectories,
)
from falter.findings import Clips, Explanation, Replay, SavedSuite
from falter.result import ComparisonResult, Result, RiskResult, TolerancesResult


@implemented_by(_commands.shrink)
def shrink(
    run: Result | File,
    *,
    budget: int | None = None,
    out: File | None = None,
    env: Any = None,
    agent: Any = None,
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
    config: File | None = None,
    seed: int | None = None,
    threads: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> Result:
    """Reduce one failure of each cause and of each kind to its simplest scenario.

    Args:
        budget: The most episodes to spend on shrinking; 300 for each kind by default.
    """


@implemented_by(_commands.explain)
def explain(
    run: Result | File,
    *,
    budget: int | None = None,
    out: File | None = None,
    env: Any = None,
    agent: Any = None,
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
    config: File | None = None,
    seed: int | None = None,
    threads: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> Explanation:
    """Find a run's main causes of failure, and measure each one's share of the risk.

    Args:
        budget: The fresh episodes to spend; by default 40,000 natively, and else 2,000.
        out: Where to write rules.json; the run's folder by default.
    """


@implemented_by(_commands.risk)
def risk(
    env: Any = None,
    agent: Any = None,
    budget: int | None = None,
    *,
    run: Result | File | None = None,
    max_risk: float | None = None,
    strict: bool | None = None,
    plain: bool | None = None,
    history: Rows | Result | None = None,
    min_progress: float | None = None,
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
) -> RiskResult:
    """Estimate the failure probability, with its 95% interval and each cause's share of it.

    Args:
        run: A hunt's `Result` or folder, which gives the test, and causes to start from. It may
            also come first, in place of `env`.
        history: Earlier episodes, as a file, a list, a data frame, or a hunt's `Result` or folder.
    """


@implemented_by(_commands.tolerances)
def tolerances(
    env: Any = None,
    agent: Any = None,
    *,
    against: Any = None,
    against_vecnormalize: File | None = None,
    require: Mapping[str, Any] | None = None,
    repeats: int | None = None,
    depth: Literal["quick", "normal", "sweep"] | None = None,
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
    out: File | None = None,
    resume: bool | None = None,
    trajectories: Trajectories | None = None,
    no_checks: bool | None = None,
    config: File | None = None,
    seed: int | None = None,
    threads: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> TolerancesResult:
    """Measure how far each field can move from nominal, one at a time, before the agent fails.

    Args:
        repeats: The seeds that a value must pass; 5 by default, or 1 where they change nothing.
    """


@implemented_by(_commands.compare)
def compare(
    env: Any = None,
    agent: Any = None,
    against: Any = None,
    budget: int | None = None,
    *,
    against_vecnormalize: File | None = None,
    fail_if_worse: bool | None = None,
    search_share: float | None = None,
    scenarios: Rows | None = None,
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
) -> ComparisonResult:
    """Play two agents on the same scenarios, and tell whether `agent` is better than `against`."""


@implemented_by(_commands.mark_avoidable)
def mark_avoidable(
    run: Result | File,
    against: Any,
    *,
    against_vecnormalize: File | None = None,
    env: Any = None,
    agent: Any = None,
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
    config: File | None = None,
    seed: int | None = None,
    threads: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> Result:
    """Mark each of a run's failures as `avoidable` or not, by whether `against` passes it."""


@implemented_by(_commands.save_suite)
def save_suite(
    run: Result | File,
    out: File,
    *,
    append: bool | None = None,
    expected: bool | None = None,
    no_shrink: bool | None = None,
    budget: int | None = None,
    env: Any = None,
    agent: Any = None,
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
    config: File | None = None,
    seed: int | None = None,
    threads: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> SavedSuite:
    """Save one shrunk failure of each cause and kind as a regression suite.

    Args:
        budget: The most episodes to spend on shrinking; 300 for each kind by default.
        out: The suite's file.
    """


@implemented_by(_commands.replay)
def replay(
    suite: Result | File,
    agent: Any = None,
    *,
    junit: File | None = None,
    episode: Sequence[int] | None = None,
    reruns: int | None = None,
    env: Any = None,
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
    config: File | None = None,
    seed: int | None = None,
    threads: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> Replay:
    """Run a suite again, on a new agent if one is given. Each of its `cases` has a `status`.

    Args:
        suite: A suite's file, or a run.
    """


@implemented_by(_commands.watch)
def watch(
    run: Result | File,
    *,
    cause: int | None = None,
    episode: int | None = None,
    case: int | None = None,
    out: File | None = None,
    beside_nominal: bool | None = None,
    env: Any = None,
    agent: Any = None,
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
    config: File | None = None,
    seed: int | None = None,
    threads: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> Clips:
    """Play an episode again, and write what the environment draws as an MP4 or a GIF.

    Given a run and nothing else, it puts a short clip of each cause in the run's report.

    Args:
        run: A `Result`, a run's folder, or a suite's file.
        episode: Show the episode with this index.
        out: The .mp4 or .gif to write; by default it is named after the episode.
    """
