"""Deals trials into groups, each of which one worker plays side by side."""

import hashlib
import json
from collections.abc import Sequence
from typing import TypedDict

from falter._episodes.setup import Trial

# A group has up to this many trials for each row. Its last few episodes run with rows to spare, so
# a small one is slow. A large one is slow to play again if its worker dies.
_TRIALS_PER_ROW = 16


class Group(TypedDict):
    trials: list[Trial]
    seconds: float | None  # what each episode may take


def row_for(trial: Trial, rows: int) -> int:
    """The trial's row in every batch. It follows from the trial alone, so a replay has it too."""
    text = json.dumps([trial["scenario"], trial["seed"]], sort_keys=True)
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little") % rows


def deal(trials: Sequence[Trial], rows: int, workers: int) -> list[list[int]]:
    """The trials' positions, by group. Each row's trials are spread evenly over the groups."""
    turns = -(-len(trials) // (workers * rows * _TRIALS_PER_ROW))
    count = min(turns * workers, len(trials))
    by_row = sorted(range(len(trials)), key=lambda index: row_for(trials[index], rows))
    return [sorted(by_row[first::count]) for first in range(count)]
