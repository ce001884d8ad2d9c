"""A native environment that Python steps, for an agent or a function that is in Python."""

from typing import Any

import gymnasium
import numpy as np

from falter import _native
from falter._episodes.environments import Step
from falter._episodes.setup import Trial
from falter._support import spaces


class NativeEnvironment:
    def __init__(self, name: str, dtype: type[np.floating[Any]]) -> None:
        self._name = name
        self._dtype = dtype
        self.env: Any = self
        self.arguments: dict[str, Any] = {}
        self.max_steps: int | None = None
        interface = _native.Simulation.interface(name)
        # The size of each entry of a dict observation. A plain one has the single key `None`.
        self._sizes = {entry["key"]: entry["size"] for entry in interface["observation"]}
        boxes = {
            key: gymnasium.spaces.Box(-np.inf, np.inf, (size,), dtype)
            for key, size in self._sizes.items()
        }
        self.observation_space = (
            boxes[None] if None in boxes else gymnasium.spaces.Dict(list(boxes.items()))
        )
        self.action_space = spaces.action_space_of(interface["action"])
        # It supplies its own state as signals.
        self.falter_source = self
        self.signal_names = _native.Simulation.state_names(name)

    def signal(self, name: str) -> float:
        return self.simulation.state()[self.signal_names.index(name)]

    def _observe(self) -> Any:
        flat = np.array(self.simulation.observe(), self._dtype)
        if None in self._sizes:
            return flat
        ends = np.cumsum(list(self._sizes.values()))
        return dict(zip(self._sizes, np.split(flat, ends[:-1]), strict=True))

    def reset(self, trial: Trial) -> tuple[Any, dict[str, Any]]:
        self.simulation = _native.Simulation(self._name, trial["slots"])
        return self._observe(), {}

    def step(self, action: Any) -> Step:
        reward, terminated, truncated = self.simulation.step(np.ravel(action).tolist())
        return self._observe(), reward, terminated, truncated, {}

    def version(self) -> str:
        return self._name

    def close(self) -> None:
        """It holds nothing."""
