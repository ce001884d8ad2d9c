"""What a search is measured on: fields, and a margin that is under 0 in a failure."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Field:
    """A real, or one of `count` integers or options. Searches see it as a position from 0 to 1."""

    name: str
    low: float = 0.0
    high: float = 1.0
    count: int = 0
    is_choice: bool = False

    def value(self, position: float) -> Any:
        if not self.count:
            return self.low + position * (self.high - self.low)
        place = min(int(position * self.count), self.count - 1)
        return f"option {place}" if self.is_choice else place

    def position(self, value: Any) -> float:
        if not self.count:
            return (value - self.low) / (self.high - self.low)
        place = int(value.split()[1]) if self.is_choice else value
        return (place + 0.5) / self.count


class Task:
    name: str
    fields: list[Field]

    def play(self, point: np.ndarray, seed: int) -> tuple[float, bool]:
        """The margin of the scenario at these positions, and whether it failed."""
        raise NotImplementedError

    def is_valid(self, point: np.ndarray) -> bool:
        return True

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        while not self.is_valid(point := rng.random(len(self.fields))):
            pass
        return point

    def point(self, scenario: dict[str, Any]) -> np.ndarray:
        return np.array([field.position(scenario[field.name]) for field in self.fields])
