"""What a model's parts are for: which body is the base, and what touches the floor."""

from collections.abc import Iterator
from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.typing import NDArray

_FREE = int(mujoco.mjtJoint.mjJNT_FREE)
_SLIDE = int(mujoco.mjtJoint.mjJNT_SLIDE)
_ON_JOINT = (int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT))
# A link with less than this share of the mass below it only carries joints.
_MASSLESS_SHARE = 0.01


@dataclass(frozen=True)
class Base:
    """The body that the rest of a robot hangs from, where that can move through the world."""

    body: int
    # The free joint, or the slides of a planar model, between it and the world.
    joints: list[int]


@dataclass(frozen=True)
class Footing:
    """Two geoms that can touch, and the coefficient of sliding friction between them."""

    foot: int
    ground: int
    friction: float


def find_base(model: mujoco.MjModel) -> Base | None:
    """The base of the heaviest driven mechanism. A loose ball or box is not driven."""
    roots = [
        body
        for body in range(1, model.nbody)
        if model.body_jntnum[body] and model.body_weldid[model.body_parentid[body]] == 0
    ]
    driven = {model.body_treeid[body] for body in _driven_bodies(model)}
    roots = [root for root in roots if model.body_treeid[root] in driven] or roots
    if not roots:
        return None
    chain = [max(roots, key=lambda root: model.body_subtreemass[root])]
    while _only_carries_joints(model, chain[-1]):
        chain.append(max(_children(model, chain[-1]), key=lambda b: model.body_subtreemass[b]))
    joints = [
        joint
        for joint in range(model.njnt)
        if model.jnt_bodyid[joint] in chain and model.jnt_type[joint] in (_FREE, _SLIDE)
    ]
    return Base(chain[-1], joints) if joints else None


def driven_joint(model: mujoco.MjModel, actuator: int) -> int | None:
    if model.actuator_trntype[actuator] in _ON_JOINT:
        return int(model.actuator_trnid[actuator, 0])
    return None


def _driven_bodies(model: mujoco.MjModel) -> list[int]:
    bodies = []
    for actuator, kind in enumerate(model.actuator_trntype):
        if (joint := driven_joint(model, actuator)) is not None:
            bodies.append(model.jnt_bodyid[joint])
        elif kind == mujoco.mjtTrn.mjTRN_SITE:
            bodies.append(model.site_bodyid[model.actuator_trnid[actuator, 0]])
    return bodies


def _children(model: mujoco.MjModel, body: int) -> list[int]:
    return [int(child) for child in np.flatnonzero(model.body_parentid == body)]


def _only_carries_joints(model: mujoco.MjModel, body: int) -> bool:
    is_light = model.body_mass[body] < _MASSLESS_SHARE * model.body_subtreemass[body]
    return bool(is_light) and len(_children(model, body)) == 1


def push_axes(
    model: mujoco.MjModel, data: mujoco.MjData, base: Base
) -> list[tuple[int, NDArray[np.float64]]]:
    """Each entry of `qvel` that moves the base across the ground, with its direction in x and y."""
    axes = []
    for joint in base.joints:
        dof = int(model.jnt_dofadr[joint])
        if model.jnt_type[joint] == _FREE:
            axes += [(dof, np.array([1.0, 0.0])), (dof + 1, np.array([0.0, 1.0]))]
        elif np.any(np.abs(data.xaxis[joint, :2]) > 1e-9):
            axes.append((dof, data.xaxis[joint, :2].copy()))
    return axes


def body_size(model: mujoco.MjModel, data: mujoco.MjData, base: Base) -> float:
    """How far the mechanism reaches from its base, in m. For a walker it is a leg's length."""
    geoms = model.body_treeid[model.geom_bodyid] == model.body_treeid[base.body]
    offsets = data.geom_xpos[geoms] - data.xpos[base.body]
    reaches = np.linalg.norm(offsets, axis=1) + model.geom_rbound[geoms]
    return float(reaches.max()) if reaches.size else float(model.stat.extent)


def has_friction(model: mujoco.MjModel) -> bool:
    """Whether any two geoms can touch in a contact that has sliding friction."""
    if model.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_CONTACT:
        return False
    if np.any(model.pair_dim > 1) or model.nflex:
        return True
    welds = model.body_weldid[model.geom_bodyid]
    for geom in np.flatnonzero(model.geom_condim > 1):
        if np.any(_can_touch(model, int(geom)) & (welds != welds[geom])):
            return True
    return False


def _can_touch(model: mujoco.MjModel, geom: int) -> NDArray[np.bool_]:
    one_way = model.geom_contype[geom] & model.geom_conaffinity
    other_way = model.geom_conaffinity[geom] & model.geom_contype
    return np.asarray((one_way | other_way) != 0)


def footings(model: mujoco.MjModel, data: mujoco.MjData, base: Base) -> Iterator[Footing]:
    """Each geom of the robot with each fixed geom that it can touch: planes and low ones first."""
    moving = model.body_treeid[model.geom_bodyid] == model.body_treeid[base.body]
    fixed = model.body_weldid[model.geom_bodyid] == 0
    feet = sorted(np.flatnonzero(moving), key=lambda geom: data.geom_xpos[geom, 2])
    for ground in sorted(np.flatnonzero(fixed), key=lambda geom: model.geom_type[geom]):
        for foot in feet:
            if (friction := _contact_friction(model, int(foot), int(ground))) is not None:
                yield Footing(int(foot), int(ground), friction)


def is_plane(model: mujoco.MjModel, geom: int) -> bool:
    return bool(model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_PLANE)


def _contact_friction(model: mujoco.MjModel, one: int, other: int) -> float | None:
    for pair in range(model.npair):
        if {model.pair_geom1[pair], model.pair_geom2[pair]} == {one, other}:
            return float(model.pair_friction[pair, 0])
    if not _can_touch(model, one)[other]:
        return None
    frictions = model.geom_friction[[one, other], 0]
    priorities = model.geom_priority[[one, other]]
    if priorities[0] != priorities[1]:
        return float(frictions[priorities.argmax()])
    # These are in the order of the option `fricmix`.
    mixes = (frictions.max(), np.sqrt(frictions.prod()), frictions.min())
    return float(mixes[getattr(model.opt, "fricmix", 0)])
