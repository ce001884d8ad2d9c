"""The page of commands and flags, read from each command's `--help`."""

import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass

from markdown import code_list, link_to_heading, table

# A flag under a heading of its own is described only once if this many commands have it.
SHARED_FROM = 3
GENERAL_HEADINGS = ("Arguments", "Options")
# clap indents the name of a flag or a command by at most this much, and its text by more.
NAME_INDENT = 6

INTRODUCTION = """\
`falter COMMAND --help` prints the same text. Most flags can also be
[keys of `falter.toml`](config.md), and a flag wins over the file."""


@dataclass(frozen=True)
class Entry:
    """One flag, argument or subcommand in a help text."""

    heading: str
    usage: str
    text: str

    @property
    def name(self) -> str:
        return self.usage.split()[0]


@dataclass
class Command:
    name: str
    about: str
    usage: str
    entries: list[Entry]


def run_falter(*arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "falter", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def read_commands(*words: str) -> list[Command]:
    """The command with these words, or all those under it if it only groups others."""
    done = run_falter(*words, "--help")
    done.check_returncode()
    about, _, rest = done.stdout.partition("Usage: ")
    usage, _, sections = rest.partition("\n")
    entries = _entries(sections)
    inner = [entry.name for entry in entries if entry.heading == "Commands"]
    if inner:
        return [found for name in inner if name != "help" for found in read_commands(*words, name)]
    return [Command(" ".join(words), " ".join(about.split()), usage, entries)]


def _entries(sections: str) -> list[Entry]:
    entries = []
    for heading, body in re.findall(r"^(\S.*):\n((?:(?: .*)?\n)*)", sections, re.MULTILINE):
        for entry in re.split(rf"^ {{1,{NAME_INDENT}}}(?=\S)", body, flags=re.MULTILINE)[1:]:
            usage, *text = re.split(r"\s{2,}", entry.strip())
            if "--help" not in usage:
                entries.append(Entry(heading, usage, " ".join(text)))
    return entries


def page(commands: list[Command]) -> list[str]:
    counts = Counter(entry for command in commands for entry in command.entries)
    shared = [
        entry
        for entry, count in counts.items()
        if count >= SHARED_FROM and entry.heading not in GENERAL_HEADINGS
    ]
    overview = [
        (link_to_heading(f"falter {command.name}", command.name), command.about)
        for command in commands
    ]
    blocks = ["# Commands and flags", INTRODUCTION, table(["Command", "What it does"], overview)]
    for command in commands:
        blocks += _section(command, shared)
    return [*blocks, "## Shared flags", _flag_table(shared)]


def _section(command: Command, shared: list[Entry]) -> list[str]:
    blocks = [
        f"## falter {command.name}",
        f"{command.about}.",
        f"```text\n{command.usage}\n```",
        _flag_table([entry for entry in command.entries if entry not in shared]),
    ]
    if others := [entry.name for entry in command.entries if entry in shared]:
        blocks.append(f"It also takes these [shared flags](#shared-flags): {code_list(others)}.")
    return blocks


def _flag_table(entries: list[Entry]) -> str:
    return table(["Flag", "Meaning"], [(f"`{entry.usage}`", entry.text) for entry in entries])
