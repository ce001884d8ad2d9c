"""Stable-Baselines3 models that are handed over in memory."""

import copy
import io
import sys
import zipfile
from pathlib import Path
from typing import Any

import cloudpickle

from falter._agents.vector_wrappers import Normalise, Preprocessing
from falter.errors import InputError

_LIBRARIES = ("stable_baselines3.", "sb3_contrib.")


class DetachedModel:
    """A model that runs in Python, with what its vector wrappers do to observations.

    It leaves out the model's environments and buffers, which could not be sent to a worker.
    """

    def __init__(self, model: Any, steps: list[Preprocessing]) -> None:
        self.__name__ = type(model).__name__
        self.steps = steps
        self.is_stock = _is_from_library(type(model)) and "predict" not in vars(model)
        torch = sys.modules["torch"]
        bare = copy.copy(model)
        for name in {*model._excluded_save_params(), "_logger"} - {"_vec_normalize_env"}:
            if name in vars(bare) and not isinstance(vars(bare)[name], torch.nn.Module):
                vars(bare)[name] = None
        bare.device = torch.device("cpu")
        saved = io.BytesIO()
        try:
            torch.save(bare, saved, pickle_module=cloudpickle)
        except Exception as cause:
            raise InputError(
                f"the {self.__name__} cannot be copied ({cause}). "
                "Name what it does not need to act in its _excluded_save_params()"
            ) from None
        self._saved = saved.getvalue()

    def load(self) -> Any:
        import torch

        # These bytes come from the user's own object, and never from a file.
        return torch.load(io.BytesIO(self._saved), map_location="cpu", weights_only=False)


def is_model(agent: Any) -> bool:
    algorithms = sys.modules.get("stable_baselines3.common.base_class")
    return algorithms is not None and isinstance(agent, algorithms.BaseAlgorithm)


def save_files(
    model: Any, steps: list[Preprocessing], folder: Path
) -> tuple[Path, Path | None] | None:
    """Writes the model's zip and its statistics, unless files could not say how it acts."""
    has_own_predict = "predict" in vars(model) or not _is_from_library(type(model).predict)
    normalisers = [step.wrapper for step in steps if isinstance(step, Normalise)]
    is_only_normalised = len(steps) == len(normalisers) <= 1
    if has_own_predict or not is_only_normalised:
        return None
    if not all(_is_from_library(type(normaliser)) for normaliser in normalisers):
        return None
    folder.mkdir(exist_ok=True)
    path = folder / f"{type(model).__name__}.zip"
    _save_repeatably(model, path)
    if not normalisers:
        return path, None
    statistics = folder / "statistics.pkl"
    normalisers[0].save(statistics)
    return path, statistics


def _is_from_library(definition: Any) -> bool:
    return bool(definition.__module__.startswith(_LIBRARIES))


def _save_repeatably(model: Any, path: Path) -> None:
    """Leaves the time out of the zip, so that one model has one hash."""
    saved = io.BytesIO()
    model.save(saved)
    with zipfile.ZipFile(saved) as dated, zipfile.ZipFile(path, "w") as plain:
        for name in dated.namelist():
            plain.writestr(zipfile.ZipInfo(name), dated.read(name))
