"""What user code raises, as text that is the same on any machine."""

import contextlib
import os
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path

from falter.errors import BrokenError, InputError

_PACKAGE = str(Path(__file__).parents[1]) + os.sep
_MAX_MESSAGE = 4000
_MAX_FRAMES = 30

# A file, a line number, a function's name, and the line's source where it is known.
Frame = tuple[str, int | None, str, str | None]


def describe_frames(frames: Iterable[Frame]) -> str:
    """A traceback without falter's own frames. It names files without their folders."""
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
def as_broken_error(heading: str) -> Iterator[None]:
    """Turns what user code raises into a `BrokenError` with its traceback."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise BrokenError(f"{heading}:\n{describe_error(error)}") from None
