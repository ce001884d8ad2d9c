"""An agent that is a Python function or object."""

import inspect
import sys
from typing import Any

import numpy as np

from falter._agents.sb3 import SavedModel
from falter._support import spaces
from falter._support.importing import resolve
from falter._support.signatures import ANY_KEYWORD, parameter_names
from falter.errors import InputError


class PythonAgent:
    """It always gets a batch of one, so that no sum depends on what else is running."""

    def __init__(self, given: Any, stochastic: bool) -> None:
        self._normalise = None
        if isinstance(given, SavedModel):
            self._normalise = given.normaliser and given.normaliser.normalize_obs
            given = given.load()
        elif isinstance(given, str):
            factory = resolve(given)
            try:
                inspect.signature(factory).bind()
            except TypeError:
                raise InputError(
                    f"{given}: name a function that takes nothing and returns the agent"
                ) from None
            given = factory()
        self.model = given
        self.method = next(
            (name for name in ("act", "predict") if hasattr(given, name)), "__call__"
        )
        if not callable(getattr(given, self.method, None)):
            raise InputError(
                f"the agent is a {type(given).__name__}, which cannot be called "
                "and has no `act` or `predict`"
            )
        self._function = given if self.method == "__call__" else getattr(given, self.method)
        self._torch = sys.modules.get("torch")
        is_module = self._torch is not None and isinstance(given, self._torch.nn.Module)
        self._takes_tensors = is_module and self.method == "__call__"
        if is_module:
            given.eval()
        self._takes = parameter_names(given.forward if self._takes_tensors else self._function)
        if self.method == "predict" and ANY_KEYWORD in self._takes:
            self._takes |= {"state", "episode_start", "deterministic"}
        elif self.method != "predict" and self._takes <= {"state", ANY_KEYWORD}:
            self._takes = set()  # here `state` is a name for the observation
        self._stochastic = stochastic
        self._state = None
        self._is_first = True

    def check(self, observations: Any) -> None:
        """Refuses observations whose shape the agent says it does not take."""
        own = getattr(getattr(self.model, "observation_space", None), "shape", None)
        given = getattr(observations, "shape", None)
        # Stable-Baselines3 moves an image's channels to the front itself.
        if own is not None and given is not None and sorted(own) != sorted(given):
            raise InputError(f"the agent observes shape {own}, but the environment gives {given}")

    def begin(self, seed: int) -> None:
        self._state = None
        self._is_first = True
        if hasattr(getattr(self.model, "action_space", None), "seed"):
            self.model.action_space.seed(seed)
        if callable(reset := getattr(self.model, "reset", None)):
            reset(**({"seed": seed} if "seed" in parameter_names(reset) else {}))
        if self._stochastic and getattr(self.model, "use_sde", False):
            getattr(self.model, "actor", self.model.policy).reset_noise()

    def act(self, observation: Any, env: Any, info: dict[str, Any]) -> Any:
        batch = spaces.batch_of_one(
            self._normalise(observation) if self._normalise else observation
        )
        offered = {
            "state": self._state,
            "episode_start": np.array([self._is_first]),
            "deterministic": not self._stochastic,
        }
        if "action_masks" in self._takes and (mask := _action_mask(env, info)) is not None:
            offered["action_masks"] = np.asarray(mask, dtype=bool)[None]
        keywords = {name: value for name, value in offered.items() if name in self._takes}
        if self._torch is None:
            actions = self._function(batch, **keywords)
        else:
            with self._torch.no_grad():
                actions = self._function(
                    self._tensors(batch) if self._takes_tensors else batch, **keywords
                )
        if (
            isinstance(actions, tuple)
            and len(actions) == 2
            and (self.method == "predict" or "state" in keywords)
        ):
            actions, self._state = actions
        self._is_first = False
        return spaces.only_action(actions, getattr(env, "action_space", None))

    def _tensors(self, batch: Any) -> Any:
        if isinstance(batch, dict):
            return {key: self._tensors(part) for key, part in batch.items()}
        weight = next(self.model.parameters(), None)
        tensor = sys.modules["torch"].as_tensor(batch, device=getattr(weight, "device", None))
        return (
            tensor.to(weight.dtype) if weight is not None and tensor.is_floating_point() else tensor
        )


def _action_mask(env: Any, info: dict[str, Any]) -> Any:
    layer = env
    while layer is not None:
        if callable(mask := getattr(layer, "action_masks", None)):
            return mask()
        layer = getattr(layer, "env", None)
    return info.get("action_mask")
