"""Runs a trainer on one task at a time, in a worker, and has its agent graded."""

import bdb
import contextlib
import json
import re
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from falter import _native, _pulse
from falter._importing import resolve
from falter._plain import blaming, describe_error, to_json
from falter._recipe import Method, Reply
from falter._seeding import seed_globals
from falter.errors import BrokenError, InputError
from falter.tasks import Task, as_array

# Libraries that check their inputs raise on NaN before an agent can be asked.
_NAN = re.compile(r"\bnans?\b", re.IGNORECASE)


class Coach:
    def __init__(self, trainer: Any) -> None:
        with blaming("the trainer could not be loaded"):
            self._train = _adapted(_find(trainer) if isinstance(trainer, str) else trainer)
            declared = getattr(self._train, "declared", {})
            self._declared = json.loads(to_json(declared, "what the trainer declares"))

    def fit(self, fitting: bytes) -> None:
        """A trainer has no agent file to fit."""

    def close(self) -> None:
        """It holds nothing between tasks."""

    def perform(self, method: Method, task: Any) -> Reply:
        if method == "probe":
            return {"declared": self._declared}
        _pulse.beat()
        try:
            with contextlib.redirect_stdout(sys.stderr):
                return {"outcome": self._examine(task)}
        except bdb.BdbQuit:
            raise KeyboardInterrupt from None
        except NotImplementedError as error:
            outcome = {"unsupported": describe_error(error)}
        except (Exception, SystemExit) as error:
            if _NAN.search(str(error)):
                outcome = {"not_finite": f"NaN stopped it ({str(error).splitlines()[0][:200]})"}
            else:
                outcome = {"broken": describe_error(error)}
        return {"outcome": json.dumps(outcome)}

    def _examine(self, assignment: str) -> str:
        task = Task._of(assignment)
        seed_globals(task.seed)
        agent = self._train(task)

        def ask(name: str, observations: Sequence[Sequence[float]]) -> Any:
            _pulse.beat()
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

        return _native.Exam(assignment).grade(ask)


def _find(name: str) -> Any:
    if name.lower().startswith("sb3:"):
        from falter.sb3 import Trainer

        return Trainer(name[4:])
    if not name.startswith("py:"):
        raise InputError(
            f"`{name}` is not a trainer's name: use sb3:ppo, sb3:a2c, sb3:dqn, sb3:sac, sb3:td3, "
            "sb3:module:Subclass or py:module:function"
        )
    return resolve(name)


def _adapted(given: Any) -> Any:
    """A Stable-Baselines3 class gets its adapter."""
    bases = given.__mro__ if isinstance(given, type) else ()
    if any(base.__module__.startswith("stable_baselines3.") for base in bases):
        from falter.sb3 import Trainer

        return Trainer(given)
    return given
