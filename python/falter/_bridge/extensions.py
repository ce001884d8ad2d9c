"""Calls users' strategies and classifiers for the Rust side."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from falter import _native
from falter._support.conversion import to_plain
from falter._support.seeding import seed_globals
from falter._support.tracebacks import as_broken_error
from falter.errors import InputError
from falter.strategies import Search

# A matrix's float32 bytes, and its number of columns.
Packed = tuple[bytes, int]
# Under a time limit there is no budget to bound a batch.
_MAX_BATCH = 10_000


class StrategyMaker:
    def __init__(self, factory: Callable[[Search], Any]) -> None:
        self._factory = factory

    def make(self, context: _native.SearchContext, seed: int, history: list[Any]) -> "Strategy":
        seed_globals(seed)
        with as_broken_error("the strategy broke"):
            return Strategy(self._factory(Search(context, seed, history)))


class Strategy:
    def __init__(self, strategy: Any) -> None:
        self._strategy = strategy

    def tell_and_ask(self, episodes: list[Any], limit: int) -> list[Any]:
        """Tells it the last batch, and asks for the next."""
        limit = min(limit, _MAX_BATCH)
        with as_broken_error("the strategy broke"):
            if episodes:
                self._strategy.tell(episodes)
            asked = self._strategy.ask(limit)
            scenarios = [asked] if isinstance(asked, Mapping) else list(islice(asked, limit))
            if not scenarios:
                raise ValueError("ask must give at least one scenario")
        return [
            to_plain(scenario, "a scenario that the strategy asked for") for scenario in scenarios
        ]


class Classifier:
    """`given` is an unfitted scikit-learn classifier, or a function that makes one."""

    def __init__(self, given: Any) -> None:
        with as_broken_error("the classifier broke"):
            is_made = hasattr(given, "fit") and not isinstance(given, type)
            self._unfitted = given if is_made else given()
        scores = ("predict_proba", "decision_function", "predict")
        self._method = next((name for name in scores if hasattr(self._unfitted, name)), "")
        if not (self._method and hasattr(self._unfitted, "fit")):
            raise InputError(f"{self._unfitted!r} is no classifier: it needs fit and predict_proba")

    def fit(
        self, packed: Packed, targets: Sequence[float], weights: Sequence[float], seed: int
    ) -> Callable[[Packed], list[float]]:
        seed_globals(seed)
        # A target between 0 and 1 is part failure and part pass.
        shares = np.concatenate(
            [np.multiply(weights, targets), np.multiply(weights, np.subtract(1, targets))]
        )
        rows = np.flatnonzero(shares > 1e-3)
        with as_broken_error("the classifier broke"):
            model = copy.deepcopy(self._unfitted)
            options = {}
            if np.ptp(shares[rows]) > 0:
                if "sample_weight" in inspect.signature(model.fit).parameters:
                    options["sample_weight"] = shares[rows]
                else:
                    rows = np.random.choice(len(shares), len(targets), p=shares / shares.sum())
                    # A rare class must not vanish from the draw.
                    rows[:2] = np.argmax(shares.reshape(2, -1), axis=1) + np.array(
                        [0, len(targets)]
                    )
            model.fit(
                _unpacked(packed)[rows % len(targets)], (rows < len(targets)).astype(int), **options
            )

        def predict(inputs: Packed) -> list[float]:
            matrix = _unpacked(inputs)
            if not len(matrix):
                return []
            with as_broken_error("the classifier broke"):
                scores = np.asarray(getattr(model, self._method)(matrix), float)
                scores = scores.reshape(len(matrix), -1)[:, -1]
                if self._method == "decision_function":
                    scores = 0.5 + np.tanh(scores / 2) / 2
                if not ((scores >= 0) & (scores <= 1)).all():
                    raise ValueError("a predicted probability is NaN, or not from 0 to 1")
            return list(scores.tolist())

        return predict


def _unpacked(packed: Packed) -> Any:
    return np.frombuffer(packed[0], np.float32).reshape(-1, packed[1]).astype(float)
