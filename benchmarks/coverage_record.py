"""Trains a stage of the coverage study once, and reads what `record_stage` wrote of it."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from common import ROOT
from numpy.typing import NDArray

RECORDER = ROOT / "target" / "release" / "examples" / "record_stage"
RECORDS = ROOT / "target" / "coverage-records"
TALLY = np.dtype([(name, "<u8") for name in ("ever", "last", "active", "so_far")])


@dataclass
class Stage:
    #: The neurons in each counted layer.
    widths: NDArray[np.int64]
    #: What "active" may mean. The first is the study's.
    meanings: list[str]
    #: In the order played. `tallies` has one `TALLY` for each layer and meaning.
    episodes: NDArray[np.void]
    #: The steps of the training episodes.
    steps: NDArray[np.void]

    @property
    def training(self) -> NDArray[np.void]:
        return self.episodes[self.episodes["is_test"] == 0]

    @property
    def testing(self) -> NDArray[np.void]:
        return self.episodes[self.episodes["is_test"] == 1]


def read(folder: Path) -> Stage:
    about = json.loads((folder / "about.json").read_text())
    widths, meanings = np.array(about["widths"]), about["meanings"]
    head = [(name, "<i8") for name in ("number", "is_test", "succeeded", "steps")]
    episode = [("return", "<f8"), *head, ("tallies", TALLY, (len(widths), len(meanings)))]
    step = [("return_so_far", "<f4"), ("active", "u1", (5,))]
    stage = Stage(
        widths,
        meanings,
        np.fromfile(folder / "episodes", episode),
        np.fromfile(folder / "steps", step),
    )
    # The recorder counts for itself, so falter's own meter is an independent check of it.
    training = stage.training
    counted = training["tallies"]["active"][:, :, 0].sum(axis=1) / training["steps"] / widths.sum()
    np.testing.assert_allclose(counted, about["nc"], atol=1e-5)
    return stage


def stages(env: str, model: str, seeds: range = range(5), **training: object) -> list[Stage]:
    """A stage for each seed. Only those with no record yet are trained."""
    name = "-".join([env, model, *(f"{key}={value}" for key, value in training.items())])
    folders = {seed: RECORDS / name / str(seed) for seed in seeds}
    for seed, folder in folders.items():
        if not (folder / "about.json").exists():
            command = [RECORDER, env, model, seed, json.dumps(training), folder]
            subprocess.run(list(map(str, command)), check=True)
    return [read(folder) for folder in folders.values()]
