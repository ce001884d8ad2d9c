"""Plays many episodes at once, so that one call of the agent serves them all."""

import time
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from falter._agents.base import Question
from falter._agents.batched import DRAWS_NUMBERS, BatchedAgent, refuse_batches
from falter._episodes.groups import Group, row_for
from falter._episodes.lane import Lane
from falter._episodes.loop import Asking
from falter._episodes.setup import Trial
from falter._support.seeding import global_states, set_global_states
from falter._support.tracebacks import describe_error
from falter._workers import heartbeat
from falter._workers.protocol import Method, Reply


@dataclass(slots=True)
class _Playing:
    """An episode in progress."""

    index: int  # of its trial
    lane: Lane
    steps: Asking[Reply]
    began: float  # by the clock of `_Round`
    generators: Any = None  # the global ones, as this episode left them


class _SharedGeneratorsError(Exception):
    """An episode has drawn from a global generator that another had seeded."""


class SideBySide:
    """Holds an environment for each row of the agent's batch that has been in use at once."""

    def __init__(self, first: Lane, agent: BatchedAgent) -> None:
        self.agent = agent
        self.lanes = [first]
        # Whether each episode has the global generators to itself, which costs time at each step.
        self.swaps_generators = False
        self._is_checked = first.setup.no_checks

    def play_alone(self, method: Method, trial: Trial) -> Reply:
        """On the first environment, and with the actions that the episode gets in a group."""
        return _Round(self, method, [trial], None).play()[0]

    def play_group(self, group: Group) -> Reply:
        """Its `replies`, or an `error` if an episode has run out of time."""
        trials, seconds = group["trials"], group["seconds"]
        try:
            try:
                replies = _Round(self, "play", trials, seconds).play()
            except _SharedGeneratorsError:
                self.swaps_generators = True
                replies = _Round(self, "play", trials, seconds).play()
            if not self._is_checked and len(self.lanes) > 1:
                self._require_independence(trials[0], replies[0], seconds)
        except TimeoutError as error:
            return {"error": str(error)}
        return {"replies": replies}

    def _require_independence(self, trial: Trial, beside_others: Reply, seconds: Any) -> None:
        """The first episode to begin is the one that every other reset could have changed."""

        def ending(reply: Reply) -> str:
            return repr([reply.get(key) for key in ("steps", "total_reward", "end_state")])

        def alone() -> str:
            return ending(_Round(self, "play", [trial], seconds).play()[0])

        # If it does not repeat alone either, the set-up checks have said so.
        if (first := alone()) != ending(beside_others) and first == alone():
            refuse_batches(
                "an episode went one way alone and another beside others, so the environment's "
                "copies share some state, or the agent has a memory"
            )
        self._is_checked = True

    def another_lane(self) -> Lane:
        first = self.lanes[0]
        lane = Lane(first.setup, first.owns_objects)
        try:
            lane.disturber = first.disturber.for_another()
            core = _core(lane.environment_for(first.setup.sample).env)
        except (Exception, SystemExit) as error:
            refuse_batches(
                f"environment {len(self.lanes) + 1} of {self.agent.size}, with its disturbances, "
                f"could not be made:\n{describe_error(error)}"
            )
        self.lanes.append(lane)
        if any(
            each.environment and _core(each.environment.env) is core for each in self.lanes[:-1]
        ):
            refuse_batches(
                "there is only one environment. Pass a function that makes a new one at each call"
            )
        return lane

    def close(self) -> None:
        while len(self.lanes) > 1:
            self.lanes.pop().close()


def _core(env: Any) -> Any:
    return getattr(env, "unwrapped", env)


class _Round:
    """Plays some trials to their ends. Each waits its turn for its own row of the batch."""

    def __init__(
        self, owner: SideBySide, method: Method, trials: Sequence[Trial], seconds: float | None
    ) -> None:
        self._owner = owner
        self._method: Method = method
        self._trials = trials
        self._seconds = seconds
        self._replies: list[Reply] = [{}] * len(trials)
        self._waiting: dict[int, deque[int]] = defaultdict(deque)
        for index, trial in enumerate(trials):
            self._waiting[row_for(trial, owner.agent.size)].append(index)
        self._idle = owner.lanes[::-1]
        self._playing: dict[int, _Playing] = {}
        self._asked: dict[int, Question] = {}
        self._swaps = owner.swaps_generators and len(trials) > 1
        # The global generators as the latest reset left them.
        self._generators: Any = None
        # The seconds that an episode would have had so far, with each step's time shared equally.
        self._clock = 0.0

    def play(self) -> list[Reply]:
        try:
            for row in self._waiting:
                self._begin_next(row)
            while self._asked:
                began, running = time.monotonic(), len(self._asked)
                self._step_or_stop()
                if self._seconds is not None:
                    self._keep_time(time.monotonic() - began, running, self._seconds)
        finally:
            for playing in self._playing.values():
                playing.steps.close()
        return self._replies

    def _step_or_stop(self) -> None:
        """A lone episode is stopped by an alarm, which may ring outside the episode's own code."""
        try:
            self._step()
        except TimeoutError as error:
            if self._seconds is not None or len(self._trials) > 1 or not self._playing:
                raise
            self._advance(dict.fromkeys(self._playing, error))

    def _step(self) -> None:
        asked, swaps = self._asked, self._swaps
        before = global_states() if swaps else None
        actions = self._owner.agent.act(asked)
        if swaps and global_states() != before:
            refuse_batches(DRAWS_NUMBERS)
        self._advance(actions)

    def _advance(self, actions: dict[int, Any]) -> None:
        asked, swaps = self._asked, self._swaps
        for row, action in actions.items():
            playing = self._playing[row]
            if swaps:
                set_global_states(playing.generators)
            try:
                if isinstance(action, BaseException):
                    asked[row] = playing.steps.throw(action)
                else:
                    asked[row] = playing.steps.send(action)
            except StopIteration as end:
                self._finish(row, end.value)
            else:
                if swaps:
                    playing.generators = global_states()

    def _finish(self, row: int, reply: Reply) -> None:
        playing = self._playing.pop(row)
        del self._asked[row]
        if len(self._trials) > 1 and not self._swaps and global_states() != self._generators:
            raise _SharedGeneratorsError
        self._replies[playing.index] = reply
        self._idle.append(playing.lane)
        self._begin_next(row)

    def _begin_next(self, row: int) -> None:
        waiting = self._waiting[row]
        while waiting and row not in self._playing:
            heartbeat.beat()
            index = waiting.popleft()
            lane = self._idle.pop() if self._idle else self._owner.another_lane()
            steps = lane.play(self._method, self._trials[index], lambda _: None)
            try:
                self._asked[row] = next(steps)
            except StopIteration as end:
                self._replies[index] = end.value
                self._idle.append(lane)
            else:
                self._playing[row] = _Playing(index, lane, steps, self._clock)
                self._owner.agent.begin(row, self._asked[row][1])
            self._generators = global_states()
            if row in self._playing:
                self._playing[row].generators = self._generators

    def _keep_time(self, spent: float, running: int, limit: float) -> None:
        """Gives a sign of life, unless an episode has had more than its time."""
        self._clock += spent / running
        # Episodes are listed in the order in which they began.
        oldest = next(iter(self._playing.values()), None)
        is_late = oldest is not None and self._clock - oldest.began > limit
        # In the caller's process, an alarm in a slow step may have stopped the wrong episode.
        if is_late or spent > limit / 2:
            raise TimeoutError("an episode ran out of time")
        heartbeat.beat()
