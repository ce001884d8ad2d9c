"""The page of the keys of `falter.toml`."""

import json
import sqlite3
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

import falter
import numpy as np
import rust_comments
from markdown import ROOT, code_list, table

from commands import Command, run_falter

FIELDS = "crates/core/src/space/declaration.rs"
TERMS = "crates/robot/src/term.rs"
QUADRUPED = ROOT / "examples" / "quadruped" / "scene.xml"
QUADRUPED_JOINTS = 12

INTRODUCTION = """\
A command reads `falter.toml` in the current folder, or the file that `--config` names. A flag wins
over the file, and a path in the file is relative to the file. `falter init` writes one to start
from."""


def page(commands: list[Command]) -> list[str]:
    field_keys = rust_comments.members(FIELDS, "struct Declaration")
    without_flags, with_flags = _top_level_tables(commands)
    return [
        "# Keys of falter.toml",
        INTRODUCTION,
        "## Tables and other keys that have no flag",
        without_flags,
        "## A field of `[space]`",
        "Each entry of `[space]` is one [field](../scenarios.md#fields), with these keys.",
        _key_table(field_keys),
        "These are the values of `via`.",
        _key_table(rust_comments.members(FIELDS, "enum Via"), "Value"),
        "## `[failure]`",
        "An episode fails if any of the [conditions](../scenarios.md#what-counts-as-a-failure) "
        "that you state holds.",
        _key_table(rust_comments.members("crates/core/src/judge.rs", "struct FailureRule")),
        "## A rule of `[rules]`",
        "Each entry of `[rules]` is one [rule](../rules.md), with these keys.",
        _key_table(rust_comments.members("crates/disturb/src/rules.rs", "struct Declaration")),
        *_disturbance_sections(field_keys),
        *_robot_sections(),
        "## Keys that are also flags",
        "The key `max_risk` is the flag `--max-risk`, and so on. A command warns of a key that it "
        "does not use.",
        with_flags,
    ]


def _key_table(meanings: dict[str, str], heading: str = "Key") -> str:
    if undocumented := [key for key, meaning in meanings.items() if not meaning]:
        raise LookupError(f"these keys need a comment in the Rust source: {undocumented}")
    return table([heading, "Meaning"], [(f"`{key}`", text) for key, text in meanings.items()])


def _top_level_keys() -> list[str]:
    """falter lists the keys that it accepts when it refuses one that is like none of them."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "falter.toml"
        file.write_text("zzzzzzzzzzzz = 1\n")
        refusal = run_falter("run", "--config", str(file)).stderr
    _, keys = refusal.strip().split("the choices are ")
    return keys.split(", ")


def _top_level_tables(commands: list[Command]) -> tuple[str, str]:
    """The table of the keys that have no flag, and that of the keys that have one."""
    comments = rust_comments.settings()
    without_flags = {}
    with_flags = []
    for key in _top_level_keys():
        commands_by_meaning = defaultdict(list)
        for command in commands:
            for entry in command.entries:
                if entry.name == "--" + key.replace("_", "-"):
                    commands_by_meaning[entry.text].append(command.name)
        if not commands_by_meaning:
            without_flags[key] = comments.get(key, "")
        for meaning, names in commands_by_meaning.items():
            with_flags.append((f"`{key}`", meaning, ", ".join(names)))
    return _key_table(without_flags), table(["Key", "Meaning", "Commands"], with_flags)


def _disturbance_sections(field_keys: dict[str, str]) -> list[str]:
    folder = "crates/disturb/src/request"
    keys = rust_comments.members(f"{folder}/fields.rs", "const SPREAD_KEYS")
    keys |= rust_comments.members(f"{folder}/entry.rs", "const OTHER_KEYS")
    as_in_space = [key for key, meaning in keys.items() if not meaning and key in field_keys]
    return [
        "## `[disturb]`",
        "Each entry names a [disturbance](../disturbances.md), and `all = true` adds all the "
        "others. These are the disturbances of the example quadruped. Some of the default ranges "
        "differ for another model or environment, and `falter init` lists those of yours.",
        table(["Name", "Meaning", "Nominal", "Default range"], _disturbance_rows()),
        "An entry is `true` for the default range, `false` to leave it out, one value to hold it "
        f"fixed, or a table. In a table, {code_list(as_in_space)} are as in "
        "[a field of `[space]`](#a-field-of-space). It may also have these keys.",
        _key_table({key: meaning for key, meaning in keys.items() if key not in as_in_space}),
    ]


def _disturbance_rows() -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for disturbance in _disturbances_of_a_robot():
        field = disturbance["field"]
        about = disturbance["about"]
        if details := disturbance.get("details"):
            about += f". It has the further fields {code_list(details)}"
        if "choices" in field:
            values = (f'`"{disturbance["off"]}"`', "any one")
        else:
            values = (f"{disturbance['off']:g}", f"{field['low']:g} to {field['high']:g}")
        rows.append((f"`{disturbance['name']}`", about, *values))
    return rows


def _disturbances_of_a_robot() -> list[dict[str, Any]]:
    """Every disturbance applies to this robot, and its run stores what each one is."""
    with tempfile.TemporaryDirectory() as folder:
        run = falter.run(
            f"mujoco:{QUADRUPED}",
            lambda observations: np.zeros((1, QUADRUPED_JOINTS)),
            robot={"kp": 120, "kd": 2, "observation": ["gravity", "joint_positions"]},
            disturb="all",
            random=1,
            workers=0,
            no_checks=True,
            out=Path(folder) / "run",
        )
        with closing(sqlite3.connect(run.out / "run.sqlite")) as store:
            (settings,) = store.execute(
                "SELECT value FROM facts WHERE name = 'settings'"
            ).fetchone()
    return list(json.loads(settings)["resolved"]["disturbances"])


def _robot_sections() -> list[str]:
    terms = rust_comments.members(TERMS, "enum Kind")
    del terms["function"]
    terms["py:module:function"] = "What your function returns, given MuJoCo's model and its data."
    return [
        "## `[robot]`",
        "This table says how a policy is [wired to a MuJoCo scene](../robots.md#describe-the-wiring"
        "-yourself). A list of numbers is in the order of `joints`, and one number stands for a "
        "list of equal ones.",
        _key_table(rust_comments.members("crates/robot/src/table.rs", "struct RobotTable")),
        "### A term of `observation`",
        'A term is one of these names, or a table such as `{ term = "clock", period = 0.8 }`.',
        _key_table(terms, "Term"),
        "Beside `term`, its table may have these keys.",
        _key_table(rust_comments.members(TERMS, "struct Options")),
    ]
