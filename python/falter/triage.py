"""From failures to a decision. Every flag of a command is an argument of its function.

A `run` is a `Result` or a run's folder. A `Result` remembers the Python objects that it was made
with; with a folder or a suite, pass them again.
"""

from typing import Any

from falter.api import DEFAULT_BUDGET, File
from falter.findings import Findings, request
from falter.result import Result


def _from(run: Result | File, options: dict[str, Any]) -> dict[str, Any]:
    if isinstance(run, Result):
        return {**run.objects, **options, "source": run.out}
    return {**options, "source": run}


def _with_budget(budget: int | None, options: dict[str, Any]) -> dict[str, Any]:
    is_stated = budget is not None or {"config", "scenarios"} & options.keys()
    return {**options, "budget": budget if is_stated else DEFAULT_BUDGET}


def shrink(run: Result | File, **options: Any) -> Result:
    """One failure of each kind, each reduced to the simplest scenario of that kind."""
    arguments = _from(run, options)
    return Result(request("shrink", arguments).out, arguments)


def explain(run: Result | File, **options: Any) -> Findings:
    """A few `rules` that say when the agent fails, checked on fresh episodes."""
    return request("explain", _from(run, options))


def risk(env: Any = None, agent: Any = None, budget: int | None = None, **options: Any) -> Result:
    """The failure probability, as `estimate`, `low` and `high` in the result's `summary`."""
    arguments = _with_budget(budget, dict(options, env=env, agent=agent))
    return Result(request("risk", arguments).out, arguments)


def compare(
    env: Any = None,
    agent: Any = None,
    against: Any = None,
    budget: int | None = None,
    **options: Any,
) -> Result:
    """Two agents on the same scenarios. The `summary` has `regressions`, `fixes` and `p_value`."""
    arguments = _with_budget(budget, dict(options, env=env, agent=agent, against=against))
    return Result(request("compare", arguments).out, arguments)


def mark_avoidable(run: Result | File, against: Any, **options: Any) -> Result:
    """The run, with each failure's `avoidable` saying whether the other agent passes it."""
    arguments = _from(run, options)
    return Result(request("compare", {**arguments, "against": against}).out, arguments)


def save_suite(run: Result | File, out: File, **options: Any) -> Findings:
    """Save one shrunk failure of each kind as a regression suite."""
    return request("suite", _from(run, dict(options, out=out)))


def replay(suite: Result | File, agent: Any = None, **options: Any) -> Findings:
    """Run a suite again, on a new agent if one is given. Each of its `cases` has a `status`."""
    return request("replay", _from(suite, options if agent is None else dict(options, agent=agent)))
