"""What users' functions take."""

import inspect
from collections.abc import Callable
from typing import Any

ANY_KEYWORD = "**"


def parameter_names(function: Callable[..., Any]) -> set[str]:
    """The names of a function's parameters, with `ANY_KEYWORD` if it takes any keyword."""
    try:
        listed = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return set()
    return {ANY_KEYWORD if each.kind is each.VAR_KEYWORD else each.name for each in listed}
