"""What the Rust side calls when it needs Python."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from falter._crew import Crew
from falter._importing import resolve
from falter._plain import blaming, describe_error, to_json
from falter._recipe import Recipe, TrainerRecipe
from falter._trainers import Trainers
from falter.errors import BrokenError


class Host:
    """`objects` holds what was passed to the Python API in place of a name or a formula.

    `other_agent` is the name that a comparison's second agent goes by.
    """

    def __init__(
        self,
        objects: dict[str, Any] | None = None,
        constraints: Sequence[Callable[[dict[str, Any]], bool]] = (),
        methods: dict[str, Any] | None = None,
        other_agent: object = None,
    ) -> None:
        self._other_agent = other_agent
        self._objects = objects or {}
        self._methods = methods or {}
        self.constraints = constraints
        self.has_functions = bool(self._objects)
        self.object_names = sorted(
            [*self._objects, *self._methods, *["constraints"][: len(constraints)]]
        )

    def say(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)

    def allows(self, scenario: str) -> bool:
        try:
            return all(constraint(json.loads(scenario)) for constraint in self.constraints)
        except Exception as error:
            raise BrokenError(
                f"a constraint raised on {scenario}:\n{describe_error(error)}"
            ) from None

    def connect(self, request_json: str) -> Crew:
        request, objects = json.loads(request_json), self._objects
        settings = request["settings"]
        agent = objects.get(
            "against" if settings["agent"] == self._other_agent else "agent", settings["agent"]
        )
        if request["agent_form"] == "graph":
            agent = (os.path.abspath(agent), Path(agent).read_bytes())
        recipe = Recipe(
            env=objects.get("env", request["native"] or settings["env"]),
            is_native=request["native"] is not None,
            constructor=objects.get("constructor", settings["constructor"]),
            routes=request["routes"],
            apply=objects.get("apply", settings["apply"]),
            max_steps=settings["max_steps"],
            sample=request["sample"],
            agent=agent,
            agent_form=request["agent_form"],
            stochastic=settings["stochastic"],
            user_judges=request["user_judges"] or "failure" in objects,
            failure=objects.get("failure"),
            margin=objects.get("margin"),
            kind=objects.get("kind"),
        )
        return Crew(recipe, settings["workers"], settings["ray"], settings["episode_timeout"])

    def trainers(self, settings_json: str) -> Trainers:
        settings = json.loads(settings_json)
        recipe = TrainerRecipe(self._objects.get("trainer", settings["trainer"]))
        return Trainers(recipe, settings["workers"], settings["ray"], settings["timeout"])

    def inspect(self, settings_json: str, observations: str) -> str:
        from falter._agents import inspect_agent

        settings = json.loads(settings_json)
        self.add_module_folder(settings["config_folder"])
        return to_json(inspect_agent(settings, json.loads(observations)), "the agent's actions")

    def add_module_folder(self, config_folder: str | Path | None) -> None:
        for folder in (os.getcwd(), config_folder):
            if folder and os.path.abspath(folder) not in sys.path:
                sys.path.insert(0, os.path.abspath(folder))

    def add_fallback_folder(self, folder: str | Path) -> None:
        self.add_module_folder(None)
        if os.path.abspath(folder) not in sys.path:
            sys.path.insert(sys.path.index(os.getcwd()) + 1, os.path.abspath(folder))

    def strategy(self, name: str) -> Any:
        from falter._extensions import StrategyMaker

        return StrategyMaker(self._method(name, "strategy"))

    def classifier(self, name: str) -> Any:
        from falter._extensions import Classifier

        return Classifier(self._method(name, "classifier"))

    def _method(self, name: str, what: str) -> Any:
        with blaming(f"the {what} broke"):
            return self._methods[name] if name in self._methods else resolve(name)
