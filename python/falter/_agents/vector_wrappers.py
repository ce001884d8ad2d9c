"""What the vector wrappers of a Stable-Baselines3 model do to observations on their way to it."""

import copy
from typing import Any

import numpy as np

from falter.errors import InputError

# The wrappers that change neither observations nor actions.
_PASSIVE = ("VecMonitor", "VecCheckNan", "VecVideoRecorder")


class Preprocessing:
    """One wrapper's work on a batch of one observation."""

    def __init__(self, wrapper: Any) -> None:
        self.input_space = wrapper.venv.observation_space

    def apply(self, batch: Any, is_first: bool) -> Any:
        raise NotImplementedError

    def for_another(self) -> "Preprocessing":
        """The same work, for an episode that runs at the same time."""
        return self


class Normalise(Preprocessing):
    def __init__(self, wrapper: Any) -> None:
        super().__init__(wrapper)
        # Pickling leaves out the environments that it wraps.
        self.wrapper = wrapper

    def apply(self, batch: Any, is_first: bool) -> Any:
        return self.wrapper.normalize_obs(batch)


class StackFrames(Preprocessing):
    def __init__(self, wrapper: Any) -> None:
        super().__init__(wrapper)
        self._stack = copy.deepcopy(wrapper.stacked_obs)
        parts = getattr(self._stack, "sub_stacked_observations", {None: self._stack})
        for part in parts.values():
            # It had a row for each environment of the training.
            part.stacked_obs = np.zeros_like(part.stacked_obs[:1])

    def apply(self, batch: Any, is_first: bool) -> Any:
        if is_first:
            return self._stack.reset(batch)
        return self._stack.update(batch, np.array([False]), [{}])[0]

    def for_another(self) -> Preprocessing:
        return copy.deepcopy(self)


class TransposeImages(Preprocessing):
    def __init__(self, wrapper: Any) -> None:
        super().__init__(wrapper)
        self._keys = list(getattr(wrapper, "image_space_keys", ()))

    def apply(self, batch: Any, is_first: bool) -> Any:
        if isinstance(batch, dict):
            return batch | {key: batch[key].transpose(0, 3, 1, 2) for key in self._keys}
        return batch.transpose(0, 3, 1, 2)


class ExtractEntry(Preprocessing):
    def __init__(self, wrapper: Any) -> None:
        super().__init__(wrapper)
        self._key = wrapper.key

    def apply(self, batch: Any, is_first: bool) -> Any:
        return batch[self._key]


_BY_WRAPPER = {
    "VecNormalize": Normalise,
    "VecFrameStack": StackFrames,
    "VecTransposeImage": TransposeImages,
    "VecExtractDictObs": ExtractEntry,
}


def preprocessing_of(model: Any, is_wrapped: bool, normalises: bool) -> list[Preprocessing]:
    """The steps from an environment's observation to the model's, in order.

    `is_wrapped` says that the user's environment already does all of it but the normalisation.
    """
    steps: list[Preprocessing] = []
    wrapper = model.get_env()
    while "venv" in getattr(wrapper, "__dict__", {}):
        name = _behaves_as(wrapper)
        if name == "VecNormalize":
            is_needed = normalises
        elif name == "VecTransposeImage":
            # Where this is the last step, `predict` does it itself.
            is_needed = bool(steps) and not wrapper.skip and not is_wrapped
        else:
            is_needed = name not in _PASSIVE and not is_wrapped
        if is_needed and name not in _BY_WRAPPER:
            raise InputError(
                f"the model's environment has the vector wrapper {type(wrapper).__name__}, which "
                "falter cannot apply. If it changes no observation or action, or the environment "
                "that you pass does its work, pass wrapped=True. Or else pass an agent that does it"
            )
        if is_needed:
            steps.insert(0, _BY_WRAPPER[name](wrapper))
        wrapper = wrapper.venv
    return steps


def still_needed(steps: list[Preprocessing], space: Any, model: Any) -> list[Preprocessing]:
    """Leaves out the first steps where an environment with this space has done them already."""
    inputs = [*(step.input_space for step in steps), model.observation_space]
    for done, input_space in enumerate(inputs):
        if _shapes(input_space) == _shapes(space):
            return steps[done:]
        if done < len(steps) and isinstance(steps[done], Normalise):
            break
    return steps


def _shapes(space: Any) -> Any:
    parts = getattr(space, "spaces", None)
    if isinstance(parts, dict):
        return {key: _shapes(part) for key, part in parts.items()}
    return getattr(space, "shape", None)


def _behaves_as(wrapper: Any) -> str:
    """The name of the library's wrapper that this one is, or inherits its stepping from, if any."""
    for base in type(wrapper).__mro__:
        if base.__module__.startswith("stable_baselines3."):
            return base.__name__
        if {"reset", "step", "step_async", "step_wait"} & vars(base).keys():
            break
    return ""
