"""Runs a trainer on one task at a time, in a worker, and has its agent graded."""

import bdb
import contextlib
import re
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from falter._support.conversion import to_plain
from falter._support.seeding import seed_globals
from falter._support.tracebacks import as_broken_error, describe_error
from falter._trainers.libraries import find_trainer
from falter._trainers.optimisers import watching_optimisers
from falter._workers import heartbeat
from falter._workers.protocol import Method, Reply
from falter.errors import BrokenError
from falter.tasks import Task, as_array

# Libraries that check their inputs raise on NaN before an agent can be asked.
_NAN = re.compile(r"\bnans?\b", re.IGNORECASE)


class TrainerRunner:
    def __init__(self, trainer: Any) -> None:
        with as_broken_error("the trainer could not be loaded"):
            self._train = find_trainer(trainer)
            declared = getattr(self._train, "declared", {})
            self._declared = to_plain(declared, "what the trainer declares")

    def bind(self, binding: bytes) -> None:
        """A trainer has no agent file to bind."""

    def close(self) -> None:
        """It holds nothing between tasks."""

    def handle(self, method: Method, task: Any) -> Reply:
        if method == "probe":
            return {"declared": self._declared}
        heartbeat.beat()
        try:
            with contextlib.redirect_stdout(sys.stderr):
                return {"outcome": self._train_and_grade(task)}
        except bdb.BdbQuit:
            raise KeyboardInterrupt from None
        except NotImplementedError as error:
            outcome = {"unsupported": describe_error(error)}
        except (Exception, SystemExit) as error:
            if _NAN.search(str(error)):
                outcome = {"not_finite": f"NaN stopped it ({str(error).splitlines()[0][:200]})"}
            else:
                outcome = {"broken": describe_error(error)}
        return {"outcome": outcome}

    def _train_and_grade(self, assignment: dict[str, Any]) -> dict[str, Any]:
        task, agent = self._trained(assignment)

        def ask(name: str, observations: Sequence[Sequence[float]]) -> Any:
            heartbeat.beat()
            if name == "reset":
                return self._clear_memory(agent)
            try:
                method = getattr(agent, name, None)
                # A network's own attribute may have the name of an optional method.
                if not callable(method) or (name != "act" and hasattr(method, "parameters")):
                    return None
                answer = method(np.array(observations, np.float32))
            except NotImplementedError:
                return None
            except (Exception, SystemExit) as error:
                if _NAN.search(str(error)):
                    return (), [float("nan")]
                raise BrokenError(f"agent.{name} raised:\n{describe_error(error)}") from None
            if answer is None:
                return None
            try:
                numbers = as_array(answer)
            except (TypeError, ValueError):
                raise BrokenError(
                    f"agent.{name} must return one array of numbers, not {answer!r:.200}"
                ) from None
            return numbers.shape, numbers.ravel().tolist()

        return task._oracle.grade(ask)

    def _trained(self, assignment: dict[str, Any]) -> tuple[Task, Any]:
        task = Task._of(assignment)
        seed_globals(task.seed)
        if task.name != "gradients":
            return task, self._train(task)
        had_torch = "torch" in sys.modules
        with watching_optimisers() as watches:
            agent = self._train(task)
        if not had_torch and "torch" in sys.modules:
            # The trainer imports PyTorch as it runs, too late for the watch.
            return self._trained(assignment)
        for watch in watches.values():
            task._oracle.note_optimiser(watch.steps, watch.stale_steps)
        return task, agent

    def _clear_memory(self, agent: Any) -> Any:
        # In any other agent, a method of this name might clear the weights.
        if not self._declared.get("recurrent"):
            return None
        if not callable(getattr(agent, "reset", None)):
            raise BrokenError("the trainer declares `recurrent`, so its agent needs a `reset`")
        with as_broken_error("agent.reset raised"):
            agent.reset()
        return (), []
