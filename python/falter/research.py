"""Surrogates and studies from Python."""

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
)
from falter.findings import Findings, Study, SurrogateFit, SurrogateTuning

__all__ = ["Findings", "fit_surrogate", "study", "tune_surrogate"]


@implemented_by(_commands.fit_surrogate)
def fit_surrogate(
    env: Any = None,
    history: Rows | None = None,
    *,
    surrogate: Any = None,
    min_progress: float | None = None,
    encoding: Literal["features", "raw"] | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    patience: int | None = None,
    layers: int | None = None,
    width: int | None = None,
    oversample: float | None = None,
    undersample: float | None = None,
    class_weights: bool | None = None,
    augment: bool | None = None,
    space: Space | None = None,
    constraints: Constraints | None = None,
    disturb: Disturb | None = None,
    config: File | None = None,
    seed: int | None = None,
    threads: int | None = None,
    out: File | None = None,
) -> SurrogateFit:
    """Train, score and save a surrogate, as `falter surrogate fit` does."""


@implemented_by(_commands.tune_surrogate)
def tune_surrogate(
    env: Any = None,
    history: Rows | None = None,
    *,
    method: Literal["grid", "bayesian"] | None = None,
    trials: int | None = None,
    fits: int | None = None,
    try_undersampling: bool | None = None,
    surrogate: Any = None,
    min_progress: float | None = None,
    encoding: Literal["features", "raw"] | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    patience: int | None = None,
    space: Space | None = None,
    constraints: Constraints | None = None,
    disturb: Disturb | None = None,
    config: File | None = None,
    seed: int | None = None,
    threads: int | None = None,
    out: File | None = None,
) -> SurrogateTuning:
    """Rank a surrogate's settings by validation AUC, as `falter surrogate tune` does."""


@implemented_by(_commands.study)
def study(
    env: Any = None,
    agent: Any = None,
    *,
    name: Literal["strategies", "surrogates", "ablation", "coverage"] | None = None,
    strategies: Sequence[Strategy] | None = None,
    surrogates: Sequence[Any] | None = None,
    runs: int | None = None,
    budget: int | None = None,
    no_grid: bool | None = None,
    threshold: float | None = None,
    history: Rows | None = None,
    batch: int | None = None,
    min_progress: float | None = None,
    seed_progress: float | None = None,
    predictions: int | None = None,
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
    config: File | None = None,
    seed: int | None = None,
    threads: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> Study:
    """Compare each strategy with each surrogate, and with random, as `falter study` does.

    The same call with the same `out` goes on where it stopped.

    Args:
        name: Which study to run; that of strategies by default.
        budget: The episodes of each run.
    """
