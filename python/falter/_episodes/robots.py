"""A `mujoco:` environment, as the episode loop and `falter diagnose` need it."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from falter._agents.files import FilePolicy
from falter._agents.python import PythonAgent
from falter._episodes import delivery
from falter._episodes.environments import Step
from falter._episodes.setup import Setup, Trial
from falter._support.importing import import_extra, resolve
from falter._support.tracebacks import as_broken_error
from falter._workers.protocol import Reply
from falter.errors import InputError

if TYPE_CHECKING:
    from falter._mujoco.bench import Bench
    from falter._mujoco.scene import Scene

PREFIX = "mujoco:"

Functions = dict[str, Callable[..., Any]]


def is_scene(env: Any) -> bool:
    return isinstance(env, str) and env.startswith(PREFIX)


def open_scene(path: str) -> "Scene":
    import_extra("mujoco")
    from falter._mujoco.scene import Scene

    return Scene(path)


def term_functions(table: Mapping[str, Any], given: Functions) -> Functions:
    """The observation's Python terms, by name. `given` has those that were passed as objects."""
    names = [term["term"] for term in table.get("observation", ())]
    return {name: given.get(name) or resolve(name) for name in names if name.startswith("py:")}


def open_bench(
    path: str, table: dict[str, Any], given: Functions, settings: dict[str, Any] | None
) -> "Bench":
    """`settings` are the agent's, with the agent itself where that is an object."""
    scene = open_scene(path)
    from falter._mujoco.bench import Bench

    functions = term_functions(table, given)
    with as_broken_error("the agent or a term could not be made"):
        return Bench(scene, functions, None if settings is None else _policy(settings))


def _policy(settings: dict[str, Any]) -> FilePolicy | PythonAgent:
    agent = settings["agent"]
    if not isinstance(agent, str) or agent.startswith("py:"):
        return PythonAgent(agent, stochastic=False)
    options = {key: settings[key] for key in ("vecnormalize", "action_output", "activation")}
    return FilePolicy(agent, **options)


class RobotEnvironment:
    def __init__(self, setup: Setup) -> None:
        scene = open_scene(setup.env.removeprefix(PREFIX))
        from falter._mujoco.robot import Robot

        self._setup = setup
        self._apply = resolve(setup.apply) if isinstance(setup.apply, str) else setup.apply
        if "function" in setup.routes.values() and self._apply is None:
            raise InputError('a field has via = "function", but no `apply` function is given')
        self.env = Robot(scene, setup.robot, term_functions(setup.robot, setup.term_functions))
        self.arguments: dict[str, Any] = {}
        self.max_steps = setup.max_steps

    def reset(self, trial: Trial) -> tuple[Any, dict[str, Any]]:
        scenario = delivery.at_start(trial["scenario"], self._setup.curves)
        delivery.set_attributes(
            self.env, delivery.routed(scenario, self._setup.routes, "attribute")
        )
        if self._apply is not None:
            self._apply(self.env, scenario)
        return self.env.reset()

    def step(self, action: Any) -> Step:
        return self.env.step(action)

    def version(self) -> str:
        return f"MuJoCo {import_extra('mujoco').__version__}"

    def close(self) -> None:
        self.env.close()

    def drawing(self) -> dict[str, Any]:
        """A `Robot` of the crate `falter-report`."""
        points = self.env.walker.scene.facts["skeleton"]
        return {"parents": [point["parent"] for point in points], "seconds_per_step": self.env.dt}

    def ending(self) -> Reply:
        """What the robot itself says of a finished episode, which may have been cut short."""
        controller = self.env.walker.controller
        info = self.env.summary()
        return {
            "outcome": "fell" if info["fall"] else "stayed up",
            "info": info,
            "margin": controller.margin(),
            "kind": info["fall"],
            "trajectory": controller.trajectory(),
        }
