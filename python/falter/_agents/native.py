"""An agent file that Rust runs, in an environment that Python steps."""

from typing import Any

from falter import _native
from falter._support import spaces


class NativeAgent:
    def __init__(self, binding: bytes, observation_space: Any, action_space: Any) -> None:
        self._policy = _native.Policy(binding)
        self._flatten = spaces.flattener(observation_space)
        self._make_action = spaces.action_maker(action_space)

    def begin(self, seed: int) -> None:
        self._policy.begin(seed)

    def coverage(self) -> bytes:
        return self._policy.coverage()

    def act(self, observation: Any, env: Any, info: dict[str, Any]) -> Any:
        return self._make_action(self._policy.act(self._flatten(observation)))
