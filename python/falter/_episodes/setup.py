"""What Rust and the user's call say about the episodes to play."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from falter.episode import Episode


class Trial(TypedDict):
    """One episode to play."""

    scenario: dict[str, Any]
    slots: list[float]  # the scenario as a native environment takes it
    reset_seed: int
    seed: int  # the agent's
    fresh: bool  # whether to make the environment anew
    plan: bytes  # the disturbances, signals and rules, packed; empty for a test with none


@dataclass
class Setup:
    """What every episode of a test shares."""

    env: Any  # a name, a factory or an instance
    is_native: bool
    constructor: dict[str, Any]
    robot: dict[str, Any]  # the `[robot]` table of a `mujoco:` environment
    term_functions: dict[str, Callable[..., Any]]  # its terms that were passed as objects
    routes: dict[str, str]  # each field's `via`
    curves: list[str]  # those of the fields that vary in time
    own_disturbances: dict[str, Any]  # the user's, each as an object or as the name of one
    apply: Callable[[Any, dict[str, Any]], None] | str | None
    max_steps: int | None
    sample: Trial  # a valid scenario to make the first environment with

    agent: Any  # a name, an object, or an ONNX file's path and content
    # With "none", the workers only say what the environment has to disturb and to watch.
    agent_form: Literal["native", "graph", "python", "none"]
    stochastic: bool
    agent_settings: list[str]  # the names of those that the user has switched on

    user_judges: bool  # whether the user's rule replaces a native environment's own
    failure_rule: dict[str, Any]  # the `[failure]` table, which Rust applies
    failure: Callable[[Episode], bool] | None
    margin: Callable[[Episode], float] | None
    kind: Callable[[Episode], Any] | None

    # Whether the run or the suite is from release 0.1.0, so that no correction may change its
    # episodes. A command that only starts from it judges, and runs a new agent, correctly.
    as_released: bool
    agent_as_released: bool
    judges_as_released: bool

    agent_batch: int = 1  # how many episodes' observations an agent in Python gets in one call
    no_checks: bool = False
