"""The one loop that steps an episode in Python."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

from falter._agents.base import Agent, Question
from falter._episodes.environments import Environment
from falter._episodes.hooks import StepHook
from falter.episode import Episode

Result = TypeVar("Result")
# Work that stops wherever it needs an action. It is sent that, or thrown what the agent raised.
Asking = Generator[Question, Any, Result]


def answered_by(agent: Agent, steps: Asking[Result]) -> Result:
    """Runs the steps to their end, with this agent's actions."""
    try:
        question = next(steps)
        while True:
            try:
                action = agent.act(*question)
            except BaseException as error:
                question = steps.throw(error)
            else:
                question = steps.send(action)
    except StopIteration as end:
        result: Result = end.value
        return result


def steps_to_end(
    environment: Environment,
    hooks: Sequence[StepHook],
    episode: Episode,
    observation: Any,
    info: dict[str, Any],
) -> Asking[tuple[Any, dict[str, Any]]]:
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
        action = yield observation, environment.env, info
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
