"""What a user's `failure`, `margin` and `kind` functions are given."""

from dataclasses import dataclass, field
from typing import Any

from falter._support.snapshots import snapshot, snapshot_of_observation


@dataclass
class Episode:
    """A finished episode.

    `observations` starts with the one from `reset`, so it is one longer than `actions`,
    `rewards` and `infos`.
    """

    scenario: dict[str, Any]
    seed: int | None
    total_reward: float = 0.0
    steps: int = 0
    terminated: bool = False
    truncated: bool = False
    outcome: str = ""
    observations: list[Any] = field(default_factory=list, repr=False)
    actions: list[Any] = field(default_factory=list, repr=False)
    rewards: list[float] = field(default_factory=list, repr=False)
    infos: list[dict[str, Any]] = field(default_factory=list, repr=False)

    @property
    def info(self) -> dict[str, Any]:
        """The last step's info."""
        return self.infos[-1]

    @property
    def observation(self) -> Any:
        """The last observation."""
        return self.observations[-1]

    def add(self, observation: Any, action: Any, reward: float, info: dict[str, Any]) -> None:
        """Keeps a step. It copies, since environments may reuse their arrays."""
        self.observations.append(snapshot_of_observation(observation))
        self.actions.append(snapshot(action))
        self.rewards.append(reward)
        self.infos.append(snapshot(dict(info)))

    def end(self, terminated: Any) -> None:
        """An episode that terminates on its last allowed step counts as terminated."""
        self.terminated, self.truncated = bool(terminated), not terminated
        self.outcome = "terminated" if terminated else "truncated"
