"""Python values as JSON for the Rust side, and exceptions as text."""

import contextlib
import json
import os
import traceback
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from falter.errors import BrokenError, InputError
from falter.fields import Field

_PACKAGE = str(Path(__file__).parent) + os.sep
_MAX_MESSAGE = 4000
_MAX_FRAMES = 30


def _simplified(value: Any) -> Any:
    if isinstance(value, Field):
        return value.declaration
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range | set | frozenset):
        return sorted(value)
    raise TypeError(f"{value!r} is not text, a number, a boolean, a list or a dict")


def to_json(value: Any, what: str) -> str:
    try:
        return json.dumps(value, default=_simplified, allow_nan=False)
    except (TypeError, ValueError) as cause:
        raise InputError(f"{what}: {cause}") from None


def plain_entries(table: Mapping[str, Any]) -> dict[str, Any]:
    """The entries that JSON can hold, and that are small."""
    entries = {}
    for key, value in table.items():
        try:
            if getattr(value, "size", 1) <= 256:
                entries[str(key)] = json.loads(to_json(value, ""))
        except (InputError, TypeError):
            continue
    return entries


def describe_frames(frames: Iterable[tuple[str, int | None, str, str | None]]) -> str:
    """A traceback of the user's code. It names files without folders, to be the same anywhere."""
    lines = [
        f'  File "{Path(file).name}", line {number}, in {function}\n'
        + (f"    {source}\n" if source else "")
        for file, number, function, source in frames
        if not file.startswith((_PACKAGE, "<frozen")) and Path(file).name != "runpy.py"
    ]
    heading = "Traceback (most recent call last):\n"
    return heading + "".join(lines[-_MAX_FRAMES:]) if lines else ""


def describe_error(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    stack = describe_frames((f.filename, f.lineno, f.name, f.line) for f in frames)
    message = "".join(traceback.format_exception_only(error)).rstrip()[:_MAX_MESSAGE]
    # Rust strings cannot hold lone surrogates.
    return (stack + message).encode(errors="replace").decode()


@contextlib.contextmanager
def blaming(heading: str) -> Iterator[None]:
    """Turns what user code raises into a `BrokenError` with its traceback."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise BrokenError(f"{heading}:\n{describe_error(error)}") from None


def name_of(given: object) -> str:
    """A function's or a class's name, or else that of the object's type."""
    return str(getattr(given, "__name__", type(given).__name__))
