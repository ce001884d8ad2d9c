"""Turns a native environment's drawings into pictures, in the colours of the report."""

from typing import Any

from PIL import Image, ImageDraw

from falter._video.reel import USUAL_SECONDS_PER_STEP, Cut, Reel, steps_of

_LONGER_SIDE = 560  # pixels
_MARGIN = 0.04  # of the longer side
# Pillow draws no smooth edges, so it draws this many times larger and the picture is reduced.
_OVERSAMPLING = 2
# For each role: its colour, how opaque its fill is, and the width of its lines in pixels.
_LOOKS = {
    "scenery": ((190, 195, 201), 0.0, 1.5),
    "obstacle": ((138, 146, 156), 0.55, 1.5),
    "goal": ((27, 138, 76), 0.2, 2),
    "path": ((31, 99, 196), 0.55, 1.5),
    "start": ((150, 182, 226), 0.15, 2),
    "end": ((201, 52, 43), 0.55, 4),
}


def reel_of(drawn: dict[str, Any], cut: Cut) -> Reel:
    """`drawn` has the scene's `corners`, and `frames`: each a `step` with its `shapes`."""
    (left, bottom), (right, top) = drawn["corners"]
    longer = max(right - left, top - bottom)
    margin = _MARGIN * longer
    scale = _OVERSAMPLING * _LONGER_SIDE / (longer + 2 * margin)
    size = round(scale * (right - left + 2 * margin)), round(scale * (top - bottom + 2 * margin))
    seconds = drawn["seconds_per_step"]
    reel = Reel(seconds or USUAL_SECONDS_PER_STEP, is_timed=seconds is not None)
    first = steps_of(cut, reel.seconds_per_step).start
    frames = [frame for frame in drawn["frames"] if first <= frame["step"] <= cut["until"]]
    for frame in frames or drawn["frames"][-1:]:
        picture = Image.new("RGB", size, "white")
        pen = ImageDraw.Draw(picture, "RGBA")
        for shape in frame["shapes"]:
            points = [
                (scale * (x - left + margin), scale * (top - y + margin))
                for x, y in shape["points"]
            ]
            colour, opacity, width = _LOOKS[shape["role"]]
            if shape["closed"] and len(points) > 2:
                if opacity > 0:
                    pen.polygon(points, fill=(*colour, round(255 * opacity)))
                points.append(points[0])
                width = min(width, 2)
            if len(points) > 1:
                pen.line(points, fill=colour, width=round(_OVERSAMPLING * width), joint="curve")
        reel.add(frame["step"], picture.reduce(_OVERSAMPLING))
    return reel
