"""Sets screens side by side, and encodes them as an MP4 or a GIF."""

import itertools
import math
import statistics
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from PIL import Image

from falter._video.drawings import reel_of
from falter._video.reel import Cut, Reel, steps_of
from falter._video.screen import Screen
from falter.errors import InputError

_GAP = 4  # pixels between two screens
# The least and the greatest width of a screen, in pixels.
_WIDTHS = (400, 640)
_SMALL_WIDTHS = (352, 352)
_FRAME_RATES = (4, 50)
# An episode that would take longer than this is shown faster.
_LONGEST_SECONDS = 60
# The last picture stays for this long, so that the ending can be read.
_HOLD_SECONDS = 0.8
# x264's constant rate factor, where higher is smaller and coarser.
_QUALITY = 20
_SMALL_QUALITY = 29


def encode(clip: dict[str, Any], filmed: Mapping[int, Reel]) -> tuple[bytes, int, float]:
    """The content of the file that `clip` describes, with its number of frames and its seconds.

    `src/commands/watch/clip.rs` lists the keys. A screen has `drawings`, or names a filmed `reel`.
    """
    reels = [
        reel_of(screen["drawings"], clip["cut"])
        if screen["drawings"]
        else filmed.get(screen["reel"])
        for screen in clip["screens"]
    ]
    usable = [reel for reel in reels if reel is not None and reel.pictures]
    if len(usable) < len(reels):
        raise InputError("the episode broke before its first picture")
    widths = _SMALL_WIDTHS if clip["is_small"] else _WIDTHS
    screens = [
        Screen(reel, screen["captions"], widths)
        for reel, screen in zip(usable, clip["screens"], strict=True)
    ]
    steps, rate = _timeline(usable, clip["cut"])
    frames = _side_by_side(screens, steps + steps[-1:] * math.ceil(_HOLD_SECONDS * rate))
    with tempfile.TemporaryDirectory(prefix="falter-") as folder:
        path = Path(folder, f"clip.{clip['format']}")
        if clip["format"] == "gif":
            _write_gif(path, frames, rate)
        else:
            _write_mp4(path, frames, rate, _SMALL_QUALITY if clip["is_small"] else _QUALITY)
        return path.read_bytes(), len(steps), len(steps) / rate


def _timeline(reels: list[Reel], cut: Cut) -> tuple[list[int], float]:
    """The steps to show, and how many of them in a second."""
    seconds_per_step = reels[0].seconds_per_step
    wanted = steps_of(cut, seconds_per_step)
    taken = sorted({step for reel in reels for step in reel.pictures if step <= cut["until"]})
    taken = [step for step in taken if step >= wanted.start] or taken[-1:]
    gaps = [later - earlier for earlier, later in itertools.pairwise(taken)]
    gap = statistics.median_high(gaps or [1])
    skip = max(1, round(wanted.step / gap))
    steps = sorted({*taken[::skip], taken[-1]})
    slowest, fastest = _FRAME_RATES
    real_rate = 1 / (gap * skip * seconds_per_step)
    return steps, min(max(slowest, real_rate, len(steps) / _LONGEST_SECONDS), fastest)


def _side_by_side(screens: list[Screen], steps: list[int]) -> Iterator[Image.Image]:
    width = sum(screen.size[0] + _GAP for screen in screens) - _GAP
    height = max(screen.size[1] for screen in screens)
    for step in steps:
        # H.264 keeps colour for squares of four pixels, so both sides must be even.
        frame = Image.new("RGB", (width + width % 2, height + height % 2))
        left = 0
        for screen in screens:
            frame.paste(screen.at(step), (left, 0))
            left += screen.size[0] + _GAP
        yield frame


def _write_gif(path: Path, frames: Iterator[Image.Image], rate: float) -> None:
    paletted = (frame.quantize(method=Image.Quantize.FASTOCTREE) for frame in frames)
    # A GIF counts time in hundredths of a second.
    milliseconds = 10 * round(100 / rate)
    next(paletted).save(path, save_all=True, append_images=paletted, duration=milliseconds, loop=0)


def _write_mp4(path: Path, frames: Iterator[Image.Image], rate: float, quality: int) -> None:
    import imageio_ffmpeg

    first = next(frames)
    options = ["-crf", str(quality), "-preset", "veryfast", "-movflags", "+faststart"]
    writer = imageio_ffmpeg.write_frames(
        str(path), first.size, fps=rate, quality=None, macro_block_size=2, output_params=options
    )
    try:
        writer.send(None)
        for frame in itertools.chain([first], frames):
            writer.send(frame.tobytes())
    except (OSError, RuntimeError) as cause:
        raise InputError(f"ffmpeg could not write an MP4; a .gif needs none. {cause}") from None
    finally:
        writer.close()
