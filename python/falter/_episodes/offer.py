"""What an environment has that can be disturbed or watched."""

import sys
from numbers import Real
from typing import Any

from falter._episodes import flattening
from falter._episodes.environments import Environment


def sources_of(env: Any) -> list[Any]:
    """The objects that disturb this environment from within, or supply signals from it.

    An environment may have one of its own, as `falter_source`; docs/disturbances.md lists what it
    may define. One that holds a MuJoCo model gets another, for its physics.
    """
    sources = [getattr(getattr(env, "unwrapped", env), "falter_source", None)]
    if "mujoco" in sys.modules:
        from falter._mujoco.physics import source_for

        sources.insert(0, source_for(env))
    return [source for source in sources if source is not None]


def offer_of(environment: Environment) -> dict[str, Any]:
    """An `Offer` of the crate `falter-disturb`."""
    env = environment.env
    core = getattr(env, "unwrapped", env)
    spec = getattr(env, "spec", None)
    action_space = getattr(env, "action_space", None)
    action = flattening.shape_of(action_space)
    limits: tuple[Any, ...] = (
        environment.max_steps,
        getattr(spec, "max_episode_steps", None),
        getattr(core, "max_episode_steps", None),
    )
    offer: dict[str, Any] = {
        "observation": flattening.shape_of(getattr(env, "observation_space", None)),
        "action": action,
        "action_entries": flattening.entries_of(action_space) if action else [],
        "seconds_per_step": _seconds_per_step(core),
        "max_steps": min((int(limit) for limit in limits if _positive(limit)), default=None),
        "has_info": True,
        # Gymnasium's walking tasks end an episode when the robot is no longer "healthy".
        "terminates_on_failure": hasattr(type(core), "is_healthy"),
        "solved_return": getattr(spec, "reward_threshold", None),
        "disturbances": {},
        "refusals": {},
        "signals": [],
        "plotted_signals": [],
    }
    for source in sources_of(env):
        offer["disturbances"].update(getattr(source, "disturbances", {}))
        offer["refusals"].update(getattr(source, "refusals", {}))
        offer["signals"].extend(getattr(source, "signal_names", ()))
        offer["plotted_signals"].extend(getattr(source, "plotted_signals", ()))
    return offer


def _positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < float("inf")


def _seconds_per_step(core: Any) -> float | None:
    """Gymnasium has no name for this, so these are the ones that its own environments use."""
    for name in ("dt", "tau"):
        if _positive(seconds := getattr(core, name, None)):
            return float(seconds)  # type: ignore[arg-type]
    if callable(timestep := getattr(core, "control_timestep", None)):
        return float(timestep())
    metadata = getattr(core, "metadata", None)
    rate = metadata.get("render_fps") if isinstance(metadata, dict) else None
    return 1 / rate if rate and _positive(rate) else None
