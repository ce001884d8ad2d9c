"""Python values as the plain data that Rust takes: text, numbers, booleans, lists and dicts."""

import json
import os
from collections.abc import Mapping
from typing import Any

from falter.errors import InputError

# An array with more numbers than this is left out of a table's plain entries.
MAX_ENTRY_SIZE = 256


def to_plain(value: Any, what: str) -> Any:
    """A copy of `value` that holds only plain data. `what` names it in an error."""
    try:
        text = json.dumps(value, default=_simplified, allow_nan=False, ensure_ascii=False)
        return json.loads(text.encode(), parse_int=_within_64_bits)
    except (TypeError, ValueError) as cause:
        raise InputError(f"{what}: {cause}") from None


def plain_entries(table: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a table's entries that are small and can be made plain."""
    entries = {}
    for key, value in table.items():
        try:
            if getattr(value, "size", 1) <= MAX_ENTRY_SIZE:
                entries[str(key)] = to_plain(value, "")
        except (InputError, TypeError):
            continue
    return entries


def name_of(given: object) -> str:
    """A function's or a class's name, or else that of the object's type."""
    return str(getattr(given, "__name__", type(given).__name__))


def _simplified(value: Any) -> Any:
    if isinstance(getattr(value, "declaration", None), dict):
        return value.declaration  # a field of a scenario space
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range | set | frozenset):
        return sorted(value)
    raise TypeError(f"{value!r} is not text, a number, a boolean, a list or a dict")


def _within_64_bits(digits: str) -> int | float:
    """Rust has no larger whole numbers, so one that does not fit becomes a float."""
    number = int(digits)
    return number if -(2**63) <= number < 2**64 else float(digits)
