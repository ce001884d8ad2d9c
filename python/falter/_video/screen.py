"""One episode's part of a clip: its pictures, under a title and over what is happening."""

import bisect
import io
from typing import TypedDict

from PIL import Image, ImageDraw, ImageFont

from falter._video.reel import Reel

_BACKGROUND = (29, 33, 37)
_TEXT = (232, 234, 237)
_QUIET = (162, 170, 180)
_ACTING = (255, 190, 80)
_FAILED = (255, 116, 104)
_PASSED = (76, 199, 134)
_LINE = 20  # the height of a line of text, in pixels
_PADDING = 6
_PROGRESS = 3  # the height of the bar that shows how far the episode has come
# Something that acts once, such as a push, is named for this long.
_MOMENT_SECONDS = 0.6


class Event(TypedDict):
    text: str
    first: int  # step
    last: int


class Captions(TypedDict):
    title: str
    steps: int
    ending: str
    failed: bool
    acting: list[Event]  # the disturbances, and the fields that are off nominal
    broken: list[Event]  # the rules, from when each broke


class Screen:
    """Once its episode has ended, it stays on the last picture."""

    def __init__(self, reel: Reel, captions: Captions, widths: tuple[int, int]) -> None:
        self._reel = reel
        self._captions = captions
        self._steps = sorted(reel.pictures)
        self._font = ImageFont.load_default(13)
        width, height = self._picture(self._steps[0]).size
        least, most = widths
        scale = min(max(least, width), most) / width
        # A tall picture is kept to a square's height, with room at its sides for the captions.
        scale = min(scale, most / height)
        self._picture_size = max(1, round(scale * width)), max(1, round(scale * height))
        self.size = max(least, self._picture_size[0]), self._picture_size[1] + 3 * _LINE + _PROGRESS

    def _picture(self, step: int) -> Image.Image:
        return Image.open(io.BytesIO(self._reel.pictures[step]))

    def at(self, wanted: int) -> Image.Image:
        step = self._steps[max(0, bisect.bisect_right(self._steps, wanted) - 1)]
        picture = self._picture(step)
        # A grid world's few pixels stay sharp.
        is_coarse = 2 * picture.width <= self._picture_size[0]
        resampling = Image.Resampling.NEAREST if is_coarse else Image.Resampling.BICUBIC
        screen = Image.new("RGB", self.size, _BACKGROUND)
        left = (self.size[0] - self._picture_size[0]) // 2
        screen.paste(picture.resize(self._picture_size, resampling), (left, _LINE))
        self._write_captions(ImageDraw.Draw(screen), step)
        return screen

    def _write_captions(self, pen: ImageDraw.ImageDraw, step: int) -> None:
        captions = self._captions
        width = self.size[0]
        clock = f"step {step}"
        if self._reel.is_timed:
            clock = f"{step * self._reel.seconds_per_step:.1f} s, {clock}"
        clock_width = self._font.getlength(clock)
        pen.text((width - _PADDING - clock_width, 2), clock, _QUIET, self._font)
        self._write(pen, captions["title"], 0, _TEXT, width - clock_width - _PADDING)

        below = _LINE + self._picture_size[1]
        done = min(1, step / max(1, captions["steps"]))
        pen.rectangle((0, below, round(done * width), below + _PROGRESS - 1), _QUIET)
        below += _PROGRESS
        self._write(pen, ", ".join(self._current(captions["acting"], step)), below, _ACTING, width)
        state = self._current(captions["broken"], step)
        has_ended = step >= captions["steps"]
        colour = _FAILED if state or captions["failed"] else _PASSED
        text = captions["ending"] if has_ended else ", ".join(state)
        self._write(pen, text, below + _LINE, colour, width)

    def _current(self, events: list[Event], step: int) -> list[str]:
        """The briefest first, since those are the news."""
        lingers = max(1, round(_MOMENT_SECONDS / self._reel.seconds_per_step))
        return [
            event["text"]
            for event in sorted(events, key=lambda event: event["last"] - event["first"])
            if event["first"] <= step <= max(event["last"], event["first"] + lingers)
        ]

    def _write(
        self, pen: ImageDraw.ImageDraw, text: str, top: int, colour: tuple[int, ...], room: float
    ) -> None:
        shown = text = " ".join(text.split())[:200]
        while text and self._font.getlength(shown) > room - 2 * _PADDING:
            text = text[:-2]
            shown = text + "..."
        pen.text((_PADDING, top + 2), shown, colour, self._font)
