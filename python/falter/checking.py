"""Checks of training code, from Python."""

# The functions here are signatures, and `implemented_by` gives them their bodies.
# mypy: disable-error-code="empty-body"

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar

from falter import _native
from falter._bridge.host import Host
from falter._support.conversion import name_of, to_plain
from falter._support.keywords import implemented_by
from falter._support.outcomes import Gated, ReportPath
from falter.api import File

Train = TypeVar("Train", bound=Callable[..., Any])


class Declarations(TypedDict, total=False):
    """The keywords of `declare`, for a dict that is passed to it as `**declarations`."""

    steps: int
    quick_steps: int
    published_steps: int
    gae_lambda: float
    reward_scale: float
    entropy: float | Literal["auto"]
    initial_entropy: float
    entropy_bonus: float
    clip_range: float
    normalizes_advantages: bool
    target_noise: float
    target_noise_clip: float
    action_noise: float
    recurrent: bool
    waive: Sequence[str]


class CheckOptions(TypedDict, total=False):
    """The keywords of `check_trainer`, for a dict that is passed to it as `**options`."""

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
    faults: list[str] = field(default_factory=list)  # the keys of those that `diagnosis` names
    suspects: list[str] = field(default_factory=list)  # those that fit, where none can be named


class Check(Gated):
    """A stored check of a trainer. It `holds`, and is true, only if the trainer passed."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.out = Path(folder)
        self.report = ReportPath(self.out / "report.html")
        self.summary, self._text = _native.stored_check(self.out)
        self.verdict: Literal["pass", "fail", "inconclusive"] = self.summary["verdict"]
        self.probes = {probe["name"]: Finding(**probe) for probe in self.summary["probes"]}
        self.plants: list[dict[str, Any]] = self.summary["plants"]

    def _breach(self) -> str | None:
        return None if self.verdict == "pass" else self._text.strip()

    def __repr__(self) -> str:
        return self._text


def _declare(declarations: dict[str, Any]) -> Callable[[Train], Train]:
    def attach(train: Train) -> Train:
        vars(train)["declared"] = {**getattr(train, "declared", {}), **declarations}
        return train

    return attach


def _check_trainer(settings: dict[str, Any]) -> Check:
    objects = {}
    if callable(settings.get("trainer")):
        objects["trainer"] = settings["trainer"]
        settings["trainer"] = name_of(settings["trainer"])
    config = settings.pop("config", None)
    stated = to_plain(settings, "the arguments")
    checked, _ = _native.request("check-trainer", stated, config and Path(config), Host(objects))
    return Check(checked["out"])


@implemented_by(_declare)
def declare(
    *,
    steps: int | None = None,
    quick_steps: int | None = None,
    published_steps: int | None = None,
    gae_lambda: float | None = None,
    reward_scale: float | None = None,
    entropy: float | Literal["auto"] | None = None,
    initial_entropy: float | None = None,
    entropy_bonus: float | None = None,
    clip_range: float | None = None,
    normalizes_advantages: bool | None = None,
    target_noise: float | None = None,
    target_noise_clip: float | None = None,
    action_noise: float | None = None,
    recurrent: bool | None = None,
    waive: Sequence[str] | None = None,
) -> Callable[[Train], Train]:
    """Decorates a `train(task)` function with what it says of itself.

    Args:
        steps: The steps that it needs on a probe; 6,144 if undeclared.
        quick_steps: The steps that it needs on one of LPEA's plants, at the quick effort.
        published_steps: The same, at the published effort.
        gae_lambda: The λ of its advantage estimate. It unlocks `trace`.
        reward_scale: What it multiplies rewards by. Its values are divided by this.
        entropy: The weight of the entropy in the critic's target, or "auto" if that is tuned.
        initial_entropy: The weight from which it tunes, in probes whose name does not start with
            "entropy". It unlocks `temperature`.
        entropy_bonus: The weight of the entropy in its policy's loss in the probe `bonus`, which
            a weight of 3 or more unlocks.
        clip_range: The ε of a clipped objective. It unlocks `clip`, where `task.epochs` is set.
        normalizes_advantages: Whether it centres and scales them. It unlocks `scale` and `offset`.
        target_noise: The deviation of the noise on target actions, as if their bounds were ±1.
        target_noise_clip: The size at which that noise is clipped.
        action_noise: The deviation of its normal exploration noise, as if the bounds were ±1.
        recurrent: Whether its agent has a memory, which the agent's `reset()` clears.
        waive: The probes that it fails knowingly.
    """


@implemented_by(_check_trainer)
def check_trainer(
    trainer: Any = None,
    *,
    oracle: Literal["probes", "lpea"] | None = None,
    probes: Sequence[str] | None = None,
    waive: Sequence[str] | None = None,
    steps: int | None = None,
    timeout: float | None = None,
    effort: Literal["quick", "published"] | None = None,
    plants: int | None = None,
    states: int | None = None,
    inputs: int | None = None,
    continuous_time: bool | None = None,
    reward: Literal["level", "fall"] | None = None,
    step_threshold: float | None = None,
    plant_threshold: float | None = None,
    all_plants: bool | None = None,
    config: File | None = None,
    seed: int | None = None,
    out: File | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> Check:
    """Train on tasks with known answers, and say whether the training code is correct."""
