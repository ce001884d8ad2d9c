"""A copy of a scene's model, set up as `[robot]` says, and the stepping of its physics."""

import copy
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from falter._mujoco.finding import Simulation
from falter._mujoco.scene import Scene

Array = NDArray[np.float64]

_NO_SENSORS = int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
# A robot that is stood on the floor starts this far above it, in m.
_STANDING_GAP = 0.002
_FARTHEST_FLOOR = 10.0


class Rig:
    """Between calls, MuJoCo has done the first half of a step, so positions, velocities and their
    sensors are current. `wiring` is as `Wiring` in `crates/robot/src/wiring.rs` describes it.
    """

    def __init__(self, scene: Scene, model: mujoco.MjModel, wiring: dict[str, Any]) -> None:
        self._scene = scene
        self._wiring = wiring
        self.model = model = copy.copy(model)
        self._options = model.opt
        self._options.timestep = wiring["timestep"]
        self.actuators = np.array(scene.actuators)[wiring["joints"]]
        self.joints = model.actuator_trnid[self.actuators, 0]
        self.dofs = model.jnt_dofadr[self.joints]
        self.positions = model.jnt_qposadr[self.joints]
        self._controls = model.actuator_ctrladr[self.actuators]
        self._gears = model.actuator_gear[model.actuator_outadr[self.actuators], 0]
        self._is_servo = np.array([joint["is_servo"] for joint in scene.facts["joints"]])

        self.data = mujoco.MjData(model)
        if wiring["armature"] is not None:
            model.dof_armature[self.dofs] = wiring["armature"]
            model.actuator_armature[self.actuators] = 0.0
            mujoco.mj_setConst(model, self.data)
        self.simulation = Simulation(model, self.data, is_half_stepped=True)
        # The gains of a PD law that is computed here, and not by MuJoCo.
        self.own_gains: tuple[Array, Array] | None = None
        if wiring["kp"] is not None:
            self._install_pd_law(np.array(wiring["kp"]), np.array(wiring["kd"]))
        # The targets in force, at their actuators' places in `ctrl`.
        self.targets: Array = self.data.ctrl if self.own_gains is None else np.zeros(model.nu)
        self.gain_scales = (1.0, 1.0)
        self._can_halve_steps = self._options.integrator != mujoco.mjtIntegrator.mjINT_RK4
        self._choose_sensing()

    def views(self) -> dict[str, Array]:
        """The arrays that observations are read from."""
        names = ("qpos", "qvel", "sensordata", "xpos", "xmat", "site_xmat")
        views = {name: getattr(self.data, name).reshape(-1) for name in names}
        return {**views, "gravity": self._options.gravity}

    def reset(self) -> None:
        model, data, wiring = self.model, self.data, self._wiring
        if wiring["keyframe"] is None:
            mujoco.mj_resetData(model, data)
        else:
            mujoco.mj_resetDataKeyframe(model, data, wiring["keyframe"])
        data.time = 0.0
        if wiring["start_in_default_pose"]:
            data.qpos[self.positions] = wiring["default_pose"]
            if (gap := self.clearance()) is not None:
                height = model.jnt_qposadr[self._scene.base.joints[0]] + 2
                data.qpos[height] += _STANDING_GAP - gap
        # A servo that the policy does not drive holds its joint where it starts.
        for joint in self._scene.facts["joints"]:
            data.ctrl[joint["control"]] = data.qpos[joint["qpos"]] if joint["is_servo"] else 0.0
        self.targets[self._controls] = wiring["default_pose"]
        self.sense()

    def clearance(self) -> float | None:
        """How far the robot is above its floor, in m, if that is flat."""
        model, data, floor = self.model, self.data, self._scene.floor
        mujoco.mj_kinematics(model, data)
        gaps = [
            mujoco.mj_geomDistance(model, data, footing.foot, floor, _FARTHEST_FLOOR, None)
            for footing in self._scene.footings
            if footing.ground == floor
        ]
        return min(gaps, default=None)

    def advance(self, steps: int) -> None:
        """Takes one or more physics steps towards the targets in force."""
        model, data = self.model, self.data
        if self.own_gains is not None:
            self._advance_under_own_law(steps, *self.own_gains)
        elif self._can_halve_steps:
            mujoco.mj_step2(model, data)
            mujoco.mj_step(model, data, steps - 1)
        else:
            mujoco.mj_step(model, data, steps)
        self.sense()

    def sense(self) -> None:
        self._options.disableflags = self._flags_to_sense
        self._first_half(self.model, self.data)
        self._options.disableflags = self._flags_to_step

    def _advance_under_own_law(self, steps: int, kp: Array, kd: Array) -> None:
        model, data = self.model, self.data
        kp = kp * self.gain_scales[0] / self._gears
        kd = kd * self.gain_scales[1] / self._gears
        targets = self.targets[self._controls]
        qpos, qvel, ctrl = data.qpos, data.qvel, data.ctrl
        for step in range(steps):
            ctrl[self._controls] = kp * (targets - qpos[self.positions]) - kd * qvel[self.dofs]
            if step == 0 and self._can_halve_steps:
                mujoco.mj_step2(model, data)
            else:
                mujoco.mj_step(model, data)

    def _install_pd_law(self, kp: Array, kd: Array) -> None:
        """Makes each actuator give the torque kp × (target − q) − kd × q̇, within its own limit.

        MuJoCo's affine actuators can compute that, with no call from Python at each physics step.
        But only its Euler integrator then treats the damping as a deploy script does, by holding
        the torque through the step. With another, a scene's torque motors get torques from here.
        """
        model, actuators = self.model, self.actuators
        is_servo = self._is_servo[self._wiring["joints"]]
        for actuator, control in zip(actuators[~is_servo], self._controls[~is_servo], strict=True):
            _limit_force_as_control_was(model, actuator, control)
        model.actuator_ctrllimited[self._controls] = False
        model.actuator_gaintype[actuators] = mujoco.mjtGain.mjGAIN_FIXED
        model.actuator_biastype[actuators] = mujoco.mjtBias.mjBIAS_AFFINE
        if is_servo.all() or self._options.integrator == mujoco.mjtIntegrator.mjINT_EULER:
            model.actuator_gainprm[actuators, 0] = kp / self._gears
            model.actuator_biasprm[actuators, :3] = (
                np.c_[0 * kp, -kp, -kd] / self._gears[:, None] ** 2
            )
        else:
            model.actuator_gainprm[actuators, 0] = 1.0
            model.actuator_biasprm[actuators, :3] = 0.0
            self.own_gains = (kp, kd)

    def _choose_sensing(self) -> None:
        """Sensors are computed only when they are read, which saves up to a tenth of each step."""
        model = self.model
        sources = [term["source"] for term in self._wiring["layout"]["terms"]]
        sensors = [source["place"] for source in sources if source["kind"] == "sensor"]
        has_functions = any(source["kind"] == "function" for source in sources)
        needs_forces = mujoco.mjtStage.mjSTAGE_ACC in model.sensor_needstage[sensors]
        self._first_half = mujoco.mj_forward if needs_forces or has_functions else mujoco.mj_step1
        flags = self._options.disableflags
        # A sensor with a delay or a plugin has a memory, which needs every step.
        is_needed_always = model.nhistory > 0 or model.nplugin > 0
        self._flags_to_step = flags if is_needed_always else flags | _NO_SENSORS
        self._flags_to_sense = flags if sensors or has_functions else self._flags_to_step


def _limit_force_as_control_was(model: mujoco.MjModel, actuator: int, control: int) -> None:
    """Many scenes limit a motor's torque through `ctrlrange`, which is about to hold a target."""
    if not model.actuator_ctrllimited[control]:
        return
    limits = np.sort(model.actuator_ctrlrange[control] * model.actuator_gainprm[actuator, 0])
    if model.actuator_forcelimited[actuator]:
        limits = np.clip(limits, *model.actuator_forcerange[actuator])
    model.actuator_forcelimited[actuator] = True
    model.actuator_forcerange[actuator] = limits
