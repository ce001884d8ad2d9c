"""Finds by trial the flags and config keys that each command of the release accepts.

To keep the test quick, settings that work together are packed into one command line.
"""

import json
import re
from collections.abc import Callable
from typing import Any

from release import SUBJECT, Release, workspace

Settings = dict[str, Any]

TEST: Settings = {"env": "parking", "agent": "agent.onnx"}
FIT: Settings = {"env": "parking", "history": "history.jsonl", "epochs": 1}

# Each command with its positional arguments, and the least that it needs to run.
COMMANDS: dict[str, Settings] = {
    "demo": {"budget": 8},
    "hunt": {**TEST, "budget": 8},
    "run": {**TEST, "random": 4},
    "explain hunt": {"budget": 200},
    "shrink hunt": {"budget": 100},
    "risk": {**TEST, "budget": 40},
    "compare": {**TEST, "against": "builtin:demo", "budget": 40},
    "compare hunt": {"against": "builtin:demo"},
    "suite hunt": {"out": "new", "budget": 100},
    "replay suite.toml": {},
    "replay hunt": {},
    "coverage": {**TEST, "random": 4},
    "surrogate fit": FIT,
    "surrogate tune": {**FIT, "fits": 2, "surrogate": "trees"},
    "study": {**TEST, "budget": 8, "runs": 2},
    "resume hunt": {},
    "check-trainer": {},
    "report hunt": {},
    "export hunt": {},
    "inspect agent.onnx": {},
    "init": {},
}
# Completions leave these out.
ALIASES = ["timeout", "episode-timeout", "seeds", "threads", "workers", "config"]
# Each pair names one setting, or two of which one replaces the other.
RIVALS = [{"budget", "time"}, {"random", "scenarios"}, {"runs", "seeds"}]

# A value for each flag that takes one. Any other such flag is given 2.
VALUES: Settings = {
    **TEST,
    "against": "builtin:demo",
    "against-vecnormalize": "statistics.pkl",
    "apply": "py:module:function",
    "augment": "true",
    "class-weights": "true",
    "criteria": "all",
    "effort": "quick",
    "encoding": "raw",
    "episode-timeout": 30,
    "format": "csv",
    "history": "history.jsonl",
    "junit": "cases.xml",
    "learning-rate": 0.01,
    "max-risk": 0.9,
    "max-steps": 50,
    "method": "grid",
    "observation-keys": "observation,achieved_goal,desired_goal",
    "observations": "observations.json",
    "oracle": "probe",
    "out": "new",
    "oversample": 0.5,
    "predictions": 100,
    "ray": "auto",
    "rescale-actions": "true",
    "reward": "fall",
    "scaled-threshold": 0.5,
    "scenarios": "scenarios.jsonl",
    "search-share": 0.5,
    "strategies": "random,default",
    "strategy": "default",
    "surrogate": "trees",
    "surrogates": "trees",
    "time": 0.05,
    "timeout": 30,
    "trainer": "py:module:function",
    "trajectories": "all",
    "undersample": 0.5,
    "vecnormalize": "statistics.pkl",
}
# The keys that no flag has.
TABLES: Settings = {
    "study": "strategies",
    "constraints": ["heading_ego < 0.9"],
    "constructor": {},
    "space": {"heading_ego": {"low": 0.1, "high": 0.9}},
    "failure": {
        "return_below": -30,
        "return_above": 1000,
        "steps_below": 1,
        "steps_above": 90,
        "terminated": False,
        "truncated": True,
        "when": "steps > 80",
        "margin": "80 - steps",
        "kind": ["outcome"],
    },
}


def as_flags(settings: Settings) -> str:
    return " ".join(f"--{k}" if v is True else f"--{k}={v}" for k, v in settings.items())


def as_toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(one)}" for key, one in value.items()) + "}"
    return json.dumps(value)


def as_config(settings: Settings) -> str:
    return "".join(f"{key} = {as_toml(value)}\n" for key, value in settings.items())


def as_keys(settings: Settings) -> Settings:
    """The same settings as a config file or a Python call states them."""
    keys = {}
    for flag, value in settings.items():
        if flag in ("criteria", "observation-keys", "strategies", "surrogates"):
            value = value.split(",")
        keys[flag.replace("-", "_")] = [value] if flag == "episode" else value
    return {key: True if value == "true" else value for key, value in keys.items()}


def pack(
    least: Settings, candidates: Settings, works: Callable[[Settings], bool]
) -> tuple[list[Settings], Settings]:
    """As few groups of settings as work, and the settings that work in none."""
    groups = [least]
    unusable = {}

    def add_one(name: str) -> None:
        rivals = next((pair for pair in RIVALS if name in pair), set())
        replaces = bool(rivals & least.keys())
        for index in range(len(groups) if replaces else 0, len(groups) + 1):
            others = groups[index] if index < len(groups) else least
            tried = {**{k: v for k, v in others.items() if k not in rivals}, name: candidates[name]}
            if works(tried):
                groups[index : index + 1] = [tried]
                return
        unusable[name] = candidates[name]

    def add(names: list[str]) -> None:
        """Most settings work together, so it tries them all at once, and then each half."""
        together = {**groups[0], **{name: candidates[name] for name in names}}
        has_rival = any(pair & {*names} for pair in RIVALS)
        if len(names) == 1:
            add_one(names[0])
        elif not has_rival and works(together):
            groups[0] = together
        else:
            add(names[: len(names) // 2])
            add(names[len(names) // 2 :])

    add([name for name in candidates if name not in least])
    return groups, unusable


def flags_of(release: Release, command: str) -> Settings:
    """Every flag that the command parses, hidden or not, with a value for it."""
    with workspace() as folder:
        names = re.findall(r" --([a-z-]+)", release.text("completions bash", folder))
        flags: Settings = {}
        for name in sorted({*names, *ALIASES} - {"help", "version"}):
            for value in (VALUES.get(name, 2), True):
                line = f"{command} {as_flags({name: value})} --help"
                if release.run(line, folder).returncode == 0:
                    flags[name] = value
                    break
    return flags


def pin_command(release: Release, command: str, least: Settings) -> dict[str, Any]:
    def error(line: str, config: str | None = None) -> str | None:
        with workspace() as folder:
            (folder / "empty.toml").touch()
            if config is not None:
                (folder / "given.toml").write_text(config)
            done = release.run(line, folder)
        return None if done.returncode in (0, 1) else done.stderr

    def works(flags: Settings) -> bool:
        return error(f"{command} {as_flags(flags)}") is None

    def is_refused(name: str, value: Any) -> bool:
        message = error(f"{command} {as_flags({name: value})}") or ""
        return "belongs to `falter" in message or "takes no --" in message

    flags = flags_of(release, command)
    if "config" in flags:
        flags["config"] = "empty.toml"
    flags = {name: value for name, value in flags.items() if not is_refused(name, value)}
    # The rest need Python, a cluster or another kind of agent, so they are only parsed.
    groups, only_parsed = pack(least, flags, works) if works(least) else ([], flags)

    configs = []
    if command in ("hunt", "run", "risk", "compare", "coverage", "study") or "surrogate" in command:
        keys = {**as_keys(flags), **TABLES}
        configs, _ = pack(
            as_keys(least),
            keys,
            lambda keys: error(f"{command} --config given.toml", as_config(keys)) is None,
        )
    return {
        "command": command,
        "runs": [as_flags(group) for group in groups],
        "parses": [as_flags({name: value}) for name, value in only_parsed.items()],
        "configs": [as_config(keys) for keys in configs],
    }


def pin_every_key(release: Release) -> dict[str, Any]:
    """One file may hold the keys of every command. A fit leaves alone those that it cannot use."""
    keys: Settings = {}
    for command in COMMANDS:
        keys |= as_keys(flags_of(release, command))
    keys |= {"waive": ["bandit"], "probes": ["bandit"], **TABLES}

    def works(keys: Settings) -> bool:
        with workspace() as folder:
            (folder / "given.toml").write_text(as_config(keys))
            return release.run("surrogate fit --config given.toml", folder).returncode == 0

    groups, unusable = pack(FIT, keys, works)
    print("Flags that are not keys:", *unusable)
    configs = [as_config(group) for group in groups]
    return {"command": "surrogate fit", "runs": [], "parses": [], "configs": configs}


def pin_choices() -> list[dict[str, Any]]:
    """The values of flags that take one of a few."""
    choices = {
        f"hunt {SUBJECT}": {"--trajectories=": "none kinds failures all"},
        "export hunt": {"--format=": "jsonl csv"},
        "completions": {"": "bash elvish fish powershell zsh"},
        "study": {"": "strategies surrogates ablation coverage"},
        "surrogate tune": {"--method=": "grid bayesian bayes", "--encoding=": "features raw"},
        "check-trainer": {
            "--oracle=": "probes probe lpea",
            "--effort=": "quick published",
            "--reward=": "level fall",
        },
    }
    pins = []
    for command, flags in choices.items():
        parses = [flag + value for flag, values in flags.items() for value in values.split()]
        pins.append({"command": command, "runs": [], "parses": parses, "configs": []})
    return pins


def pin(release: Release) -> list[dict[str, Any]]:
    pins = [pin_command(release, command, least) for command, least in COMMANDS.items()]
    return [*pins, pin_every_key(release), *pin_choices()]
