"""Changes a model's parameters, and puts every one of them back."""

import math
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from falter._mujoco.anatomy import Base

Array = NDArray[np.float64]

NOMINAL: Mapping[str, Any] = {
    "friction": 1.0,
    "payload": 0.0,
    "mass_scale": 1.0,
    "com_shift": 0.0,
    "motor_strength": 1.0,
    "joint_damping": 1.0,
    "slope": 0.0,
}
_MASSES = ("body_mass", "body_inertia", "body_ipos")
# `mj_setConst` writes to none of these, and they can take many megabytes.
_ASSETS = ("_", "tex_", "mesh_", "skin_", "hfield_", "oct_", "name")


class ModelEditor:
    """Each call of `apply` starts from the model's own values, so changes never accumulate."""

    # The edits that it makes, each by the method of that name.
    nominal = NOMINAL

    def __init__(self, model: mujoco.MjModel, base: Base | None) -> None:
        self.model = model
        self._base = base
        self._originals: dict[str, Array] = {}
        self._written: dict[str, Array] = {}
        self._constants = _Constants(model)

    def apply(self, values: Mapping[str, Any]) -> None:
        masses_before = [getattr(self.model, name).tobytes() for name in _MASSES]
        self._put_back()
        for name, nominal in self.nominal.items():
            if (value := values.get(name, nominal)) != nominal:
                getattr(self, f"_{name}")(value)
        self._written = {name: self._array(name).copy() for name in self._originals}
        if not any(name in self._originals for name in _MASSES):
            self._constants.restore()
        elif masses_before != [getattr(self.model, name).tobytes() for name in _MASSES]:
            self._constants.recompute()

    def restore(self) -> None:
        self._put_back()
        self._constants.restore()

    def was_overwritten(self) -> bool:
        """Whether the environment has set a value that is disturbed, as a random reset does."""
        return any(
            self._array(name).tobytes() != written.tobytes()
            for name, written in self._written.items()
        )

    def _put_back(self) -> None:
        """What the environment has written since is its own, and stays."""
        for name, original in self._originals.items():
            array = self._array(name)
            np.copyto(array, original, where=array == self._written.get(name, array))
        self._originals = {}
        self._written = {}

    def _array(self, name: str) -> Array:
        owner = self.model if hasattr(self.model, name) else self.model.opt
        array: Array = getattr(owner, name)
        return array

    def _edit(self, name: str) -> Array:
        """The model's array of this name, whose present values are kept to be put back."""
        array = self._array(name)
        if name not in self._originals:
            self._originals[name] = array.copy()
        return array

    def _friction(self, factor: float) -> None:
        # Every source is scaled, so the contact's is too, however MuJoCo chooses among them.
        self._edit("geom_friction")[:, 0] *= factor
        self._edit("flex_friction")[:, 0] *= factor
        self._edit("pair_friction")[:, :2] *= factor
        self._edit("o_friction")[:2] *= factor

    def _payload(self, kilograms: float) -> None:
        if self._base is not None:
            self._edit("body_mass")[self._base.body] += kilograms

    def _mass_scale(self, factor: float) -> None:
        self._edit("body_mass")[:] *= factor
        self._edit("body_inertia")[:] *= factor

    def _com_shift(self, metres: float) -> None:
        if self._base is not None:
            self._edit("body_ipos")[self._base.body, 0] += metres

    def _motor_strength(self, factor: float) -> None:
        is_muscle = self.model.actuator_gaintype == mujoco.mjtGain.mjGAIN_MUSCLE
        for name in ("actuator_gainprm", "actuator_biasprm"):
            parameters = self._edit(name)
            # Force is linear in the first three parameters. A muscle's peak force is its third
            # parameter, or comes from its fourth where the third is negative.
            parameters[~is_muscle, :3] *= factor
            parameters[is_muscle, 2:4] *= factor

    def _joint_damping(self, factor: float) -> None:
        for name in damping_arrays(self.model):
            self._edit(name)[:] *= factor

    def _slope(self, degrees: float) -> None:
        """Gravity turns about y, so that a positive slope rises towards +x."""
        gravity = self._edit("gravity")
        x, _, z = gravity
        sin = math.sin(math.radians(degrees))
        cos = math.cos(math.radians(degrees))
        gravity[0] = x * cos + z * sin
        gravity[2] = z * cos - x * sin


def damping_arrays(model: mujoco.MjModel) -> list[str]:
    """Where joints get their damping from. Older versions of MuJoCo have only the first."""
    names = ("dof_damping", "dof_dampingpoly", "actuator_damping", "actuator_dampingpoly")
    return [name for name in names if hasattr(model, name)]


class _Constants:
    """What `mj_setConst` derives from the masses.

    Calling it again would not always undo it: an environment that has changed a mass of its own
    without calling it runs on the old constants. So the values themselves are put back.
    """

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self._scratch: mujoco.MjData | None = None
        self._arrays: list[Array] = []
        self._originals: dict[int, bytes] = {}
        self._mean_inertia: float | None = None

    def recompute(self) -> None:
        model = self._model
        if self._scratch is None:
            # It overwrites the state in the MjData that it is given.
            self._scratch = mujoco.MjData(model)
            parts = [getattr(model, name) for name in dir(model) if not name.startswith(_ASSETS)]
            self._arrays = [part for part in parts if isinstance(part, np.ndarray) and part.size]
        if self._mean_inertia is None:
            self._mean_inertia = model.stat.meaninertia
        before = [array.tobytes() for array in self._arrays]
        mujoco.mj_setConst(model, self._scratch)
        for index, array in enumerate(self._arrays):
            if array.tobytes() != before[index]:
                self._originals.setdefault(index, before[index])

    def restore(self) -> None:
        for index, content in self._originals.items():
            array = self._arrays[index]
            array[...] = np.frombuffer(content, array.dtype).reshape(array.shape)
        if self._mean_inertia is not None:
            self._model.stat.meaninertia = self._mean_inertia
        self._originals = {}
        self._mean_inertia = None
