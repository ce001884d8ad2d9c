"""Surrogates and studies from Python. Every flag of a command is an argument of its function."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from falter import _native
from falter._arguments import prepare
from falter.api import Rows


class Findings(dict[str, Any]):
    """What the command's `--json` prints. `out` is its folder, and `report` its page."""

    def __init__(self, data: str, text: str) -> None:
        super().__init__(json.loads(data))
        self.out, self.report, self._text = Path(self["out"]), Path(self["report"]), text

    def __repr__(self) -> str:
        return self._text


def fit_surrogate(env: Any = None, history: Rows | None = None, **options: Any) -> Findings:
    """Train, score and save a surrogate, as `falter surrogate fit` does.

    `surrogate` may also be any scikit-learn classifier.
    """
    return _request("fit", dict(options, env=env, history=history))


def tune_surrogate(env: Any = None, history: Rows | None = None, **options: Any) -> Findings:
    """Rank a surrogate's settings by validation AUC, as `falter surrogate tune` does."""
    return _request("tune", dict(options, env=env, history=history))


def study(
    env: Any = None,
    agent: Any = None,
    *,
    name: Literal["strategies", "surrogates", "ablation"] | None = None,
    strategies: Sequence[Any] | None = None,
    surrogates: Sequence[Any] | None = None,
    **options: Any,
) -> Findings:
    """Compare each strategy with each surrogate, and with random, as `falter study` does.

    A strategy is a name, or a factory that takes a `falter.Search`. A surrogate is a name or a
    scikit-learn classifier. The same call with the same `out` goes on where it stopped.
    """
    methods = {"strategies": strategies, "surrogates": surrogates}
    return _request("study", dict(options, env=env, agent=agent, study=name, **methods))


def _request(command: str, arguments: dict[str, Any]) -> Findings:
    with tempfile.TemporaryDirectory(prefix="falter-") as scratch:
        return Findings(*_native.request(command, *prepare(arguments, Path(scratch))))
