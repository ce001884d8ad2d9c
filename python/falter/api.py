"""Hunts and runs from Python."""

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

from typing_extensions import Unpack

from falter import _native
from falter._arguments import prepare
from falter.episode import Episode
from falter.fields import Field
from falter.findings import Findings, request
from falter.result import Result
from falter.strategies import Search

File = str | os.PathLike[str]
Rows = File | Iterable[Mapping[str, Any]]

DEFAULT_BUDGET = 1000


class Options(TypedDict, total=False):
    """What `hunt` and `run` share. Each but the functions is also a flag or a TOML table."""

    space: Mapping[str, Field | Mapping[str, Any]]
    constraints: Sequence[str | Callable[[dict[str, Any]], bool]]
    constructor: Mapping[str, Any]
    apply: Callable[[Any, dict[str, Any]], None] | str
    failure: Callable[[Episode], bool] | Mapping[str, Any]
    margin: Callable[[Episode], float] | str
    kind: Callable[[Episode], Any] | str | Sequence[str]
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
    no_checks: bool
    trajectories: Literal["none", "kinds", "failures", "all"]
    stochastic: bool
    vecnormalize: File
    no_normalize: bool
    wrapped: bool
    observation_keys: Sequence[str]
    rescale_actions: bool


def hunt(
    env: Any = None,
    agent: Any = None,
    budget: int | None = None,
    *,
    time: float | None = None,
    history: Rows | None = None,
    strategy: str | Callable[[Search], Any] | None = None,
    surrogate: Any = None,
    batch: int | None = None,
    min_progress: float | None = None,
    seed_progress: float | None = None,
    predictions: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Search for as many different failures as `budget` episodes, or `time` seconds, allow.

    `env` is a name as on the command line, a function that makes an environment, or an
    environment. `agent` is a file, a Stable-Baselines3 model, an object with `act` or
    `predict`, or a function from a batch of observations to their actions. `strategy` is a name
    or a factory, and `surrogate` a name, a saved surrogate's path or a scikit-learn classifier.
    """
    if budget is None and time is None and "config" not in options:
        budget = DEFAULT_BUDGET
    search: dict[str, Any] = {
        "history": history,
        "strategy": strategy,
        "surrogate": surrogate,
        "batch": batch,
    }
    search |= {
        "min_progress": min_progress,
        "seed_progress": seed_progress,
        "predictions": predictions,
    }
    return _execute(True, dict(options, env=env, agent=agent, budget=budget, time=time, **search))


def run(
    env: Any = None,
    agent: Any = None,
    *,
    scenarios: Rows | None = None,
    random: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Run the given `scenarios`, or a number of `random` ones. The rest is as in `hunt`."""
    return _execute(False, dict(options, env=env, agent=agent, scenarios=scenarios, random=random))


def measure_coverage(
    env: Any = None,
    agent: Any = None,
    *,
    scenarios: Rows | None = None,
    random: int | None = None,
    **options: Any,
) -> Result:
    """`run`, with the coverage in its `summary`. Each flag of `falter coverage` is an argument."""
    arguments = dict(options, env=env, agent=agent, scenarios=scenarios, random=random)
    return Result(request("coverage", arguments).out, arguments)


def resume(folder: File, **options: Any) -> Result | Findings:
    """Finish what was stopped. If that had Python objects, repeat its call with `resume=True`."""
    with tempfile.TemporaryDirectory(prefix="falter-") as scratch:
        settings, _, host = prepare(options, Path(scratch))
        findings = Findings(*_native.resume(Path(folder), settings, host))
    return Result(folder) if "kinds" in findings else findings


def load(folder: File) -> Result:
    """Open a stored run. No user code is imported."""
    return Result(folder)


def _execute(is_hunt: bool, arguments: dict[str, Any]) -> Result:
    with tempfile.TemporaryDirectory(prefix="falter-") as scratch:
        return Result(_native.execute(is_hunt, *prepare(arguments, Path(scratch))), arguments)
