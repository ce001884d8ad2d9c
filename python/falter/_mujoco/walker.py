"""A robot's episode: actions become targets, which take effect after their latency."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import mujoco
import numpy as np
from numpy.typing import NDArray

from falter import _native
from falter._mujoco import terrain
from falter._mujoco.rig import Array, Rig
from falter._mujoco.scene import Scene

# Ahead and to the left in m/s, and turning left in rad/s.
Command = tuple[float, float, float]
# An observation, the metres gained in the commanded direction, and whether the robot has fallen.
Moment = tuple[NDArray[np.float32], float, bool]
Functions = Mapping[str, Callable[[mujoco.MjModel, mujoco.MjData], Any]]


class Pusher(Protocol):
    def time_to_push(self) -> float: ...
    def push(self) -> None: ...


def scene_facts(scene: Scene, functions: Functions) -> dict[str, Any]:
    """Each Python term is called once, to learn its size."""
    sizes = {}
    if functions:
        data = mujoco.MjData(scene.model)
        mujoco.mj_forward(scene.model, data)
        sizes = {name: np.size(term(scene.model, data)) for name, term in functions.items()}
    return {**scene.facts, "function_sizes": sizes}


class Walker:
    def __init__(self, scene: Scene, table: dict[str, Any], functions: Functions) -> None:
        self.scene = scene
        self._native_wiring = _native.Wiring(table, scene_facts(scene, functions))
        self.wiring = wiring = self._native_wiring.describe()
        self._timestep: float = wiring["timestep"]
        self._decimation: int = wiring["decimation"]
        self.control_period = round(self._timestep * self._decimation, 12)
        self.seconds: float = self.control_period * wiring["steps"]
        joints = [scene.facts["joints"][place] for place in wiring["joints"]]
        self.joint_names = [joint["name"] or f"joint {joint['control']}" for joint in joints]
        sources = [term["source"] for term in wiring["layout"]["terms"]]
        self._functions = [
            functions[each["name"]] for each in sources if each["kind"] == "function"
        ]

        self.rig = self._flat_rig = Rig(scene, scene.model, wiring)
        self._rough_rig: Rig | None = None
        self._latency_steps = 0
        self._errors = (0.0, 0.0)
        self._physics_steps = 0
        # Targets that are on their way, each with the physics step from which it acts.
        self._waiting: deque[tuple[int, Array]] = deque()
        self.controller = _native.Controller(self._native_wiring, self.rig.views())

    def lay_floor(self, roughness: float, seed: int) -> None:
        """A flat floor has a model of its own, which is exactly the scene's."""
        self.rig = self._flat_rig
        if roughness > 0:
            if self._rough_rig is None:
                self._rough_rig = Rig(self.scene, self.scene.rough_model(self.seconds), self.wiring)
            self.rig = self._rough_rig
            terrain.raise_bumps(self.rig.model, roughness, seed)

    def set_delays_and_errors(self, values: Mapping[str, Any]) -> None:
        """Takes the disturbances that are not changes to the model."""
        self._latency_steps = round(values.get("latency", 0.0) / self._timestep)
        self.rig.gain_scales = (values.get("kp_scale", 1.0), values.get("kd_scale", 1.0))
        self._errors = (values.get("encoder_offset", 0.0), values.get("imu_tilt", 0.0))
        self.controller.set_errors(*self._errors)

    def begin(self, command: Command, pusher: Pusher) -> Moment:
        self.rig.reset()
        self._physics_steps = 0
        self._waiting.clear()
        self.controller = _native.Controller(self._native_wiring, self.rig.views())
        self.controller.set_errors(*self._errors)
        self._advance(self.wiring["first_action_after"], pusher)
        return self._observe(command)

    def step(self, action: Any, command: Command, pusher: Pusher) -> Moment:
        action = np.array(action, np.float64).ravel()
        if self._latency_steps or self._waiting:
            targets = self.rig.targets.copy()
            self.controller.act(action, targets)
            self._waiting.append((self._physics_steps + self._latency_steps, targets))
        else:
            self.controller.act(action, self.rig.targets)
        self._advance(self._decimation, pusher)
        return self._observe(command)

    def _advance(self, steps: int, pusher: Pusher) -> None:
        """It stops only where a target arrives or the push comes, since each stop costs a call."""
        end = self._physics_steps + steps
        waiting = self._waiting
        while (now := self._physics_steps) < end:
            while waiting and waiting[0][0] <= now:
                self.rig.targets[:] = waiting.popleft()[1]
            stop = min(end, waiting[0][0]) if waiting else end
            time_to_push = pusher.time_to_push()
            if time_to_push <= 0:
                pusher.push()
            elif time_to_push < math.inf:
                stop = min(stop, now + math.ceil(time_to_push / self._timestep))
            self.rig.advance(stop - now)
            self._physics_steps = stop

    def _observe(self, command: Command) -> Moment:
        rig = self.rig
        time = self._physics_steps * self._timestep
        # When the simulation diverges, MuJoCo starts it again, clock and all.
        if rig.data.time < time - 0.5 * self._timestep:
            self.controller.diverge(time)
        values = [
            value for term in self._functions for value in np.ravel(term(rig.model, rig.data))
        ]
        return self.controller.observe(time, command, values)
