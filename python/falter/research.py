"""Surrogates and studies from Python. Every flag of a command is an argument of its function."""

from collections.abc import Sequence
from typing import Any, Literal

from falter.api import Rows
from falter.findings import Findings, request

__all__ = ["Findings", "fit_surrogate", "study", "tune_surrogate"]


def fit_surrogate(env: Any = None, history: Rows | None = None, **options: Any) -> Findings:
    """Train, score and save a surrogate, as `falter surrogate fit` does.

    `surrogate` may also be any scikit-learn classifier.
    """
    return request("fit", dict(options, env=env, history=history))


def tune_surrogate(env: Any = None, history: Rows | None = None, **options: Any) -> Findings:
    """Rank a surrogate's settings by validation AUC, as `falter surrogate tune` does."""
    return request("tune", dict(options, env=env, history=history))


def study(
    env: Any = None,
    agent: Any = None,
    *,
    name: Literal["strategies", "surrogates", "ablation", "coverage"] | None = None,
    strategies: Sequence[Any] | None = None,
    surrogates: Sequence[Any] | None = None,
    **options: Any,
) -> Findings:
    """Compare each strategy with each surrogate, and with random, as `falter study` does.

    A strategy is a name, or a factory that takes a `falter.Search`. A surrogate is a name or a
    scikit-learn classifier. The same call with the same `out` goes on where it stopped.
    """
    methods = {"strategies": strategies, "surrogates": surrogates}
    return request("study", dict(options, env=env, agent=agent, study=name, **methods))
