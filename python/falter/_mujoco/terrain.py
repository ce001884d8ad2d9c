"""Random bumps in a flat floor.

The floor stays, and a height field beneath it rises through it in places. So the contact between
bumps is the scene's own, and low bumps change little.
"""

import zlib

import mujoco
import numpy as np

HIGHEST_BUMP = 0.5

_NAME = "falter bumps"
_CELL = 0.15  # m
# How far the field reaches from the start: this many metres a second, within these bounds.
_FASTEST = 2.0
_REACHES = (5.0, 60.0)
# The field's level of zero lies this far under the floor, in m.
_DEPTH = HIGHEST_BUMP
# The floor is flat this far around the start, so that no foot begins inside a bump.
_CLEARING = 0.6
_CONTACT_ATTRIBUTES = ("condim", "friction", "solref", "solimp", "margin", "gap")


def with_bumps(spec: mujoco.MjSpec, floor_id: int, seconds: float) -> mujoco.MjModel:
    """Compiles the scene with a height field that touches whatever its floor touches."""
    spec.compile()
    floor = next(geom for geom in spec.geoms if geom.id == floor_id)
    half = round(float(np.clip(_FASTEST * seconds, *_REACHES)) / _CELL)
    side = 2 * half + 1
    spec.add_hfield(
        name=_NAME,
        nrow=side,
        ncol=side,
        size=[half * _CELL, half * _CELL, _DEPTH + HIGHEST_BUMP, 0.1],
        userdata=np.zeros(side * side),
    )
    # It goes in a body of its own, after the others, so that no geom's number changes.
    holder = spec.worldbody.add_body(pos=[0, 0, floor.pos[2] - _DEPTH])
    bumps = holder.add_geom(name=_NAME, type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname=_NAME)
    for name in (*_CONTACT_ATTRIBUTES, "contype", "conaffinity", "priority"):
        setattr(bumps, name, getattr(floor, name))
    bumps.rgba = [0.6, 0.55, 0.45, 1.0]
    for pair in list(spec.pairs):
        if floor.name in (pair.geomname1, pair.geomname2):
            other = pair.geomname2 if pair.geomname1 == floor.name else pair.geomname1
            twin = spec.add_pair(geomname1=other, geomname2=_NAME)
            for name in _CONTACT_ATTRIBUTES:
                setattr(twin, name, getattr(pair, name))
    return spec.compile()


def raise_bumps(model: mujoco.MjModel, height: float, seed: int) -> None:
    """Each corner of the grid gets a height from -`height` to `height` above the floor."""
    field = model.hfield(_NAME).data
    random = np.random.default_rng([seed, zlib.crc32(b"roughness")])
    heights = random.uniform(-height, height, field.shape)
    middle = len(field) // 2
    clearing = slice(middle - round(_CLEARING / _CELL), middle + round(_CLEARING / _CELL) + 1)
    heights[clearing, clearing] = -_DEPTH
    field[:] = (heights + _DEPTH) / (_DEPTH + HIGHEST_BUMP)
