"""A robot's scene: its compiled model, and the facts about it that Rust needs."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from falter import _native
from falter._mujoco import anatomy, terrain
from falter._mujoco.offers import at_rest
from falter._mujoco.skeleton import skeleton
from falter.errors import InputError

_ONE_AXIS = (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE))
# A sensor is on the trunk if at least this share of the robot's mass hangs below it.
_TRUNK_SHARE = 0.25


class Scene:
    """Its models are never stepped or changed. Each robot works on copies."""

    def __init__(self, path: str) -> None:
        self.digest = _native.scene_digest(Path(path))
        # By default MuJoCo appends its warnings to a file in the current folder. Those that
        # matter are of a simulation that diverges, which ends the episode as a fall.
        if mujoco.get_mju_user_warning() is None:
            mujoco.set_mju_user_warning(_ignore)
        try:
            self._spec = mujoco.MjSpec.from_file(path)
            self.model = self._spec.compile()
            if self.model.nu == 0:
                self.model = _with_motors(self._spec)
        except (ValueError, mujoco.FatalError) as cause:
            reason = re.sub(r"\s+", " ", str(cause)).strip()
            raise InputError(f"{path}: MuJoCo cannot load it: {reason}") from None
        base = anatomy.find_base(self.model)
        if base is None or self.model.jnt_type[base.joints[0]] != mujoco.mjtJoint.mjJNT_FREE:
            raise InputError(f"{path}: the robot's base needs a free joint")
        self.base = base
        self.footings = list(anatomy.footings(self.model, at_rest(self.model), base))
        if not self.footings:
            raise InputError(
                f"{path}: the robot has no floor to stand on; name a scene that includes it"
            )
        # The actuators that drive one joint each. Other actuators are left alone.
        self.actuators = [
            actuator
            for actuator in range(len(self.model.actuator_trntype))
            if (joint := anatomy.driven_joint(self.model, actuator)) is not None
            and self.model.jnt_type[joint] in _ONE_AXIS
        ]
        if not self.actuators:
            raise InputError(f"{path}: no actuator drives a joint")
        self._rough_models: dict[float, mujoco.MjModel] = {}

    @property
    def floor(self) -> int | None:
        """The plane that the robot stands on, if its ground is that alone."""
        grounds = {footing.ground for footing in self.footings}
        has_terrain = mujoco.mjtGeom.mjGEOM_HFIELD in self.model.geom_type[list(grounds)]
        first = self.footings[0].ground
        return first if anatomy.is_plane(self.model, first) and not has_terrain else None

    def rough_model(self, seconds: float) -> mujoco.MjModel:
        """The model with a field of bumps that is wide enough for an episode of this length."""
        if seconds not in self._rough_models and self.floor is not None:
            self._rough_models[seconds] = terrain.with_bumps(self._spec.copy(), self.floor, seconds)
        return self._rough_models[seconds]

    @cached_property
    def facts(self) -> dict[str, Any]:
        """`Scene` in `crates/robot/src/scene.rs` describes these."""
        model = self.model
        free_joint = self.base.joints[0]
        return {
            "timestep": model.opt.timestep,
            "base": {
                "body": int(model.jnt_bodyid[free_joint]),
                "dof": int(model.jnt_dofadr[free_joint]),
            },
            "joints": [self._joint_facts(actuator) for actuator in self.actuators],
            "qpos0": model.qpos0.tolist(),
            "keyframes": [
                {"name": model.key(key).name, "qpos": model.key_qpos[key].tolist()}
                for key in range(model.nkey)
            ],
            "sensors": [self._sensor_facts(sensor) for sensor in range(model.nsensor)],
            "sites": [
                {"name": model.site(site).name, "is_central": self._is_central(body)}
                for site, body in enumerate(model.site_bodyid)
            ],
            "skeleton": skeleton(model, self.base),
        }

    def _joint_facts(self, actuator: int) -> dict[str, Any]:
        model = self.model
        joint = model.actuator_trnid[actuator, 0]
        dof = model.jnt_dofadr[joint]
        driven_dofs = model.jnt_dofadr[model.actuator_trnid[self.actuators, 0]].tolist()
        parent = model.dof_parentid[dof]
        while parent >= 0 and parent not in driven_dofs:
            parent = model.dof_parentid[parent]
        return {
            "name": model.joint(joint).name,
            "actuator": model.actuator(actuator).name,
            "qpos": int(model.jnt_qposadr[joint]),
            "dof": int(dof),
            "control": int(model.actuator_ctrladr[actuator]),
            "parent": driven_dofs.index(parent) if parent >= 0 else None,
            "is_servo": bool(model.actuator_biasprm[actuator, 1] < 0),
            "armature": float(model.dof_armature[dof] + model.actuator_armature[actuator]),
            "range": model.jnt_range[joint].tolist() if model.jnt_limited[joint] else None,
        }

    def _sensor_facts(self, sensor: int) -> dict[str, Any]:
        model = self.model
        kind = mujoco.mjtObj(model.sensor_objtype[sensor])
        owners = {
            mujoco.mjtObj.mjOBJ_SITE: model.site_bodyid,
            mujoco.mjtObj.mjOBJ_BODY: np.arange(model.nbody),
            mujoco.mjtObj.mjOBJ_XBODY: np.arange(model.nbody),
        }
        body = owners[kind][model.sensor_objid[sensor]] if kind in owners else 0
        return {
            "name": model.sensor(sensor).name,
            "kind": mujoco.mjtSensor(model.sensor_type[sensor]).name.partition("_")[2].lower(),
            "address": int(model.sensor_adr[sensor]),
            "size": int(model.sensor_dim[sensor]),
            "is_central": self._is_central(body),
        }

    def _is_central(self, body: int) -> bool:
        model = self.model
        is_of_robot = model.body_treeid[body] == model.body_treeid[self.base.body]
        carried = model.body_subtreemass[model.body_weldid[body]]
        return bool(
            is_of_robot and carried >= _TRUNK_SHARE * model.body_subtreemass[self.base.body]
        )


def _with_motors(spec: mujoco.MjSpec) -> mujoco.MjModel:
    """mjlab's models have no actuators, since it adds them from Python."""
    for joint in spec.joints:
        if joint.name and int(joint.type) in _ONE_AXIS:
            spec.add_actuator(name=joint.name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    return spec.compile()


def _ignore(warning: str) -> None:
    pass
