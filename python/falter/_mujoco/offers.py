"""Which physics disturbances apply to a model, and their default ranges."""

import math
from typing import Any

import mujoco
import numpy as np

from falter._mujoco import anatomy
from falter._mujoco.editing import damping_arrays

Declaration = dict[str, Any]

_EARTH_GRAVITY = 9.81
# The speed that topples a body grows as sqrt(g × size). This share of it is a hard shove: about
# 2 m/s for a body of a person's size.
_HARDEST_PUSH = 0.65
_HEAVIEST_PAYLOAD = 0.5  # of the robot's mass
_FARTHEST_SHIFT = 0.1  # of its size
# The earliest, usual and latest moments of a push, as shares of an episode. The gait has settled
# by the first, and the last leaves time to fall.
_PUSH_MOMENTS = (0.1, 0.3, 0.6)
# From this version on, `mj_setConst` brings a body's frames and collision boxes up to date.
_MOVES_CENTRES_OF_MASS = 3_016_000
_SCALABLE_GAINS = ("FIXED", "AFFINE", "MUSCLE", "PID", "SO3")
_SCALABLE_BIASES = ("NONE", "AFFINE", "MUSCLE", "SO3")


def number(about: str, bounds: tuple[float, float], nominal: float, **more: Any) -> Declaration:
    """A field with its default range. `least` and `most` bound a range of the user's own."""
    return {"about": about, "low": bounds[0], "high": bounds[1], "nominal": nominal, **more}


def rounded(value: float) -> float:
    """To two significant figures, as a person would write a range."""
    return float(f"{value:.2g}")


def usual_push_time(seconds: float) -> float:
    return rounded(_PUSH_MOMENTS[1] * seconds)


def at_rest(model: mujoco.MjModel) -> mujoco.MjData:
    """The positions of the model's parts in its reference pose."""
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    return data


def refusals(model: mujoco.MjModel) -> dict[str, str]:
    """The disturbances that would do nothing to this model, each with the reason."""
    reasons = {}
    base = anatomy.find_base(model)
    if base is None:
        for name in ("push", "payload", "com_shift"):
            reasons[name] = "the model's base is fixed to the world"
    else:
        if not anatomy.push_axes(model, at_rest(model), base):
            reasons["push"] = "the model's base cannot move across the ground"
        if mujoco.mj_version() < _MOVES_CENTRES_OF_MASS:
            reasons["com_shift"] = "it needs MuJoCo 3.16 or later"
        elif model.body_simple[base.body]:
            reasons["com_shift"] = (
                "MuJoCo compiled the base as a simple body, whose centre of mass cannot move; "
                'give it `simple="false"`'
            )
    if not anatomy.has_friction(model):
        reasons["friction"] = "the model has no contact with sliding friction"
    if model.nu == 0:
        reasons["motor_strength"] = "the model has no actuators"
    elif not _has_scalable_actuators(model):
        reasons["motor_strength"] = "an actuator's force comes from a plugin, callback or DC motor"
    if not any(getattr(model, name).any() for name in damping_arrays(model)):
        reasons["joint_damping"] = "the model's joints have no damping"
    is_weightless = model.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_GRAVITY
    if is_weightless or not model.opt.gravity.any():
        reasons["slope"] = "the model has no gravity"
    return reasons


def _has_scalable_actuators(model: mujoco.MjModel) -> bool:
    gains = {mujoco.mjtGain(kind).name.partition("_")[2] for kind in model.actuator_gaintype}
    biases = {mujoco.mjtBias(kind).name.partition("_")[2] for kind in model.actuator_biastype}
    has_plugin = bool(np.any(model.actuator_plugin >= 0))
    return gains <= set(_SCALABLE_GAINS) and biases <= set(_SCALABLE_BIASES) and not has_plugin


def declarations(model: mujoco.MjModel, seconds: float) -> dict[str, Declaration]:
    """The disturbances that apply, for episodes of this length."""
    friction = number("multiplies sliding friction", (0.15, 1.5), 1.0, least=0.0)
    listed = {"friction": friction}
    if (base := anatomy.find_base(model)) is not None:
        data = at_rest(model)
        size = anatomy.body_size(model, data, base)
        heaviest = rounded(_HEAVIEST_PAYLOAD * model.body_subtreemass[base.body])
        lightest = -0.9 * float(model.body_mass[base.body])
        shift = rounded(_FARTHEST_SHIFT * size)
        if (footing := next(anatomy.footings(model, data, base), None)) is not None:
            friction["coefficient"] = footing.friction
        listed = {
            "push": _push(size, seconds),
            "friction": friction,
            "payload": number("kg added to the base", (0.0, heaviest), 0.0, least=lightest),
            "com_shift": number(
                "m that the base's centre of mass moves ahead", (-shift, shift), 0.0
            ),
        }
    listed |= {
        "mass_scale": number("multiplies every mass and inertia", (0.7, 1.4), 1.0, least=0.001),
        "motor_strength": number("multiplies every actuator's force", (0.5, 1.3), 1.0, least=0.0),
        "joint_damping": number("multiplies the joints' damping", (0.3, 3.0), 1.0, least=0.0),
        "slope": number("degrees uphill towards +x", (-12.0, 12.0), 0.0, least=-90.0, most=90.0),
    }
    refused = refusals(model)
    return {name: declared for name, declared in listed.items() if name not in refused}


def _push(size: float, seconds: float) -> Declaration:
    hardest = rounded(_HARDEST_PUSH * math.sqrt(_EARTH_GRAVITY * size))
    earliest, usual, latest = (rounded(share * seconds) for share in _PUSH_MOMENTS)
    details = {
        "push_time": {"low": earliest, "high": latest, "nominal": usual},
        "push_direction": {"type": "angle"},
    }
    about = "m/s added to the base's velocity, once"
    return number(about, (0.0, hardest), 0.0, details=details, moment="push_time", constant=True)
