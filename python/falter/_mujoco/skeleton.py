"""A few points and the lines between them, from which the report draws a robot."""

import math
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from falter._mujoco.anatomy import Base, body_size
from falter._mujoco.offers import at_rest

Vector = NDArray[np.float64]

# Each point is stored up to 128 times for an episode.
_MOST_POINTS = 36
# A point must be this share of the robot's size from what is already drawn.
_FINEST_DETAIL = 0.07


def skeleton(model: mujoco.MjModel, base: Base) -> list[dict[str, Any]]:
    """Each point has a `body`, an `offset` in its frame, and the `parent` that it is joined to.

    The bodies' origins come first. Feet, hands and a head have no origin at their ends, so the
    ends of geoms are then added, starting with the one that is farthest from the figure so far.
    """
    data = at_rest(model)
    detail = _FINEST_DETAIL * body_size(model, data, base)
    bodies = np.flatnonzero(model.body_treeid == model.body_treeid[base.body]).tolist()
    figure = _Figure(data)
    anchors: dict[int, list[int]] = {}
    for body in bodies:
        parent = anchors.get(model.body_parentid[body], [None])[0]
        is_apart = (
            parent is None or np.linalg.norm(data.xpos[body] - figure.places[parent]) > detail
        )
        if is_apart and len(figure.points) < _MOST_POINTS:
            parent = figure.add(body, data.xpos[body], parent or 0)
        anchors[body] = [parent or 0]

    ends = [(body, end) for body in bodies for end in _ends(model, data, body)]
    places = np.array([end for _, end in ends])
    while len(figure.points) < _MOST_POINTS:
        distances = figure.distances(places)
        if distances.max() < detail:
            break
        body, end = ends[distances.argmax()]
        gaps = [np.linalg.norm(figure.places[anchor] - end) for anchor in anchors[body]]
        anchors[body].append(figure.add(body, end, anchors[body][np.argmin(gaps)]))
    for origin, *added in anchors.values():
        figure.join_by_shortest_lines(origin, added)
    return figure.points


def _ends(model: mujoco.MjModel, data: mujoco.MjData, body: int) -> list[Vector]:
    """A body's centre of mass, and both ends of the longest side of each of its geoms."""
    ends = [data.xipos[body]]
    for geom in np.flatnonzero(model.geom_bodyid == body):
        rotation = data.geom_xmat[geom].reshape(3, 3)
        centre = data.geom_xpos[geom] + rotation @ model.geom_aabb[geom, :3]
        halves = model.geom_aabb[geom, 3:]
        reach = rotation[:, halves.argmax()] * (halves.max() - halves.min())
        ends += [centre + reach, centre - reach]
    return ends


class _Figure:
    def __init__(self, data: mujoco.MjData) -> None:
        self._data = data
        self.points: list[dict[str, Any]] = []
        self.places: list[Vector] = []

    def add(self, body: int, place: Vector, parent: int) -> int:
        offset = (place - self._data.xpos[body]) @ self._data.xmat[body].reshape(3, 3)
        self.points.append({"body": int(body), "offset": offset.tolist(), "parent": parent})
        self.places.append(place)
        return len(self.points) - 1

    def join_by_shortest_lines(self, origin: int, loose: list[int]) -> None:
        """A hand that was added before its elbow then hangs from that, and not from the trunk."""
        joined = [origin]
        while loose:
            _, point, parent = min(
                (math.dist(self.places[point], self.places[parent]), point, parent)
                for point in loose
                for parent in joined
            )
            self.points[point]["parent"] = parent
            joined.append(point)
            loose.remove(point)

    def distances(self, places: Vector) -> Vector:
        """How far each place is from the nearest line."""
        nearest = np.full(len(places), np.inf)
        for point, start in zip(self.points, self.places, strict=True):
            line = self.places[point["parent"]] - start
            along = np.clip((places - start) @ line / max(line @ line, 1e-12), 0, 1)
            gaps = np.linalg.norm(places - start - along[:, None] * line, axis=1)
            nearest = np.minimum(nearest, gaps)
        return nearest
