"""Makes sure that tests which a module declares are also run."""

import os
import traceback
from pathlib import Path
from typing import NoReturn

import pytest

from falter.pytest_plugin._item import Part

_PACKAGE = str(Path(__file__).parents[1]) + os.sep

# The declarations that pytest has not collected.
uncollected: list["Declaration"] = []


def _fail_without_the_plugin() -> NoReturn:
    pytest.fail("falter's pytest plugin is not loaded; add `-p falter.pytest_plugin`", False)


class Declaration:
    """What `suite_tests` and `trainer_tests` return. By itself it runs nothing."""

    # Without the plugin, pytest takes the declaration for this function, which fails.
    __wrapped__ = staticmethod(_fail_without_the_plugin)

    def __init__(self) -> None:
        frames = reversed(traceback.extract_stack())
        caller = next(frame for frame in frames if not frame.filename.startswith(_PACKAGE))
        self.file = Path(caller.filename)
        self.line = caller.lineno
        uncollected.append(self)

    def __call__(self) -> NoReturn:
        _fail_without_the_plugin()

    def mark_collected(self) -> None:
        if self in uncollected:
            uncollected.remove(self)

    def complaint(self) -> str:
        return (
            f"the tests declared at {self.file.name}:{self.line} never run. "
            "Assign each call of suite_tests or trainer_tests to a name of its own in the module"
        )


class Mistake(Part):
    """A test that fails because others that were asked for cannot run."""

    def __init__(self, *, message: str, **node: object) -> None:
        super().__init__(**node)  # type: ignore[arg-type]
        self._message = message

    def runtest(self) -> None:
        pytest.fail(self._message, pytrace=False)
