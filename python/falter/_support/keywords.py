"""Gives each public function named keywords, without a body that lists them all again.

A public function is only a signature and a docstring. To add a keyword, add its line to the
signature, and say what it means in `meanings.py` unless another function has it already.
"""

import difflib
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from falter._support.meanings import MEANINGS
from falter._support.outcomes import warn_unless_it_holds
from falter.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])


def implemented_by(work: Callable[[dict[str, Any]], Any]) -> Callable[[Function], Function]:
    """Makes a call of the function a call of `work`, with the arguments by name.

    An argument that is `None` counts as not given, and is left out. A keyword that the signature
    lacks is passed on all the same. Type checkers reject it, and at run time Rust either warns
    that the setting does nothing here, or names the nearest one that exists.
    """

    def decorate(declared: Function) -> Function:
        signature = inspect.signature(declared)

        @functools.wraps(declared)
        def call(*positional: Any, **keywords: Any) -> Any:
            own = {name: keywords.pop(name) for name in signature.parameters if name in keywords}
            try:
                bound = signature.bind(*positional, **own)
            except TypeError as cause:
                raise TypeError(f"{declared.__qualname__}(): {cause}") from None
            bound.apply_defaults()
            arguments = {**bound.arguments, **keywords}
            result = work({name: value for name, value in arguments.items() if value is not None})
            warn_unless_it_holds(result)
            return result

        return cast(Function, _documented(call))

    return decorate


def checked_keywords(function: Function) -> Function:
    """For a function with its own body: an unknown keyword is bad input, as it is elsewhere."""
    names = list(inspect.signature(function).parameters)

    @functools.wraps(function)
    def call(*positional: Any, **keywords: Any) -> Any:
        for name in keywords:
            if name not in names:
                near = difflib.get_close_matches(name, names, n=1)
                hint = f"; did you mean `{near[0]}`?" if near else ""
                raise InputError(f"unknown keyword `{name}`{hint}")
        return function(*positional, **keywords)

    return cast(Function, _documented(call))


def _documented(function: Function) -> Function:
    """Adds to the docstring the meaning of each argument that it does not explain itself."""
    text = inspect.cleandoc(function.__doc__ or "")
    lines = [
        f"    {name}: {MEANINGS[name]}"
        for name in inspect.signature(function).parameters
        if name in MEANINGS and f"\n    {name}: " not in text
    ]
    heading = "\n" if "\nArgs:\n" in text else "\n\nArgs:\n"
    function.__doc__ = (text + heading + "\n".join(lines)).strip() if lines else text
    return function
