"""The disturbances and signals of a robot, with those of any MuJoCo model."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import mujoco

from falter._mujoco import signals, terrain
from falter._mujoco.anatomy import Base
from falter._mujoco.editing import NOMINAL, ModelEditor
from falter._mujoco.offers import Declaration, number
from falter._mujoco.physics import Physics, Values
from falter._mujoco.rig import Rig
from falter._mujoco.walker import Walker

_NO_JOINT = "none"
_WEAK_SHARE = 0.5
_NOMINAL: Values = {**NOMINAL, "kp_scale": 1.0, "kd_scale": 1.0, "weak_joint": _NO_JOINT}


class RobotSource(Physics):
    signal_names = (
        "tilt",
        "height",
        "velocity_error",
        "torque_share",
        "joint_limit_gap",
        "foot_slip",
    )
    plotted_signals = ("tilt", "height", "velocity_error")

    def __init__(self, walker: Walker) -> None:
        self._walker = walker
        super().__init__(lambda: walker.rig.simulation, walker.seconds)
        self._readers: dict[str, Callable[[], float]] = {
            "tilt": lambda: walker.controller.tilt(),
            "height": lambda: walker.controller.height(),
            "velocity_error": lambda: walker.controller.velocity_error(),
            "torque_share": lambda: signals.torque_share(walker.rig),
            "joint_limit_gap": lambda: signals.joint_limit_gap(walker.rig),
            "foot_slip": lambda: signals.foot_slip(walker.rig),
        }

    def signal(self, name: str) -> float:
        return self._readers[name]()

    @cached_property
    def disturbances(self) -> dict[str, Declaration]:
        own = {
            "latency": number("s before a new target takes effect", (0.0, 0.06), 0.0, least=0.0),
            "kp_scale": number("multiplies the joints' stiffness", (0.6, 1.4), 1.0, least=0.0),
            "kd_scale": number("multiplies the joints' damping gain", (0.5, 2.0), 1.0, least=0.0),
            "encoder_offset": number("rad of error in each joint's angle", (-0.1, 0.1), 0.0),
            "imu_tilt": number("rad of error in the IMU's pitch", (-0.15, 0.15), 0.0),
            "weak_joint": {
                "about": "the joint that has half its torque",
                "choices": [_NO_JOINT, *self._walker.joint_names],
            },
            "roughness": number(
                "m of height of the floor's bumps",
                (0.0, 0.06),
                0.0,
                least=0.0,
                most=terrain.HIGHEST_BUMP,
                constant=True,
            ),
        }
        applying = {name: field for name, field in own.items() if name not in self.refusals}
        return super().disturbances | applying

    @cached_property
    def refusals(self) -> dict[str, str]:
        walker = self._walker
        reasons = dict(super().refusals)
        kinds = {term["source"]["kind"] for term in walker.wiring["layout"]["terms"]}
        if "joint_positions" not in kinds:
            reasons["encoder_offset"] = "the observation has no `joint_positions`"
        if "gravity" not in kinds:
            reasons["imu_tilt"] = "the observation has no `gravity`"
        rig = walker.rig
        if rig.own_gains is None and not rig.model.actuator_biasprm[rig.actuators, 1].any():
            reasons["kp_scale"] = reasons["kd_scale"] = (
                "the actuators take torques, and have no gains"
            )
        if walker.scene.floor is None:
            reasons["roughness"] = "the scene's floor is not a plane"
        return reasons

    def begin(self, values: Values, seed: int) -> None:
        self._walker.lay_floor(values.get("roughness", 0.0), seed)
        super().begin(values, seed)

    def after_reset(self) -> None:
        """Time counts from before the steps that come ahead of the first action."""

    def before_step(self, step: int) -> None:
        """The robot is pushed at the very physics step, which may lie between two actions."""

    def end(self) -> None:
        super().end()
        self._set({})

    def _set(self, values: Values) -> bool:
        self._walker.set_delays_and_errors(values)
        return super()._set(values)

    def _refresh(self) -> None:
        self._walker.rig.sense()

    def _make_editor(self, model: mujoco.MjModel, base: Base | None) -> ModelEditor:
        return _RobotEditor(self._walker.rig, base, self._walker.joint_names)


class _RobotEditor(ModelEditor):
    nominal = _NOMINAL

    def __init__(self, rig: Rig, base: Base | None, joint_names: list[str]) -> None:
        super().__init__(rig.model, base)
        self._rig = rig
        self._joint_names = joint_names

    def _kp_scale(self, factor: float) -> None:
        if self._rig.own_gains is None:
            self._edit("actuator_gainprm")[self._rig.actuators, 0] *= factor
            self._edit("actuator_biasprm")[self._rig.actuators, :2] *= factor

    def _kd_scale(self, factor: float) -> None:
        if self._rig.own_gains is not None:
            return
        if self._rig.model.actuator_biasprm[self._rig.actuators, 2].any():
            self._edit("actuator_biasprm")[self._rig.actuators, 2] *= factor
        else:
            # Servos with no gain on velocity rely on their joints' damping in its place.
            self._edit("dof_damping")[self._rig.dofs] *= factor

    def _weak_joint(self, name: Any) -> None:
        place = self._joint_names.index(name)
        for array in ("actuator_gainprm", "actuator_biasprm", "actuator_forcerange"):
            self._edit(array)[self._rig.actuators[place], :3] *= _WEAK_SHARE
        self._edit("jnt_actfrcrange")[self._rig.joints[place]] *= _WEAK_SHARE
