"""The workers that play a test's episodes, and what the set-up checks ask of them."""

import sys
from collections.abc import Sequence
from typing import Any

from falter._episodes.groups import Group, deal
from falter._episodes.job import episode_job
from falter._episodes.setup import Setup, Trial
from falter._workers.pool import WorkerPool
from falter._workers.process import ProcessWorker
from falter._workers.protocol import Method, Reply
from falter.errors import InputError


class EpisodePool(WorkerPool):
    """The set-up checks play one trial three times: first, again on the used environment, and
    again on a new one. For the last, the user's own objects stand in as the new ones, so that
    comparing with them takes no episode from the budget.
    """

    def __init__(
        self, setup: Setup, count: int | None, ray: str | None, timeout: float | None
    ) -> None:
        super().__init__(episode_job(setup), count, ray, timeout)
        self._setup = setup
        self._has_originals = count != 0 and _is_in_this_process(setup)
        self._first_check: tuple[Trial, Reply] | None = None
        self._is_repeatable = True
        self._has_time_limit = count != 0 or timeout is not None

    def perform(self, method: Method, tasks: Sequence[Any]) -> list[Reply]:
        if method == "check":
            return [self._check(trial) for trial in tasks]
        is_batched = self._setup.agent_batch > 1 and self._setup.agent_form == "python"
        if method == "play" and is_batched and tasks:
            return self._play_in_groups(tasks)
        return super().perform(method, tasks)

    def _play_in_groups(self, trials: Sequence[Trial]) -> list[Reply]:
        seconds = self._limit.seconds if self._has_time_limit else None
        dealt = deal(trials, self._setup.agent_batch, len(self._workers))
        shared = [indices for indices in dealt if len(indices) > 1]
        groups = [Group(trials=[trials[i] for i in each], seconds=seconds) for each in shared]
        replies: dict[int, Reply] = {}
        for indices, outcome in zip(shared, super().perform("play_group", groups), strict=True):
            if "replies" in outcome:
                replies.update(zip(indices, outcome["replies"], strict=True))
        # A crash or a hang takes its whole group. Alone, only the episode that caused it has one.
        left = [index for index in range(len(trials)) if index not in replies]
        replies.update(zip(left, super().perform("play", [trials[i] for i in left]), strict=True))
        return [replies[index] for index in range(len(trials))]

    def _check(self, trial: Trial) -> Reply:
        if self._first_check is None:
            self._first_check = trial, self._check_in_worker(trial)
            return self._first_check[1]
        first_trial, first = self._first_check
        if {**trial, "fresh": True} != first_trial or "error" in first:
            return self._check_in_worker(trial)
        if not trial["fresh"]:
            reply = self._check_in_worker(trial)
            self._is_repeatable = reply.get("digest") == first["digest"]
            return reply
        if self._is_repeatable and self._has_originals:
            return self._check_on_originals(trial, first)
        worker = self._workers[0]
        if not self._is_repeatable and isinstance(worker, ProcessWorker):
            # Only a new process is rid of what the agent or a module remembers. If the episode
            # repeats there, the warning can blame that memory and not random numbers.
            worker.restart()
        return self._check_in_worker(trial)

    def _check_in_worker(self, trial: Trial) -> Reply:
        # The checks compare episodes that follow each other on one environment.
        return self._workers[0].call("check", [trial], self.binding)[0]

    def _check_on_originals(self, trial: Trial, first: Reply) -> Reply:
        from falter._episodes.originals import difference, play_on_originals

        own = play_on_originals(self._setup, trial, self.binding, self._limit)
        found = difference(own, first) if own else None
        if own and not found:
            return first
        again = self._check_in_worker(trial)
        # If a new environment differs in the worker too, the test is just not repeatable.
        if found and again.get("digest") == first["digest"]:
            raise InputError(
                f"a worker's copy of the test does not play the episode that yours does: {found}. "
                "A copy lacks what was changed in an imported module, and what its class does not "
                "pickle. Make such changes inside a function that makes the environment or the "
                "agent, or use workers=0"
            )
        return again


def _is_in_this_process(setup: Setup) -> bool:
    """Whether the caller has any part of the test, and so may have changed it."""
    parts = [setup.apply, setup.failure, setup.margin]
    parts += [] if setup.is_native else [setup.env]
    parts += [setup.agent] if setup.agent_form == "python" else []
    for part in parts:
        if isinstance(part, str):
            prefix, _, rest = part.partition(":")
            module = {"gym": "gymnasium", "py": rest.partition(":")[0]}.get(prefix)
            if module in sys.modules:
                return True
        elif part is not None:
            return True
    return False
