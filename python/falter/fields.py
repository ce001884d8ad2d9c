"""The fields of a scenario space. Each is one line of `[space]` in `falter.toml`."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypedDict

from falter._support.keywords import implemented_by

Via = Literal["options", "constructor", "attribute", "state", "function"]
Distribution = Literal["uniform", "log-uniform", "normal", "triangular"]


class NumberOptions(TypedDict, total=False):
    """What every numeric field may state. A vector takes one value, or one for each part."""

    nominal: float | Sequence[float]
    distribution: Distribution
    mean: float | Sequence[float]
    sd: float | Sequence[float]
    decimals: int
    via: Via


class Field:
    """One thing that varies between episodes. `via` says how it reaches the environment."""

    def __init__(self, **declaration: Any) -> None:
        self.declaration = {key: value for key, value in declaration.items() if value is not None}

    def limited(
        self,
        *,
        on: Sequence[int | str] | None = None,
        start: "int | Field | None" = None,
        stop: "int | Field | None" = None,
        duration: "int | Field | None" = None,
    ) -> "Field":
        """For a disturbance, the same field limited to some entries, or to a window of time.

        Args:
            on: Positions in the observation or the action, or keys of a dict.
            start: How many steps pass before it acts. An `Integer` lets that vary.
            stop: How many steps have passed when it stops.
            duration: For how many steps it acts, in place of `stop`.
        """
        limits = Field(on=on, start=start, stop=stop, duration=duration)
        return Field(**{**self.declaration, **limits.declaration})

    def __repr__(self) -> str:
        stated = (f"{key}={value!r}" for key, value in self.declaration.items() if key != "type")
        return f"{type(self).__name__}({', '.join(stated)})"


def _declaring(**fixed: str) -> Callable[[dict[str, Any]], None]:
    """The body of a constructor whose arguments, with `fixed`, are the field's declaration."""
    return lambda arguments: Field.__init__(arguments.pop("self"), **fixed, **arguments)


class Real(Field):
    """A number from `low` to `high`."""

    @implemented_by(_declaring())
    def __init__(
        self,
        low: float,
        high: float,
        *,
        nominal: float | Sequence[float] | None = None,
        distribution: Distribution | None = None,
        mean: float | Sequence[float] | None = None,
        sd: float | Sequence[float] | None = None,
        decimals: int | None = None,
        nominal_share: float | None = None,
        curve: int | Sequence[int] | None = None,
        via: Via | None = None,
    ) -> None:
        """Declares the field."""


class Integer(Field):
    """A whole number from `low` to `high`, both included."""

    @implemented_by(_declaring(type="integer"))
    def __init__(
        self,
        low: int,
        high: int,
        *,
        nominal: float | Sequence[float] | None = None,
        distribution: Distribution | None = None,
        mean: float | Sequence[float] | None = None,
        sd: float | Sequence[float] | None = None,
        decimals: int | None = None,
        nominal_share: float | None = None,
        curve: int | Sequence[int] | None = None,
        via: Via | None = None,
    ) -> None:
        """Declares the field."""


class Angle(Field):
    """A number whose two ends are the same point."""

    @implemented_by(_declaring(type="angle"))
    def __init__(
        self,
        low: float = -math.pi,
        high: float = math.pi,
        *,
        nominal: float | Sequence[float] | None = None,
        distribution: Distribution | None = None,
        mean: float | Sequence[float] | None = None,
        sd: float | Sequence[float] | None = None,
        decimals: int | None = None,
        nominal_share: float | None = None,
        curve: int | Sequence[int] | None = None,
        via: Via | None = None,
    ) -> None:
        """Declares the field."""


class Vector(Field):
    """A list of numbers, each with its own bounds."""

    @implemented_by(_declaring())
    def __init__(
        self,
        low: Sequence[float],
        high: Sequence[float],
        *,
        nominal: float | Sequence[float] | None = None,
        distribution: Distribution | None = None,
        mean: float | Sequence[float] | None = None,
        sd: float | Sequence[float] | None = None,
        decimals: int | None = None,
        nominal_share: float | None = None,
        curve: int | Sequence[int] | None = None,
        via: Via | None = None,
    ) -> None:
        """Declares the field."""


class Choice(Field):
    """One of several plain values: text, numbers, booleans, or lists and dicts of them."""

    def __init__(
        self,
        choices: Iterable[Any],
        *,
        weights: Sequence[float] | None = None,
        nominal: Any = None,
        via: Via | None = None,
    ) -> None:
        super().__init__(choices=list(choices), weights=weights, nominal=nominal, via=via)


class Subset(Field):
    """From `low` to `high` of the members, as a list. A count stands for `range(count)`."""

    def __init__(
        self,
        members: int | Iterable[Any],
        *,
        low: int | None = None,
        high: int | None = None,
        nominal: Sequence[Any] | None = None,
        via: Via | None = None,
    ) -> None:
        listed = list(members) if isinstance(members, Iterable) else members
        super().__init__(subset_of=listed, low=low, high=high, nominal=nominal, via=via)


class Seed(Field):
    """The seed given to `reset`, so that the search can keep it while other fields change."""

    def __init__(self) -> None:
        super().__init__(type="seed")
