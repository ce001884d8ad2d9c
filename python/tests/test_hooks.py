"""Things that act or watch at each step of an episode."""

import gymnasium
import numpy as np
from falter import Episode
from falter._episodes.hooks import StepHook
from falter._episodes.loop import answered_by, steps_to_end


class Pendulum:
    max_steps = 3

    def __init__(self):
        self.env = gymnasium.make("Pendulum-v1")
        self.step = self.env.step


class FirstEntry:
    def act(self, observation, env, info):
        return observation[:1]


class Blind(StepHook):
    def change_observation(self, observation):
        return np.ones_like(observation)


class Halve(StepHook):
    def change_action(self, action):
        return action / 2


class Watch(StepHook):
    def __init__(self):
        self.steps = []

    def watch(self, observation, action, reward, info):
        self.steps.append((observation.tolist(), action.tolist()))


def test_hooks_change_what_the_agent_sees_and_does_but_not_what_is_watched():
    environment = Pendulum()
    watch = Watch()
    hooks = [Blind(), watch, Halve(), Halve()]
    steps = steps_to_end(environment, hooks, Episode({}, 0), *environment.env.reset(seed=0))
    answered_by(FirstEntry(), steps)
    reference = gymnasium.make("Pendulum-v1")
    reference.reset(seed=0)
    action = np.array([0.25], np.float32)
    assert watch.steps == [(reference.step(action)[0].tolist(), [0.25]) for _ in range(3)]
