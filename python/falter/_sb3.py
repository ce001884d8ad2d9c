"""Stable-Baselines3 models that are handed over in memory."""

import io
from pathlib import Path
from typing import Any

from falter import _native

_LIBRARIES = ("stable_baselines3.", "sb3_contrib.")


class SavedModel:
    """A model without its environments and buffers, which could not be sent to a worker."""

    def __init__(self, model: Any, saved: bytes, normaliser: Any) -> None:
        self.__name__ = type(model).__name__
        self._algorithm, self._saved, self.normaliser = type(model), saved, normaliser

    def load(self) -> Any:
        return self._algorithm.load(io.BytesIO(self._saved), device="cpu")


def replace_model(settings: dict[str, Any], scratch: Path) -> None:
    """Replaces a model by its zip where falter can run that natively, or else by a copy."""
    model: Any = settings.get("agent")
    is_stock = type(model).__module__.startswith(_LIBRARIES)
    if not (is_stock and hasattr(model, "get_vec_normalize_env")) or "predict" in vars(model):
        return
    path = scratch / f"{type(model).__name__}.zip"
    model.save(path)
    normaliser = None if settings.get("no_normalize") else model.get_vec_normalize_env()
    if not _native.runs_natively(path, bool(settings.get("stochastic"))):
        settings["agent"] = SavedModel(model, path.read_bytes(), normaliser)
        return
    settings["agent"] = path
    if normaliser is not None and "vecnormalize" not in settings:
        settings["vecnormalize"] = scratch / "statistics.pkl"
        normaliser.save(settings["vecnormalize"])
