"""The signals that need more of MuJoCo's state than observations do."""

import math

import numpy as np

from falter._mujoco.rig import Rig


def torque_share(rig: Rig) -> float:
    """The largest share of its limit that a joint used in the last physics step."""
    model, data = rig.model, rig.data
    forces = data.actuator_force[model.actuator_outadr[rig.actuators]]
    controls = model.actuator_ctrladr[rig.actuators]
    is_motor = ~model.actuator_biasprm[rig.actuators, :3].any(axis=1)
    usages = [
        (
            forces,
            model.actuator_forcerange[rig.actuators],
            model.actuator_forcelimited[rig.actuators],
        ),
        (
            data.qfrc_actuator[rig.dofs],
            model.jnt_actfrcrange[rig.joints],
            model.jnt_actfrclimited[rig.joints],
        ),
        (
            data.ctrl[controls],
            model.actuator_ctrlrange[controls],
            model.actuator_ctrllimited[controls] & is_motor,
        ),
    ]
    largest = 0.0
    for used, ranges, is_limited in usages:
        limits = np.where(used < 0, ranges[:, 0], ranges[:, 1])
        counts = is_limited.astype(bool) & (limits != 0)
        largest = (used[counts] / limits[counts]).max(initial=largest)
    return min(float(largest), 1.0)


def joint_limit_gap(rig: Rig) -> float:
    """How near the nearest joint is to an end of its range, in rad. It is negative beyond one."""
    is_limited = rig.model.jnt_limited[rig.joints].astype(bool)
    ranges = rig.model.jnt_range[rig.joints[is_limited]]
    angles = rig.data.qpos[rig.positions[is_limited]]
    return float(np.minimum(angles - ranges[:, 0], ranges[:, 1] - angles).min(initial=math.pi))


def foot_slip(rig: Rig) -> float:
    """The greatest speed at which a point of the robot slides over the ground, in m/s."""
    model, data = rig.model, rig.data
    contacts = data.contact
    bodies = model.geom_bodyid[contacts.geom]
    is_of_robot = model.body_treeid[bodies] == model.dof_treeid[rig.dofs[0]]
    is_ground = model.body_weldid[bodies] == 0
    touches = is_of_robot.any(axis=1) & is_ground.any(axis=1) & (contacts.dist <= 0)
    feet = bodies[touches][is_of_robot[touches]]
    # `cvel` holds a body's spin, and its velocity at the robot's centre of mass.
    arms = contacts.pos[touches] - data.subtree_com[model.body_rootid[feet]]
    velocities = data.cvel[feet, 3:] + np.cross(data.cvel[feet, :3], arms)
    tangents = contacts.frame[touches].reshape(-1, 3, 3)[:, 1:]
    sliding = np.einsum("cij,cj->ci", tangents, velocities)
    return float(np.linalg.norm(sliding, axis=1).max(initial=0.0))
