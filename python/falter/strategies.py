"""What a strategy in Python is given."""

from typing import Any

from falter import _native
from falter._support.conversion import to_plain

Scenario = dict[str, Any]


class Search:
    """A strategy's factory gets one of these for each run. Its `seed` fixes what it draws.

    The factory returns an object with `ask(limit)`, which gives from 1 to `limit` scenarios, and
    `tell(episodes)`, which gets what came of them before the next `ask`.
    """

    def __init__(
        self, context: _native.SearchContext, seed: int, history: list[dict[str, Any]]
    ) -> None:
        self.seed = seed
        self._context = context
        self._history = history

    @property
    def history(self) -> list[dict[str, Any]]:
        """Earlier episodes, each with `scenario`, `failed` and `progress`."""
        return self._history

    def sample(self) -> Scenario:
        """A valid scenario from the space's distribution."""
        return self._context.sample()

    def mutate(self, scenario: Scenario, reach: float = 0.1) -> Scenario:
        """A valid neighbour. `reach` is a typical step, as a share of a field's range."""
        if not 0 < reach <= 1:
            raise ValueError(f"reach is {reach}, and must be above 0 and at most 1")
        return self._context.mutate(to_plain(scenario, "a scenario"), reach)

    def encode(self, scenario: Scenario) -> list[float]:
        """The numbers that falter's own surrogates read."""
        return self._context.encode(to_plain(scenario, "a scenario"))
