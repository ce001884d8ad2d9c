"""Disturbs the physics of an environment that holds a MuJoCo model."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import mujoco

from falter._mujoco import anatomy, offers
from falter._mujoco.editing import ModelEditor
from falter._mujoco.finding import Simulation, find_simulation

Values = Mapping[str, Any]

# The simulation's clock is a sum of time steps, so it can fall just short of a round moment.
_CLOCK_ERROR = 1e-9
# The length assumed for an episode of an environment that states no limit.
_USUAL_STEPS = 1000


def source_for(env: Any) -> "Physics | None":
    """The physics disturbances of an environment, or None if it holds no model or has its own."""
    if isinstance(getattr(getattr(env, "unwrapped", env), "falter_source", None), Physics):
        return None
    locate = find_simulation(env)
    return None if locate is None else Physics(locate, _episode_seconds(env, locate().model))


def _episode_seconds(env: Any, model: mujoco.MjModel) -> float:
    core = getattr(env, "unwrapped", env)
    steps = getattr(getattr(env, "spec", None), "max_episode_steps", None) or _USUAL_STEPS
    if callable(getattr(core, "control_timestep", None)):
        return float(steps * core.control_timestep())
    period = getattr(core, "dt", None)
    if not isinstance(period, float):
        period = model.opt.timestep * getattr(core, "frame_skip", 1)
    return float(steps * period)


class Physics:
    """A source of disturbances. Its `values` are those in force, and a missing one is nominal."""

    def __init__(self, locate: Callable[[], Simulation], seconds: float) -> None:
        self._locate = locate
        self._seconds = seconds
        self._adopt(locate())
        self._values: Values = {}
        self._edits: dict[str, Any] = {}
        self._start_time = 0.0
        self._has_pushed = False

    @cached_property
    def disturbances(self) -> dict[str, offers.Declaration]:
        return offers.declarations(self._simulation.model, self._seconds)

    @cached_property
    def refusals(self) -> dict[str, str]:
        return offers.refusals(self._simulation.model)

    def begin(self, values: Values, seed: int) -> None:
        """The model changes before the reset, which may simulate, or observe the masses."""
        self.end()
        self._adopt_if_new()
        self._set(values)
        self._start_time = 0.0
        self._has_pushed = False

    def after_reset(self) -> None:
        """A reset may have compiled a new model, or drawn new parameters for this one."""
        if (self._adopt_if_new() or self._editor.was_overwritten()) and self._edits:
            self._editor.apply(self._edits)
            self._refresh()
        self._start_time = self._simulation.data.time

    def change(self, values: Values) -> None:
        if self._set(values):
            self._refresh()

    def before_step(self, step: int) -> None:
        if self.time_to_push() <= 0:
            self.push()

    def end(self) -> None:
        self._editor.restore()
        self._values = {}
        self._edits = {}

    def time_to_push(self) -> float:
        """In seconds. It is infinite where no push is to come."""
        if self._has_pushed or not self._values.get("push"):
            return math.inf
        moment: float | None = self._values.get("push_time")
        if moment is None:
            moment = offers.usual_push_time(self._seconds)
        elapsed: float = self._simulation.data.time - self._start_time
        return moment - elapsed - _CLOCK_ERROR

    def push(self) -> None:
        self._has_pushed = True
        if self._base is None:
            return
        model, data = self._simulation.model, self._simulation.data
        direction = self._values.get("push_direction", 0.0)
        along_x = self._values["push"] * math.cos(direction)
        along_y = self._values["push"] * math.sin(direction)
        for dof, axis in anatomy.push_axes(model, data, self._base):
            data.qvel[dof] += along_x * axis[0] + along_y * axis[1]
        self._refresh()

    def _set(self, values: Values) -> bool:
        """Returns whether the model changed."""
        self._values = dict(values)
        edits = self._model_edits(values)
        if edits == self._edits:
            return False
        self._edits = edits
        self._editor.apply(edits)
        return True

    def _model_edits(self, values: Values) -> dict[str, Any]:
        return {
            name: values[name]
            for name, nominal in self._editor.nominal.items()
            if values.get(name, nominal) != nominal
        }

    def _refresh(self) -> None:
        if self._simulation.is_half_stepped:
            mujoco.mj_step1(self._simulation.model, self._simulation.data)

    def _adopt(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._base = anatomy.find_base(simulation.model)
        self._editor = self._make_editor(simulation.model, self._base)

    def _make_editor(self, model: mujoco.MjModel, base: anatomy.Base | None) -> ModelEditor:
        return ModelEditor(model, base)

    def _adopt_if_new(self) -> bool:
        simulation = self._locate()
        is_new = simulation.model is not self._simulation.model
        if is_new:
            self._editor.restore()
            self._adopt(simulation)
        self._simulation = simulation
        return is_new
