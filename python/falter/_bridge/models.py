"""Decides how a Stable-Baselines3 model that is handed over in memory will run."""

from pathlib import Path
from typing import Any

from falter import _native
from falter._agents import sb3
from falter._agents.vector_wrappers import preprocessing_of
from falter._episodes.originals import converts_faithfully
from falter.errors import InputError


def replace_model(settings: dict[str, Any], name: str, statistics_name: str, folder: Path) -> None:
    """Replaces the model by files in `folder` if those run natively, and else by a copy.

    `name` is the model's setting, and `statistics_name` that of its observation statistics.
    """
    model = settings[name]
    if not sb3.is_model(model):
        return
    steps = preprocessing_of(model, bool(settings.get("wrapped")), not settings.get("no_normalize"))
    files = sb3.save_files(model, steps, folder)
    if (
        files is None
        or not _native.runs_natively(files[0], bool(settings.get("stochastic")))
        or not converts_faithfully(model, steps, *files)
    ):
        settings[name] = sb3.DetachedModel(model, steps)
        return
    settings[name], statistics = files
    if "against" not in settings and _needs_wrapped(model):
        # The setting has done its work here, and Rust would warn that the files have no use for it.
        settings.pop("wrapped", None)
    if statistics is not None:
        settings.setdefault(statistics_name, statistics)


def _needs_wrapped(model: Any) -> bool:
    """Whether the model has a vector wrapper that `wrapped=True` leaves out."""
    try:
        return bool(preprocessing_of(model, is_wrapped=False, normalises=False))
    except InputError:
        return True
