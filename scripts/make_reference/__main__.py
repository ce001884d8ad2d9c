"""Writes docs/reference from falter's help, doc comments and docstrings.

    python scripts/make_reference

The flags come from the installed package, so build that first, as scripts/test does.
"""

import argparse
from pathlib import Path

import api
import config
from markdown import ROOT

import commands

NOTICE = (
    "<!-- `python scripts/make_reference` writes this page from the source. Do not edit it. -->"
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "docs" / "reference")
    folder = parser.parse_args().folder
    all_commands = commands.read_commands()
    pages = {
        "commands.md": commands.page(all_commands),
        "config.md": config.page(all_commands),
        "python.md": api.page(),
    }
    folder.mkdir(exist_ok=True)
    for name, blocks in pages.items():
        text = "\n\n".join(filter(None, [NOTICE, *blocks])) + "\n"
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
