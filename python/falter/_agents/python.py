"""An agent that is a Python function or object."""

import inspect
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from falter._agents.modules import ModuleState
from falter._agents.sb3 import DetachedModel
from falter._agents.vector_wrappers import Normalise, Preprocessing, still_needed
from falter._support import spaces
from falter._support.bytecode import names_used
from falter._support.importing import resolve
from falter._support.signatures import ANY_KEYWORD, parameter_names
from falter.errors import InputError


class PythonAgent:
    """`act` gives it a batch of one, so that no sum depends on what else is running.

    With `as_released`, it acts as it did in release 0.1.0, so that a run from then can go on.
    `old_meanings` then lists where that is wrong.
    """

    def __init__(self, given: Any, stochastic: bool, as_released: bool = False) -> None:
        self.stochastic = stochastic
        self._as_released = as_released
        self.old_meanings: list[str] = []
        self.preprocessing: list[Preprocessing] = []
        self._is_detached_model = isinstance(given, DetachedModel)
        if isinstance(given, DetachedModel):
            self.preprocessing = self._preprocessing_of(given)
            given = given.load()
        elif isinstance(given, str):
            given = _call_factory(given)
        self.model = given
        self._torch = sys.modules.get("torch")
        self._is_module = self._torch is not None and isinstance(given, self._torch.nn.Module)
        self.method = self._choose_method()
        self._function = given if self.method == "__call__" else getattr(given, self.method)
        self._takes_tensors = self._is_module and (
            self.method == "__call__" or self._is_layer(self._function)
        )
        self._takes = self._keywords_taken()
        self.takes_masks = "action_masks" in self._takes
        self.modules = ModuleState(given)
        if as_released and self.modules.may_change():
            self.old_meanings.append("what a module keeps in its buffers outlives an episode")
        self._state = None
        self._is_first = True

    def _preprocessing_of(self, model: DetachedModel) -> list[Preprocessing]:
        if not self._as_released:
            return model.steps
        steps = [step for step in model.steps if model.is_stock and isinstance(step, Normalise)]
        if steps != model.steps:
            self.old_meanings.append("the model's vector wrappers are not applied")
        return list(steps)

    def _choose_method(self) -> str:
        names = [name for name in ("act", "predict") if callable(getattr(self.model, name, None))]
        methods = [name for name in names if not self._is_part_of_call(name)]
        if self._as_released and names[:1] != methods[:1]:
            self.old_meanings.append(f"the agent is called through `{names[0]}`, a layer of it")
            return names[0]
        if not methods and not callable(self.model):
            raise InputError(
                f"the agent is a {type(self.model).__name__}, which cannot be called "
                "and has no `act` or `predict`"
            )
        return methods[0] if methods else "__call__"

    def _is_part_of_call(self, name: str) -> bool:
        """Whether this attribute is a piece of the network, as in `self.act = nn.Tanh()`."""
        attribute = getattr(self.model, name)
        if hasattr(type(self.model), name) or inspect.ismethod(attribute):
            return False
        if not self._is_module:
            code = getattr(type(self.model).__call__, "__code__", None)
            return code is not None and name in names_used(code)
        if self.model.forward.__name__ == "_forward_unimplemented":
            return False
        code = getattr(self.model.forward, "__code__", None)
        is_from_torch = str(getattr(attribute, "__module__", "")).startswith("torch")
        is_used = code is not None and name in names_used(code)
        return self._is_layer(attribute) or is_from_torch or is_used

    def _is_layer(self, value: Any) -> bool:
        return self._torch is not None and isinstance(value, self._torch.nn.Module)

    def _keywords_taken(self) -> set[str]:
        takes = parameter_names(self._function.forward if self._takes_tensors else self._function)
        if self.method == "predict" and ANY_KEYWORD in takes:
            return takes | {"state", "episode_start", "deterministic"}
        if self.method != "predict" and takes <= {"state", ANY_KEYWORD}:
            return set()  # here `state` is a name for the observation
        return takes

    def uses(self, setting: str) -> bool:
        """Whether one of the settings for agents changes how this one acts."""
        if setting == "stochastic":
            return "deterministic" in self._takes
        return setting in ("no_normalize", "wrapped") and self._is_detached_model

    def check(self, observation_space: Any) -> None:
        """Refuses observations whose shape the agent says it does not take."""
        if self.preprocessing:
            self.preprocessing = still_needed(self.preprocessing, observation_space, self.model)
        if self.preprocessing:
            own_space = self.preprocessing[0].input_space
        else:
            own_space = getattr(self.model, "observation_space", None)
        own = getattr(own_space, "shape", None)
        given = getattr(observation_space, "shape", None)
        # Stable-Baselines3 moves an image's channels to the front itself.
        if own is not None and given is not None and sorted(own) != sorted(given):
            raise InputError(f"the agent observes shape {own}, but the environment gives {given}")

    def begin(self, seed: int) -> None:
        self._state = None
        self._is_first = True
        if not self._as_released:
            self.modules.restore()
        if self._is_module:
            self.model.eval()
        if hasattr(getattr(self.model, "action_space", None), "seed"):
            self.model.action_space.seed(seed)
        if (reset := self._reset()) is not None:
            reset(**({"seed": seed} if "seed" in parameter_names(reset) else {}))
        if self.stochastic and getattr(self.model, "use_sde", False):
            getattr(self.model, "actor", self.model.policy).reset_noise()

    def _reset(self) -> Any:
        reset = getattr(self.model, "reset", None)
        # A recurrent cell may have a layer of this name, for its reset gate.
        return reset if callable(reset) and not self._is_layer(reset) else None

    def has_reset(self) -> bool:
        """Whether it has a `reset` that does anything. A base class may have an empty one."""
        reset = self._reset()
        code = getattr(reset, "__code__", None)
        return reset is not None and (code is None or bool(code.co_names or code.co_freevars))

    def close(self) -> None:
        """Leaves the agent's modules as they were given."""
        self.modules.restore()

    def act(self, observation: Any, env: Any, info: dict[str, Any]) -> Any:
        batch = spaces.batch_of_one(observation)
        for step in self.preprocessing:
            batch = step.apply(batch, self._is_first)
        mask = self.mask_of(env, info)
        masks = None if mask is None else mask[None]
        actions, self._state = self.call(batch, self._state, [self._is_first], masks)
        self._is_first = False
        return spaces.only_action(actions, getattr(env, "action_space", None))

    def mask_of(self, env: Any, info: dict[str, Any]) -> Any:
        """The actions that are allowed now, if the agent asks and the environment says."""
        mask = _action_mask(env, info) if self.takes_masks else None
        return None if mask is None else np.asarray(mask, dtype=bool)

    def call(self, batch: Any, state: Any, starts: Sequence[bool], masks: Any) -> tuple[Any, Any]:
        """The agent's actions as it gives them, and its next state."""
        offered = {
            "state": state,
            "episode_start": np.array(starts),
            "deterministic": not self.stochastic,
        }
        if masks is not None:
            offered["action_masks"] = masks
        keywords = {name: value for name, value in offered.items() if name in self._takes}
        if self._torch is None:
            actions = self._function(batch, **keywords)
        else:
            with self._torch.no_grad():
                actions = self._function(
                    self._tensors(batch) if self._takes_tensors else batch, **keywords
                )
        returns_state = self.method == "predict" or "state" in keywords
        if returns_state and isinstance(actions, tuple) and len(actions) == 2:
            actions, state = actions
        return actions, state

    def _tensors(self, batch: Any) -> Any:
        if isinstance(batch, dict):
            return {key: self._tensors(part) for key, part in batch.items()}
        weight = next(self.model.parameters(), None)
        tensor = sys.modules["torch"].as_tensor(batch, device=getattr(weight, "device", None))
        return (
            tensor.to(weight.dtype) if weight is not None and tensor.is_floating_point() else tensor
        )


def _call_factory(name: str) -> Any:
    factory = resolve(name)
    try:
        inspect.signature(factory).bind()
    except TypeError:
        raise InputError(
            f"{name}: name a function that takes nothing and returns the agent"
        ) from None
    return factory()


def _action_mask(env: Any, info: dict[str, Any]) -> Any:
    layer = env
    while layer is not None:
        if callable(mask := getattr(layer, "action_masks", None)):
            return mask()
        layer = getattr(layer, "env", None)
    return info.get("action_mask")
