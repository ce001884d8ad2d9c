"""Stable-Baselines3 models that are handed over in memory."""

import io
import zipfile
from pathlib import Path
from typing import Any

from falter import _native

_LIBRARIES = ("stable_baselines3.", "sb3_contrib.")


class SavedModel:
    """A model without its environments and buffers, which could not be sent to a worker."""

    def __init__(self, model: Any, saved: bytes, normaliser: Any) -> None:
        self.__name__ = type(model).__name__
        self._algorithm = type(model)
        self._saved = saved
        self.normaliser = normaliser

    def load(self) -> Any:
        return self._algorithm.load(io.BytesIO(self._saved), device="cpu")


def replace_model(settings: dict[str, Any], scratch: Path, name: str, statistics: str) -> None:
    """Replaces a model by its zip where falter can run that natively, or else by a copy.

    `name` is its setting, and `statistics` that of its observation statistics.
    """
    model: Any = settings.get(name)
    is_stock = type(model).__module__.startswith(_LIBRARIES)
    if not (is_stock and hasattr(model, "get_vec_normalize_env")) or "predict" in vars(model):
        return
    scratch.mkdir(exist_ok=True)
    path = scratch / f"{type(model).__name__}.zip"
    _save_repeatably(model, path)
    normaliser = None if settings.get("no_normalize") else model.get_vec_normalize_env()
    if not _native.runs_natively(path, bool(settings.get("stochastic"))):
        settings[name] = SavedModel(model, path.read_bytes(), normaliser)
        return
    settings[name] = path
    if normaliser is not None and statistics not in settings:
        settings[statistics] = scratch / "statistics.pkl"
        normaliser.save(settings[statistics])


def _save_repeatably(model: Any, path: Path) -> None:
    """Leaves the time out of the zip, so that one model has one hash."""
    saved = io.BytesIO()
    model.save(saved)
    with zipfile.ZipFile(saved) as dated, zipfile.ZipFile(path, "w") as plain:
        for name in dated.namelist():
            plain.writestr(zipfile.ZipInfo(name), dated.read(name))
