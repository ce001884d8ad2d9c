"""The pictures of one episode, and which of its steps get one."""

import io
import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    from PIL.Image import Image

# A step is shown for this long where the environment says nothing of time.
USUAL_SECONDS_PER_STEP = 1 / 30


class Cut(TypedDict):
    """The part of an episode that a clip shows."""

    until: int  # its last step
    seconds: float | None  # its length, or `None` to show all from the start
    frames_per_second: float  # about
    most_frames: int


def steps_of(cut: Cut, seconds_per_step: float) -> range:
    """The steps to take a picture after, where 0 is the start. The last gets one in any case."""
    first = 0
    if cut["seconds"] is not None:
        first = max(0, cut["until"] - math.ceil(cut["seconds"] / seconds_per_step))
    for_the_rate = round(1 / (seconds_per_step * cut["frames_per_second"]))
    for_the_length = math.ceil((cut["until"] - first) / cut["most_frames"])
    return range(first, cut["until"] + 1, max(1, for_the_rate, for_the_length))


@dataclass
class Reel:
    seconds_per_step: float
    # Whether that is the simulation's own time, and not just a pace to show it at.
    is_timed: bool
    # JPEG files by step, since a minute of raw frames would take a gigabyte.
    pictures: dict[int, bytes] = field(default_factory=dict)

    def add(self, step: int, picture: "Image") -> None:
        packed = io.BytesIO()
        picture.save(packed, "JPEG", quality=95, subsampling=0)
        self.pictures[step] = packed.getvalue()
