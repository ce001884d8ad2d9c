"""One-step tasks whose causes are known. The margin is the least of the causes' own."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from task import Field, Task

FAMILIES = ["pockets", "wide", "corners", "decoy", "noise", "slanted", "mixed", "common", "none"]


@dataclass
class Planted:
    """A cause: the positions of the fields that it needs, and its own margin."""

    fields: list[int]
    margin: Callable[[np.ndarray], float]


def ball_radius(share: float, dimensions: int) -> float:
    unit_volume = math.pi ** (dimensions / 2) / math.gamma(dimensions / 2 + 1)
    return (share / unit_volume) ** (1 / dimensions)


class PlantedTask(Task):
    def __init__(self, family: str, layout: int) -> None:
        self.name = f"{family}-{layout}"
        self.family = family
        self.layout = layout
        self.rng = np.random.default_rng([layout, zlib.crc32(family.encode())])
        count = 40 if family == "wide" else int(self.rng.integers(6, 13))
        lows = self.rng.uniform(-5, 5, count).round(1)
        widths = (10 ** self.rng.uniform(-1, 2, count)).round(2)
        self.fields = [Field(f"x{i}", lows[i], lows[i] + widths[i]) for i in range(count)]
        self.reals = list(range(count))
        self.decoys: list[Planted] = []
        self.noise = 0.0
        self.causes: list[Planted] = getattr(self, f"plant_{family}")()

    def share(self) -> float:
        """Of random scenarios, from 0.01% to 1%."""
        return 10 ** self.rng.uniform(-4, -2)

    def some_reals(self, least: int, most: int) -> list[int]:
        count = self.rng.integers(least, most + 1)
        return sorted(map(int, self.rng.choice(self.reals, count, replace=False)))

    def several(self, plant: Callable[[], Planted], least: int, most: int) -> list[Planted]:
        """No two of them have the same fields, so that each can be told from the others."""
        wanted = self.rng.integers(least, most + 1)
        causes: dict[tuple[int, ...], Planted] = {}
        while len(causes) < wanted:
            cause = plant()
            causes[tuple(cause.fields)] = cause
        return list(causes.values())

    def ball(self, share: float | None = None) -> Planted:
        fields = self.some_reals(2, 4)
        radius = ball_radius(share or self.share(), len(fields))
        centre = self.rng.uniform(radius, 1 - radius, len(fields))
        return Planted(fields, lambda x: math.dist(x[fields], centre) - radius)

    def plant_pockets(self) -> list[Planted]:
        return self.several(self.ball, 2, 8)

    plant_wide = plant_pockets

    def plant_corners(self) -> list[Planted]:
        def corner() -> Planted:
            fields = self.some_reals(2, 4)
            side = self.share() ** (1 / len(fields))
            ends = self.rng.integers(0, 2, len(fields))
            scale = 10 ** self.rng.uniform(0, 1)
            return Planted(fields, lambda x: scale * (np.abs(x[fields] - ends).max() - side))

        return self.several(corner, 3, 6)

    def plant_decoy(self) -> list[Planted]:
        fields = self.some_reals(2, 3)
        centre = self.rng.uniform(0.2, 0.8, len(fields))
        self.decoys = [Planted(fields, lambda x: 0.02 + 0.3 * math.dist(x[fields], centre))]
        return self.several(self.ball, 2, 4)

    def plant_noise(self) -> list[Planted]:
        self.noise = 0.05
        return self.several(self.ball, 2, 5)

    def plant_slanted(self) -> list[Planted]:
        def slant() -> Planted:
            fields = self.some_reals(2, 4)
            weights = self.rng.uniform(0.5, 1.5, len(fields))
            ends = self.rng.integers(0, 2, len(fields))
            volume = self.share() * math.factorial(len(fields)) * weights.prod()
            depth = volume ** (1 / len(fields))
            return Planted(fields, lambda x: weights @ np.abs(x[fields] - ends) - depth)

        return self.several(slant, 1, 3)

    def plant_mixed(self) -> list[Planted]:
        for place in range(4):
            count = int(self.rng.integers(3, 7) if place < 2 else self.rng.integers(8, 21))
            self.fields[place] = Field(f"x{place}", count=count, is_choice=place < 2)
        self.reals = self.reals[4:]

        def mixture() -> Planted:
            choice = int(self.rng.integers(0, 2))
            integer = int(self.rng.integers(2, 4))
            [real] = self.some_reals(1, 1)
            options = self.fields[choice].count
            steps = self.fields[integer].count
            option = self.rng.integers(options)
            first = self.rng.integers(steps - 1)
            reach = min(0.2, 10 ** self.rng.uniform(-3.3, -2) * options * steps / 4)
            centre = self.rng.uniform(reach, 1 - reach)

            def margin(x: np.ndarray) -> float:
                step = min(int(x[integer] * steps), steps - 1)
                off_integer = (abs(step - first - 0.5) - 1) / steps
                is_other = min(int(x[choice] * options), options - 1) != option
                return max(off_integer, abs(x[real] - centre) - reach) + 0.3 * is_other

            return Planted([choice, integer, real], margin)

        return self.several(mixture, 2, 4)

    def plant_common(self) -> list[Planted]:
        field = self.reals.pop(int(self.rng.integers(len(self.reals))))
        return [Planted([field], lambda x: 0.7 - x[field]), *self.several(self.ball, 2, 2)]

    def plant_none(self) -> list[Planted]:
        ball = self.ball()
        self.decoys = [Planted(ball.fields, lambda x: ball.margin(x) + 0.3)]
        return []

    def play(self, point: np.ndarray, seed: int) -> tuple[float, bool]:
        margin = min(part.margin(point) for part in self.causes + self.decoys)
        is_odd = self.layout % 2 == 1
        if self.noise:
            source = seed if is_odd else zlib.crc32(point.round(9).tobytes())
            margin += self.noise * np.random.default_rng(source).normal()
        if self.family == "none" and is_odd and np.random.default_rng(seed).random() < 0.05:
            margin = -0.1
        return float(margin), bool(margin < 0)

    def causes_found(self, failures: list[np.ndarray]) -> int:
        """How many causes have a failure inside them, as they lie without noise."""
        return sum(any(cause.margin(point) < 0 for point in failures) for cause in self.causes)
