"""Things that act or watch at each step of an episode."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from falter import _native
from falter._support import spaces
from falter._support.snapshots import snapshot, snapshot_of_observation
from falter.episode import Episode

# How many steps of a set-up check are kept, to tell where two episodes part.
_COMPARED_STEPS = 2000


class StepHook:
    """One is made for each episode. The loop calls only the methods that a subclass overrides.

    At each step the order is `change_observation`, the agent, `change_action`, the environment,
    and `watch`. Several hooks are called in the order of their list. No method may change its
    arguments in place, because other hooks and the environment hold the same arrays.
    """

    def begin(self, observation: Any, info: dict[str, Any]) -> None:
        """Sees what `reset` returned."""

    def change_observation(self, observation: Any) -> Any:
        """What the agent sees in place of `observation`."""
        return observation

    def change_action(self, action: Any) -> Any:
        """What the environment gets in place of `action`."""
        return action

    def watch(self, observation: Any, action: Any, reward: float, info: dict[str, Any]) -> None:
        """Sees a step: the action that the environment got, and what it returned, unchanged."""

    def notes(self) -> dict[str, Any]:
        """Plain values to store with the finished episode. They become keys of its export."""
        return {}


class TraceHook(StepHook):
    """Keeps a bounded trace of the first few numbers of each observation, for the report."""

    def __init__(self, start: list[float]) -> None:
        self.trace = _native.Trace(start)

    def watch(self, observation: Any, action: Any, reward: float, info: dict[str, Any]) -> None:
        self.trace.add(spaces.signals(observation))


class DigestHook(StepHook):
    """Hashes every observation and reward, so that the set-up checks can compare two episodes."""

    def __init__(self) -> None:
        self._hash = hashlib.blake2b(digest_size=8)
        # The first few numbers of each observation, after the reward where there is one.
        self.first_steps: list[list[float]] = []

    def begin(self, observation: Any, info: dict[str, Any]) -> None:
        self._add(observation)
        self.first_steps.append(spaces.signals(observation))

    def watch(self, observation: Any, action: Any, reward: float, info: dict[str, Any]) -> None:
        self._add((observation, reward))
        if len(self.first_steps) < _COMPARED_STEPS:
            self.first_steps.append([reward, *spaces.signals(observation)])

    def digest(self) -> int:
        return int.from_bytes(self._hash.digest(), "little")

    def _add(self, value: Any) -> None:
        if isinstance(value, Mapping):
            self._add(tuple(value.values()))
        elif isinstance(value, tuple | list):
            for part in value:
                self._add(part)
        elif (array := np.asarray(value)).dtype.kind != "O":
            self._hash.update(array.tobytes())


class KeepStepsHook(StepHook):
    """Keeps every step in `episode`, for the user's `failure`, `margin` and `kind` functions."""

    def __init__(self, episode: Episode) -> None:
        self._episode = episode
        self._action = None

    def begin(self, observation: Any, info: dict[str, Any]) -> None:
        self._episode.observations.append(snapshot_of_observation(observation))

    def change_action(self, action: Any) -> Any:
        # An environment may clip or scale the action in place, so it is copied before the step.
        self._action = snapshot(action)
        return action

    def watch(self, observation: Any, action: Any, reward: float, info: dict[str, Any]) -> None:
        self._episode.add(observation, self._action, reward, info)
