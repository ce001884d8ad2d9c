"""Turns the last step's `info` into the plain data that a failure rule reads."""

import math
import re
import sys
from collections.abc import Mapping
from typing import Any

from falter._episodes.editions import warn_of_old_meaning
from falter._support.conversion import MAX_ENTRY_SIZE, plain_entries, to_plain
from falter.errors import InputError


class _NotPlainError(Exception):
    """A value is too large, or is no data at all."""


class InfoReader:
    """`rule` is the `[failure]` table. `has_condition` says that it or a function gives the
    verdict, in place of the entry `is_success`.
    """

    def __init__(
        self, rule: Mapping[str, Any], has_condition: bool, as_released: bool = False
    ) -> None:
        self._as_released = as_released
        deciding = f"{rule.get('when') or ''} {rule.get('margin') or ''}"
        formulas = f"{deciding} {rule.get('kind') or ''}"
        # The entries that a verdict may rest on.
        self._deciding = set(
            re.findall(r"""info\s*(?:\.get\(|\.|\[)\s*["']?([^\s"'\])]+)""", deciding)
        )
        self._deciding |= {re.split(r"\W", name)[0] for name in self._deciding}
        self._deciding.add(rule.get("info") if has_condition else "is_success")
        # Inside such an entry, only what a formula names is read.
        self._words = set(re.findall(r"\w+", deciding))
        # The names that a formula indexes or gives to a filter, as in `info.position[0]`.
        self._used_as_lists = set(
            re.findall(r"""(\w+)\\?["']?\]?\s*(?:\[\s*-?\d|\||\.\d)""", formulas)
        )

    def read(self, info: Mapping[str, Any]) -> dict[str, Any]:
        """An array of one element becomes its value. It raises if a verdict would rest on NaN."""
        if not self._as_released:
            return self._corrected(info)
        entries = plain_entries(info)
        try:
            corrected = self._corrected(info)
        except FloatingPointError:
            corrected = {}
            warn_of_old_meaning("NaN in `info` is left out")
        if any(corrected[name] != entries.get(name) for name in self._deciding & corrected.keys()):
            warn_of_old_meaning("tensors and arrays of one element in `info` are not read")
        return entries

    def _corrected(self, info: Mapping[str, Any]) -> dict[str, Any]:
        return self._plain_table(info, is_deciding=None)

    def _plain_table(self, table: Mapping[Any, Any], is_deciding: bool | None) -> dict[str, Any]:
        """`is_deciding` is `None` for `info` itself, where it differs from entry to entry."""
        entries = {}
        for key, value in table.items():
            name = str(key)
            decides = name in (self._deciding if is_deciding is None else self._words)
            decides = decides and is_deciding is not False
            try:
                plain = self._plain(value, name, decides)
            except (_NotPlainError, RecursionError):
                continue
            while isinstance(plain, list) and len(plain) == 1 and name not in self._used_as_lists:
                plain = plain[0]
            entries[name] = plain
        return entries

    def _plain(self, value: Any, name: str, is_deciding: bool) -> Any:
        if hasattr(value, "tolist"):
            if math.prod(getattr(value, "shape", ())) > MAX_ENTRY_SIZE:
                raise _NotPlainError
            value = value.tolist()
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, float):
            if not math.isnan(value):
                # Plain data has no infinity, and the largest number compares as infinity would.
                return max(-sys.float_info.max, min(value, sys.float_info.max))
            if is_deciding:
                raise FloatingPointError(f"the verdict rests on `{name}` in info, which holds NaN")
            return None
        if isinstance(value, Mapping):
            return self._plain_table(value, is_deciding)
        if isinstance(value, list | tuple):
            return [self._plain(part, name, is_deciding) for part in value]
        try:
            return to_plain(value, name)
        except InputError:
            raise _NotPlainError from None
