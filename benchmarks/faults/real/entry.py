"""What is recorded of a real fault."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any


@dataclass(frozen=True)
class RealFault:
    """`build` and `build_fixed` give what `falter.check_trainer` takes, with the same settings.

    `causes` and `shifts_answer` are model-labelled, from the description and before any check.
    """

    key: str
    source: str
    description: str
    build: Callable[[], Any]
    build_fixed: Callable[[], Any]
    # Whether training would settle on other values or actions, and not only get there another way.
    shifts_answer: bool
    # The keys that are true of it, among the causes that falter can name. None may be.
    causes: tuple[str, ...] = ()


@cache
def shared(make: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    """A `build_fixed` that is one object for all the faults that have this fixed form."""
    return lambda: make(*arguments)
