"""Hunts and runs from Python."""

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

from typing_extensions import Unpack

from falter import _native, _sb3
from falter._host import Host
from falter._plain import plain_entries, to_json
from falter.episode import Episode
from falter.fields import Field
from falter.result import Result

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
    strategy: Literal["default", "random"] | None = None,
    surrogate: Literal["trees", "mlp", "bnn", "ensemble"] | None = None,
    batch: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Search for as many different failures as `budget` episodes, or `time` seconds, allow.

    `env` is a name as on the command line, a function that makes an environment, or an
    environment. `agent` is a file, a Stable-Baselines3 model, an object with `act` or
    `predict`, or a function from a batch of observations to their actions.
    """
    if budget is None and time is None and "config" not in options:
        budget = DEFAULT_BUDGET
    search = {"history": history, "strategy": strategy, "surrogate": surrogate, "batch": batch}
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


def load(folder: File) -> Result:
    """Open a stored run. No user code is imported."""
    return Result(folder)


def _execute(is_hunt: bool, arguments: dict[str, Any]) -> Result:
    settings = {name: value for name, value in arguments.items() if value is not None}
    config = settings.pop("config", None)
    with tempfile.TemporaryDirectory(prefix="falter-") as scratch:
        _sb3.replace_model(settings, Path(scratch))
        _write_rows(settings, Path(scratch))
        host = _take_objects(settings)
        stated = to_json(settings, "the arguments")
        return Result(_native.execute(is_hunt, stated, config and Path(config), host))


def _write_rows(settings: dict[str, Any], scratch: Path) -> None:
    """Turns lists and data frames into files, so that one reader checks all input."""
    for name in ("scenarios", "history"):
        rows = settings.get(name)
        if rows is None or isinstance(rows, str | os.PathLike):
            continue
        settings[name] = scratch / name
        if hasattr(rows, "to_csv"):
            rows.to_csv(settings[name], index=False)
        else:
            plain = (
                row if isinstance(row, Mapping) else getattr(row, "__dict__", row) for row in rows
            )
            settings[name].write_text("".join(to_json(row, name) + "\n" for row in plain))


def _take_objects(settings: dict[str, Any]) -> Host:
    """Moves what JSON cannot hold from the settings to a host, and leaves labels."""
    objects: dict[str, Any] = {}
    for name in ("env", "agent"):
        if name in settings and not isinstance(settings[name], str | os.PathLike):
            given = objects[name] = settings[name]
            settings[name] = f"object:{getattr(given, '__name__', type(given).__name__)}"
    for name in ("failure", "margin", "kind", "apply"):
        if callable(settings.get(name)):
            objects[name] = settings.pop(name)
    for name in ("margin", "kind"):
        if name in settings:
            settings["failure"] = {**settings.get("failure", {}), name: settings.pop(name)}
    if "constructor" in settings:
        objects["constructor"] = dict(settings["constructor"])
        settings["constructor"] = plain_entries(settings["constructor"])
    constraints = settings.pop("constraints", [])
    if isinstance(constraints, str) or callable(constraints):
        constraints = [constraints]
    settings["constraints"] = [formula for formula in constraints if not callable(formula)]
    return Host(objects, [function for function in constraints if callable(function)])
