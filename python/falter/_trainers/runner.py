"""Runs a trainer on one task at a time, in a worker, and has its agent graded."""

import bdb
import contextlib
import re
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from falter import _native
from falter._support.conversion import to_plain
from falter._support.seeding import seed_globals
from falter._support.tracebacks import as_broken_error, describe_error
from falter._trainers.libraries import find_trainer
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
        task = Task._of(assignment)
        seed_globals(task.seed)
        agent = self._train(task)

        def ask(name: str, observations: Sequence[Sequence[float]]) -> Any:
            heartbeat.beat()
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

        return _native.OracleTask(assignment).grade(ask)
