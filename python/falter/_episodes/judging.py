"""What Python contributes to an episode's verdict. Rust applies every other rule."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from falter._episodes.editions import warn_of_old_meaning
from falter._episodes.info import InfoReader
from falter._episodes.setup import Setup
from falter._support import spaces
from falter._support.tracebacks import describe_error
from falter._workers.protocol import Reply
from falter.episode import Episode
from falter.errors import InputError

# What is tried in place of NaN, to see whether a verdict depends on it.
_STAND_INS = (1e30, -1e30, 0.0)


def describe_ending(
    episode: Episode, observation: Any, info: dict[str, Any], reader: InfoReader
) -> Reply:
    """What a failure rule reads of a finished episode."""
    return {
        "outcome": episode.outcome,
        "steps": episode.steps,
        "total_reward": episode.total_reward,
        "truncated": episode.truncated,
        "end_state": spaces.signals(observation),
        "info": reader.read(info),
    }


def apply_functions(setup: Setup, episode: Episode, reply: Reply) -> None:
    """Adds to `reply` what the user's `failure`, `margin` and `kind` functions say."""
    if setup.failure is not None:
        reply["verdict"] = judge(setup.failure, episode, setup.judges_as_released)
    if setup.margin is not None:
        reply["margin"] = float(_only_value(setup.margin(episode), "margin"))
        if math.isnan(reply["margin"]) and setup.judges_as_released:
            warn_of_old_meaning("an episode whose margin is NaN may pass")
        elif math.isnan(reply["margin"]):
            reply["error_unless_failed"] = "the margin function returned NaN"
    if setup.kind is not None and reply.get("verdict") != "pass":
        try:
            kind = setup.kind(episode)
            parts = kind if isinstance(kind, tuple | list) else [kind]
            reply["kind"] = reply["own_kind"] = ", ".join(map(str, parts))
        except Exception as error:
            # Rust may yet find that the episode passed, and then it needs no kind.
            reply["kind_error"] = describe_error(error)


def judge(failure: Callable[[Episode], Any], episode: Episode, as_released: bool = False) -> str:
    """The verdict's name. It raises if the episode passes only because it holds NaN."""
    if _fails(failure, episode):
        return "fail"
    # Any comparison with NaN is false, so `state > limit` would pass a state that has diverged.
    kept = (episode.observations, episode.infos)
    if _has_nan(kept):
        for stand_in in _STAND_INS:
            observations, infos = _without_nan(kept, stand_in)
            other = dataclasses.replace(episode, observations=observations, infos=infos)
            with np.errstate(all="ignore"):
                if not _fails(failure, other):
                    continue
            if as_released:
                warn_of_old_meaning("a failure function may pass an episode that holds NaN")
                break
            raise FloatingPointError(
                "an observation or an info holds NaN, and the failure function's answer depends "
                "on that number. To count this as a failure, test for NaN in the function"
            )
    return "pass"


def _fails(failure: Callable[[Episode], Any], episode: Episode) -> bool:
    answer = _only_value(failure(episode), "failure")
    if answer is None:
        raise InputError("the failure function returned None, and not True or False")
    return bool(answer)


def _only_value(answer: Any, function: str) -> Any:
    """The value in an array, a tensor or a list of one element."""
    answer = answer.tolist() if hasattr(answer, "tolist") else answer
    while isinstance(answer, list | tuple):
        if len(answer) != 1:
            raise InputError(f"the {function} function returned {len(answer)} values, and not one")
        answer = answer[0]
    return answer


def _has_nan(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    if isinstance(value, np.ndarray):
        # The sum of the squares is NaN only if an element is, and is the quickest way to tell.
        return value.dtype.kind == "f" and math.isnan(np.vdot(value, value))
    if isinstance(value, list | tuple):
        return any(map(_has_nan, value))
    if isinstance(value, Mapping):
        return any(map(_has_nan, value.values()))
    return hasattr(value, "isnan") and bool(value.isnan().any())  # a tensor


def _without_nan(value: Any, stand_in: float) -> Any:
    if not _has_nan(value):
        return value
    if isinstance(value, np.ndarray):
        return np.where(np.isnan(value), stand_in, value)
    if isinstance(value, list | tuple):
        return [_without_nan(part, stand_in) for part in value]
    if isinstance(value, Mapping):
        return {key: _without_nan(part, stand_in) for key, part in value.items()}
    return value.nan_to_num(stand_in) if hasattr(value, "nan_to_num") else stand_in
