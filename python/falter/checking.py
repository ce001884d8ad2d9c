"""Checks of training code, from Python."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar

from typing_extensions import Unpack

from falter import _native
from falter._host import Host
from falter._plain import name_of, to_json

Train = TypeVar("Train", bound=Callable[..., Any])


class Declarations(TypedDict, total=False):
    """What a trainer may say of itself. `docs/trainers.md` has each one's meaning."""

    steps: int
    quick_steps: int
    published_steps: int
    gae_lambda: float
    reward_scale: float
    entropy: float | Literal["auto"]
    clip_range: float
    normalizes_advantages: bool
    target_noise: float
    target_noise_clip: float
    waive: Sequence[str]


class CheckOptions(TypedDict, total=False):
    """Each is also a flag of `falter check-trainer`."""

    config: str | os.PathLike[str]
    oracle: Literal["probes", "lpea"]
    steps: int
    seed: int
    out: str | os.PathLike[str]
    workers: int
    ray: str
    timeout: float
    waive: Sequence[str]
    probes: Sequence[str]
    effort: Literal["quick", "published"]
    plants: int
    states: int
    inputs: int
    continuous_time: bool
    reward: Literal["level", "fall"]
    step_threshold: float
    plant_threshold: float
    all_plants: bool


@dataclass(frozen=True)
class Finding:
    """What one probe showed. `message` says why it failed or did not run."""

    name: str
    status: Literal["pass", "fail", "inconclusive", "skipped", "waived"]
    message: str
    task: str
    look_at: str
    reason: str | None
    diagnosis: str | None
    attempts: list[dict[str, Any]]


class Check:
    """A stored check of a trainer. It is true only if the trainer passed."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.out = Path(folder)
        self.report = self.out / "report.html"
        described, self._findings = _native.stored_check(self.out)
        self.summary: dict[str, Any] = json.loads(described)
        self.verdict: Literal["pass", "fail", "inconclusive"] = self.summary["verdict"]
        self.probes = {probe["name"]: Finding(**probe) for probe in self.summary["probes"]}
        self.plants: list[dict[str, Any]] = self.summary["plants"]

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __repr__(self) -> str:
        return self._findings


def declare(**declarations: Unpack[Declarations]) -> Callable[[Train], Train]:
    """Decorates a `train(task)` function with what it says of itself."""

    def attach(train: Train) -> Train:
        vars(train)["declared"] = {**getattr(train, "declared", {}), **declarations}
        return train

    return attach


def check_trainer(trainer: Any = None, **options: Unpack[CheckOptions]) -> Check:
    """Train on tasks with known answers, and say whether the training code is correct.

    `trainer` is a `train(task)` function, a Stable-Baselines3 algorithm or a subclass of one, or a
    name as on the command line.
    """
    settings: dict[str, Any] = dict(options, trainer=trainer)
    objects = {}
    if callable(trainer):
        objects["trainer"] = trainer
        settings["trainer"] = name_of(trainer)
    config = settings.pop("config", None)
    stated = to_json({k: v for k, v in settings.items() if v is not None}, "the arguments")
    return Check(_native.check_trainer(stated, config and Path(config), Host(objects)))
