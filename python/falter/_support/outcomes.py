"""What every kind of result shares: its gates, and the path of its report."""

import os
import sys
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typing_extensions import Self

from falter.errors import GateError, GateWarning

_PACKAGE = str(Path(__file__).parents[1]) + os.sep

if TYPE_CHECKING:
    _ConcretePath = Path
else:
    _ConcretePath = type(Path())  # Before Python 3.12, `Path` itself cannot be subclassed.


class ReportPath(_ConcretePath):
    """`report` is a method of a run's result and an attribute of the others. Both forms work."""

    def __call__(self) -> Path:
        return Path(self)

    def __repr__(self) -> str:
        return repr(Path(self))


class Gated:
    """A result of a command that may have been asked to check something. Rust decides that."""

    def _breach(self) -> str | None:
        """Why a gate does not hold, or `None` if they all do."""
        raise NotImplementedError

    @property
    def holds(self) -> bool:
        """False exactly where the command line would exit with status 1."""
        return self._breach() is None

    def check(self) -> Self:
        """Raises `GateError` unless the result `holds`."""
        if (breach := self._breach()) is not None:
            raise GateError(breach)
        return self

    def __bool__(self) -> bool:
        # Otherwise `assert falter.replay(suite)` would pass any agent.
        return self.holds


def breach_in(data: Mapping[str, Any], text: str) -> str | None:
    """Why a command's result does not hold: what its gates say, or else its whole text."""
    if data.get("holds", True):
        return None
    failed = [gate for gate in data.get("gates", ()) if not gate["holds"]]
    reasons = [f"`{gate['name']}` does not hold: {gate['reason']}" for gate in failed]
    return "\n".join(reasons) or text.strip()


def warn_unless_it_holds(result: object) -> None:
    """A script has no exit status to show a failed gate, so it is warned where it made the call."""
    breach = result._breach() if isinstance(result, Gated) else None
    if breach is None:
        return
    level = 1
    while sys._getframe(level - 1).f_code.co_filename.startswith(_PACKAGE):
        level += 1
    advice = "The result's `holds` is false, and its `check()` raises."
    warnings.warn(f"{breach}\n{advice}", GateWarning, stacklevel=level)
