"""What Python contributes to an episode's verdict. Rust applies every other rule."""

from typing import Any

from falter._episodes.setup import Setup
from falter._support import spaces
from falter._support.conversion import plain_entries
from falter._support.tracebacks import describe_error
from falter._workers.protocol import Reply
from falter.episode import Episode
from falter.errors import InputError


def describe_ending(episode: Episode, observation: Any, info: dict[str, Any]) -> Reply:
    """What a failure rule reads of a finished episode."""
    return {
        "outcome": episode.outcome,
        "steps": episode.steps,
        "total_reward": episode.total_reward,
        "truncated": episode.truncated,
        "end_state": spaces.signals(observation),
        "info": plain_entries(info),
    }


def apply_functions(setup: Setup, episode: Episode, reply: Reply) -> None:
    """Adds to `reply` what the user's `failure`, `margin` and `kind` functions say."""
    if setup.failure is not None:
        reply["verdict"] = verdict_of(setup.failure(episode))
    if setup.margin is not None:
        reply["margin"] = float(setup.margin(episode))
    if setup.kind is not None and reply.get("verdict") != "pass":
        try:
            kind = setup.kind(episode)
            parts = kind if isinstance(kind, tuple | list) else [kind]
            reply["kind"] = reply["own_kind"] = ", ".join(map(str, parts))
        except Exception as error:
            # Rust may yet find that the episode passed, and then it needs no kind.
            reply["kind_error"] = describe_error(error)


def verdict_of(failed: Any) -> str:
    """The verdict's name, from what a failure function returned."""
    if failed is None:
        raise InputError("the failure function returned None, and not True or False")
    return "fail" if failed else "pass"
