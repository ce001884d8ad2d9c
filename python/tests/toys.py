"""Small environments and agents, each with one habit."""

import ctypes
import os
import subprocess
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.utils import EzPickle


class Echo(gymnasium.Env):
    """One step. It observes the option `x` or a seeded draw, and is paid its action times that."""

    def __init__(self, scale=1.0, low=-1.0, high=1.0):
        self.observation_space = Box(-np.inf, np.inf, (1,), np.float64)
        self.action_space = Box(low, high, (1,))
        self.scale, self.offset = scale, 0.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.options = options or {}
        self.state = np.array(
            [self.options.get("x", self.np_random.random()) * self.scale + self.offset]
        )
        return self.state.copy(), {}

    def step(self, action):
        info = {"is_success": self.state[0] < 0.9}
        return self.state.copy(), float(action[0]), True, False, info


class Uneven(Echo):
    """Failures last 1 step, and passes 100."""

    def reset(self, **arguments):
        self.steps = 0
        return super().reset(**arguments)

    def step(self, action):
        self.steps += 1
        failed = self.state[0] > 0.7
        return self.state.copy(), 0.0, failed, self.steps == 100, {"is_success": not failed}


class Fragile(Echo):
    """Breaks in the way that the option `how` names."""

    def step(self, action):
        Path(f"pid-{os.getpid()}").touch()
        match self.options.get("how"):
            case "raise":
                raise RuntimeError("the wheel came off")
            case "exit":
                os._exit(7)
            case "quit":
                raise SystemExit(1)
            case "crash":
                ctypes.string_at(0)
            case "sleep":
                time.sleep(1e6)
            case "hold":
                Path(f"pid-{subprocess.Popen(['sleep', '1000']).pid}").touch()
                Path("holding").touch()
                ctypes.PyDLL(None).sleep(1000)  # keeps the GIL
            case "nan":
                return self.state, float("nan"), True, False, {}
        return super().step(action)


class AlwaysBroken(Echo):
    def step(self, action):
        raise RuntimeError("no licence server")


class Unseeded(Echo):
    def reset(self, **arguments):
        super().reset(**arguments)
        self.state += np.random.default_rng().random()
        return self.state.copy(), {}


class Leaky(Echo):
    def step(self, action):
        self.offset += 1
        return super().step(action)


class Chatty(Echo):
    def step(self, action):
        print("from Python")
        os.write(1, b"from C\n")
        return super().step(action)


class OldApi(gymnasium.Env):
    observation_space, action_space = Box(0, 1, (1,)), Discrete(2)

    def seed(self, seed):
        self.rng = np.random.default_rng(seed)

    def reset(self):
        self.steps = 0
        return self.rng.random(1, np.float32)

    def step(self, action):
        self.steps += 1
        return self.rng.random(1, np.float32), 1.0, self.steps == 3, {"TimeLimit.truncated": True}


gymnasium.register("OldApi-v0", OldApi, max_episode_steps=2)


def constant():
    return lambda observations: np.ones((len(observations), 1))


class Corner(Echo):
    """Its return is below 0 where the options `x` and `y` are both above `edge`."""

    def __init__(self, edge=0.7):
        super().__init__()
        self.edge, self.version = edge, os.environ.get("CORNER_VERSION", "1")

    def step(self, action):
        if log := os.environ.get("CORNER_LOG"):
            with open(log, "a") as file:
                file.write(".")
            time.sleep(0.002)
        margin = self.edge + action[0] - 1 - min(self.options["x"], self.options["y"])
        return self.state.copy(), float(margin), True, False, {}


class Touchy(Corner):
    """Raises where it would fail."""

    def step(self, action):
        result = super().step(action)
        if result[1] < 0:
            raise RuntimeError("the solver blew up")
        return result


def weaker():
    return lambda observations: np.full((len(observations), 1), 0.8)


class Engine:
    power = 1.0


class Driven(Echo, EzPickle):
    """Its copies have a new engine. It logs each episode."""

    def __init__(self):
        super().__init__()
        EzPickle.__init__(self)
        self.engine = Engine()
        self.episodes = 0

    def step(self, action):
        self.episodes += 1
        with open("episodes.log", "a") as log:
            log.write(".")
        return super().step(action * self.engine.power)


class Counts:
    """Remembers its steps, and has no `reset`."""

    steps = 0

    def act(self, observation):
        self.steps += 1
        return [[self.steps / 100]]
