"""Says where a run or a suite from release 0.1.0 keeps a meaning that has since been corrected."""

import functools
import sys


def old_meaning(what: str) -> dict[str, str]:
    """The warning, for what is known before any episode is played."""
    message = f"this test is from falter 0.1.0 and keeps its meaning there: {what}"
    return {"code": "old-meaning", "message": f"{message}. A new run does not"}


@functools.cache
def warn_of_old_meaning(what: str) -> None:
    """Says it once, for what shows only in the middle of a run."""
    print(f"warning: {old_meaning(what)['message']}", file=sys.stderr, flush=True)
