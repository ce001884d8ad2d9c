"""A command's result, seen from Python."""

import json
import tempfile
from pathlib import Path
from typing import Any

from falter import _native
from falter._arguments import prepare


class Findings(dict[str, Any]):
    """What the command's `--json` prints. `out` is its folder or file, and `report` its page."""

    def __init__(self, data: str, text: str) -> None:
        super().__init__(json.loads(data))
        self._text = text

    @property
    def out(self) -> Path:
        return Path(self["out"])

    @property
    def report(self) -> Path:
        return Path(self["report"]) if self.get("report") else _native.write_report(self.out)

    def __repr__(self) -> str:
        return self._text


def request(command: str, arguments: dict[str, Any]) -> Findings:
    with tempfile.TemporaryDirectory(prefix="falter-") as scratch:
        return Findings(*_native.request(command, *prepare(arguments, Path(scratch))))
