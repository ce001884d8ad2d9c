"""The one loop that steps an episode in Python."""

from collections.abc import Callable, Sequence
from typing import Any

from falter._agents.base import Agent
from falter._episodes.environments import Environment
from falter._episodes.hooks import StepHook
from falter.episode import Episode


def play_to_end(
    environment: Environment,
    agent: Agent,
    hooks: Sequence[StepHook],
    episode: Episode,
    observation: Any,
    info: dict[str, Any],
) -> tuple[Any, dict[str, Any]]:
    """Plays on from what `reset` returned, and returns the last observation and info.

    It counts in `episode` as it goes, so the number of steps is known even if something raises.
    """
    for hook in hooks:
        hook.begin(observation, info)
    observation_changes = _overriding(hooks, "change_observation")
    action_changes = _overriding(hooks, "change_action")
    watchers = _overriding(hooks, "watch")
    terminated = truncated = False
    while not (terminated or truncated):
        for change in observation_changes:
            observation = change(observation)
        action = agent.act(observation, environment.env, info)
        for change in action_changes:
            action = change(action)
        observation, reward, terminated, truncated, info = environment.step(action)
        episode.steps += 1
        episode.total_reward += reward
        truncated = truncated or episode.steps == environment.max_steps
        for watch in watchers:
            watch(observation, action, reward, info)
    episode.end(terminated)
    return observation, info


def _overriding(hooks: Sequence[StepHook], name: str) -> list[Callable[..., Any]]:
    """That method of each hook that has its own, so that the others cost nothing at a step."""
    inherited = getattr(StepHook, name)
    return [getattr(hook, name) for hook in hooks if getattr(type(hook), name) is not inherited]
