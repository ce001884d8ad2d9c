"""What the episode loop needs of an agent."""

from typing import Any, Protocol

# The arguments of `Agent.act`.
Question = tuple[Any, Any, dict[str, Any]]


class Agent(Protocol):
    def begin(self, seed: int) -> None:
        """Starts an episode."""

    def act(self, observation: Any, env: Any, info: dict[str, Any]) -> Any:
        """The action for one observation."""
