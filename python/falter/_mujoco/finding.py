"""Finds the MuJoCo model inside an environment, whatever wraps it."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import mujoco

# Wrappers nest without limit. Other attributes are followed this far, as in `env.robot.sim.data`.
_DEEPEST = 3
_WRAPPED = ("env", "_env", "_environment")


@dataclass(frozen=True)
class Simulation:
    model: mujoco.MjModel
    data: mujoco.MjData
    # dm_control ends each step with `mj_step1`, and the next step trusts what that computed.
    is_half_stepped: bool = False


def find_simulation(env: Any) -> Callable[[], Simulation] | None:
    """A function that gives the environment's present simulation.

    It is a function because some environments compile a new model at every reset.
    """
    queue: deque[tuple[Any, tuple[str, ...], int]] = deque([(env, (), 0)])
    seen = {id(env)}
    while queue:
        holder, path, depth = queue.popleft()
        if _held_by(holder) is not None:
            return _locator(env, path)
        for name, part in _attributes(holder).items():
            if id(part) in seen or isinstance(part, ModuleType | type):
                continue
            seen.add(id(part))
            if name in _WRAPPED:
                queue.appendleft((part, (*path, name), depth))
            elif depth < _DEEPEST:
                queue.append((part, (*path, name), depth + 1))
    return None


def _locator(env: Any, path: tuple[str, ...]) -> Callable[[], Simulation]:
    def locate() -> Simulation:
        holder = env
        for name in path:
            holder = vars(holder)[name]
        simulation = _held_by(holder)
        if simulation is None:
            raise RuntimeError("the environment no longer holds its MuJoCo model")
        return simulation

    return locate


def _attributes(holder: Any) -> dict[str, Any]:
    attributes = getattr(holder, "__dict__", None)
    return attributes if isinstance(attributes, dict) else {}


def _held_by(holder: Any) -> Simulation | None:
    """The simulation that is one of this object's own attributes."""
    attributes = _attributes(holder)
    if hasattr(type(holder), "legacy_step") and "_data" in attributes:
        # This is dm_control's `Physics`, which wraps MuJoCo's objects in its own.
        return Simulation(holder.model.ptr, holder.data.ptr, holder.legacy_step)
    datas = [part for part in attributes.values() if isinstance(part, mujoco.MjData)]
    if not datas:
        return None
    # An environment may keep a second MjData for scratch work, such as inverse kinematics.
    data = attributes["data"] if isinstance(attributes.get("data"), mujoco.MjData) else datas[0]
    return Simulation(data.model, data)
