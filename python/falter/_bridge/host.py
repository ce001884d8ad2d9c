"""What the Rust side calls when it needs Python."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from falter._episodes.pool import EpisodePool
from falter._episodes.setup import Setup
from falter._support.conversion import to_plain
from falter._support.importing import import_extra, resolve
from falter._support.tracebacks import as_broken_error, describe_error
from falter._trainers.pool import TrainerPool
from falter._video.pool import FilmPool
from falter._video.reel import Reel
from falter.errors import BrokenError, InputError

# The settings that say how an agent is run. One in Python may have no use for them.
_AGENT_SETTINGS = ("stochastic", "no_normalize", "wrapped", "observation_keys", "rescale_actions")


class Host:
    """Holds what the user passed as Python objects, for which Rust has only labels.

    `objects` are the parts of the test, by their setting's name. `constraints` are the functions
    among the constraints, and `methods` the strategies and classifiers, by label. `agent_names`
    says what Rust calls `agent` and `against`. Rust keeps with the run any agent file that lies in
    `scratch`, since that folder lasts only as long as the call.
    """

    def __init__(
        self,
        objects: dict[str, Any] | None = None,
        constraints: Sequence[Callable[[dict[str, Any]], bool]] = (),
        methods: dict[str, Any] | None = None,
        agent_names: dict[str, Any] | None = None,
        scratch: Path | None = None,
    ) -> None:
        self.scratch = scratch
        self.starts_from_stored_test = False
        self._agent_names = agent_names or {}
        self._objects = objects or {}
        self._methods = methods or {}
        self._reels: dict[int, Reel] = {}
        self.constraints = constraints
        self.has_functions = bool(self._objects)
        self.object_names = sorted(
            [*self._objects, *self._methods, *(["constraints"] if constraints else [])]
        )

    def say(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)

    def allows(self, scenario: dict[str, Any]) -> bool:
        try:
            return all(constraint(scenario) for constraint in self.constraints)
        except Exception as error:
            raise BrokenError(
                f"a constraint raised on {scenario}:\n{describe_error(error)}"
            ) from None

    def connect(self, request: dict[str, Any]) -> EpisodePool | FilmPool:
        """Starts the workers that play a test's episodes."""
        settings = request["settings"]
        setup = self._setup(request)
        if settings.get("is_filmed"):
            return FilmPool(setup, settings["workers"], settings["episode_timeout"], self._reels)
        return EpisodePool(setup, settings["workers"], settings["ray"], settings["episode_timeout"])

    def _setup(self, request: dict[str, Any]) -> Setup:
        settings = request["settings"]
        objects = self._objects
        agent: Any = (
            None if request["agent_form"] == "none" else self._agent_called(settings["agent"])
        )
        as_released = settings["edition"] == 1
        # An object that is given to a stored test is run as it should be. Only resuming is not.
        is_new_agent = self.starts_from_stored_test and not isinstance(agent, str)
        if request["agent_form"] == "graph":
            agent = (os.path.abspath(agent), Path(agent).read_bytes())
        return Setup(
            env=objects.get("env", request["native"] or _from_script(settings["env"])),
            is_native=request["native"] is not None,
            constructor=objects.get("constructor", settings["constructor"] or {}),
            robot=settings["robot"],
            term_functions=objects.get("robot", {}),
            routes=request["routes"],
            curves=request["curves"],
            own_disturbances=request["own_disturbances"] | objects.get("disturb", {}),
            apply=objects.get("apply", _from_script(settings["apply"])),
            max_steps=settings["max_steps"],
            sample=request["sample"],
            agent=agent,
            agent_form=request["agent_form"],
            stochastic=bool(settings["stochastic"]),
            user_judges=request["user_judges"] or "failure" in objects,
            failure_rule=settings.get("failure") or {},
            failure=objects.get("failure"),
            margin=objects.get("margin"),
            kind=objects.get("kind"),
            as_released=as_released,
            agent_as_released=as_released and not is_new_agent,
            judges_as_released=as_released and not self.starts_from_stored_test,
            agent_settings=[name for name in _AGENT_SETTINGS if settings.get(name)],
            agent_batch=settings.get("agent_batch") or 1,
            no_checks=bool(settings.get("no_checks")),
        )

    def open_robot(self, scene: str, table: dict[str, Any], agent: dict[str, Any] | None) -> Any:
        """A `Bench` for `falter diagnose`. `agent` holds the agent's settings."""
        from falter._episodes.robots import open_bench

        if agent is not None:
            agent["agent"] = self._objects.get("agent", agent["agent"])
        return open_bench(scene, table, self._objects.get("robot", {}), agent)

    def _agent_called(self, name: str) -> Any:
        """The object that has this label. Any other name stands for itself, wherever it is from."""
        if not name.startswith("object:"):
            return name
        for role, label in self._agent_names.items():
            if label == name:
                return self._objects[role]
        raise InputError(f"the agent was a Python object ({name}), so pass it again")

    def trainers(self, settings: dict[str, Any]) -> TrainerPool:
        """Starts the workers that hold a trainer."""
        trainer = self._objects.get("trainer", settings["trainer"])
        return TrainerPool(trainer, settings["workers"], settings["ray"], settings["timeout"])

    def inspect(self, settings: dict[str, Any], observations: list[Any]) -> Any:
        from falter._agents.inspection import inspect_agent

        return to_plain(inspect_agent(settings, observations), "the agent's actions")

    def play(self, settings: dict[str, Any], seed: int, episodes: list[list[Any]]) -> Any:
        from falter._agents.inspection import play_agent

        return to_plain(play_agent(settings, seed, episodes), "the agent's actions")

    def require_clip_format(self, ending: str) -> None:
        import_extra("PIL", "pillow")
        if ending == "mp4":
            import_extra("imageio_ffmpeg", "imageio-ffmpeg")

    def encode_clip(self, clip: dict[str, Any]) -> tuple[bytes, int, float]:
        from falter._video.clip import encode

        return encode(clip, self._reels)

    def add_module_folder(self, config_folder: str | Path | None) -> None:
        """Lets modules be found in this folder, and in the current one."""
        for folder in (os.getcwd(), config_folder):
            if folder and os.path.abspath(folder) not in sys.path:
                sys.path.insert(0, os.path.abspath(folder))

    def add_fallback_folder(self, folder: str | Path) -> None:
        """Lets modules be found in this folder where the current one lacks them."""
        self.add_module_folder(None)
        if os.path.abspath(folder) not in sys.path:
            sys.path.insert(sys.path.index(os.getcwd()) + 1, os.path.abspath(folder))

    def strategy(self, name: str) -> Any:
        from falter._bridge.extensions import StrategyMaker

        return StrategyMaker(self._method(name, "strategy"))

    def classifier(self, name: str) -> Any:
        from falter._bridge.extensions import Classifier

        return Classifier(self._method(name, "classifier"))

    def _method(self, name: str, what: str) -> Any:
        with as_broken_error(f"the {what} broke"):
            return self._methods[name] if name in self._methods else resolve(name)


def _from_script(name: Any) -> Any:
    """What `py:__main__:NAME` names, since a worker has another `__main__`. Others are left."""
    return resolve(name) if isinstance(name, str) and name.startswith("py:__main__:") else name
