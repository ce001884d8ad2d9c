"""Records what a released build accepts, prints and stores, for the tests to hold later builds to.

    python scripts/pin_release BINARY PACKAGE_FOLDER

BINARY is the release's `falter`, and PACKAGE_FOLDER holds its `falter` package. The pins go to
tests/released/pins and the stored files to tests/fixtures/release-0.1.0.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import flags
import outputs
import stored
from release import PINS, Release


def write(name: str, entries: list[Any]) -> None:
    """One entry to a line, so that a change to the pins reads well in a diff."""
    (PINS / f"{name}.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in entries))


def main() -> None:
    parts = ["stored", "flags", "outputs", "python"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("package_folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    release = Release(arguments.binary.absolute())

    # The other parts run their commands among the stored files, so those come first.
    if "stored" in arguments.only:
        write("stored", stored.pin(release))
    if "flags" in arguments.only:
        write("flags", flags.pin(release))
    if "outputs" in arguments.only:
        write("outputs", outputs.pin(release))
    if "python" in arguments.only:
        script = Path(__file__).with_name("package.py")
        command = [sys.executable, script, arguments.package_folder.absolute()]
        write("python", json.loads(subprocess.check_output(command)))


main()
