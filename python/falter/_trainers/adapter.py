"""What the adapters of rsl_rl, skrl and Tianshou share: which algorithm a name or a class is, whose
settings have the last word, and what is declared."""

import copy
import importlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from gymnasium.spaces import Box

from falter._support.importing import resolve
from falter._trainers.libraries import plain_name
from falter._trainers.pace import (
    ON_PLANTS,
    PUBLISHED_STEPS,
    Kind,
    Pace,
    falling,
    on_probes,
    pace_for,
    stepping_at,
)
from falter.errors import InputError
from falter.tasks import Task, sample_task

Settings = dict[str, Any]

# Python's words for an argument that a subclass has fixed, or does not take.
_REFUSED = re.compile(r"(?:multiple values for (?:keyword )?|unexpected keyword )argument '(\w+)'")
# An entropy's weight is declared as it is in the probe that measures it.
_MEASURED_IN = {"sac": "entropy", "ppo": "bonus", "a2c": "bonus"}


@dataclass(frozen=True)
class Family:
    """One of a library's algorithms."""

    kind: Kind
    module: str
    name: str  # of its class
    spaces: tuple[type, ...] = (Box,)
    recurrent: bool = False  # whether falter gives it models with memory


class Training(ABC):
    """A library's algorithm, built for one task. A subclass builds it in `__init__`."""

    def __init__(
        self, algorithm: Any, family: Family, task: Task, pace: Pace, settings: Settings
    ) -> None:
        self.algorithm = algorithm
        self.family = family
        self.kind = family.kind
        self.task = task
        self.pace = pace
        self.settings = settings  # the user's

    @abstractmethod
    def gamma(self) -> float: ...

    @abstractmethod
    def declared(self) -> Settings:
        """What the built algorithm may be judged on."""

    @abstractmethod
    def keeps_pace(self) -> bool:
        """Whether it has the settings for which falter knows how many steps are enough."""

    @abstractmethod
    def run(self) -> Any:
        """Trains, and returns the agent. The task's `epochs`, where set, win over the user's."""

    def steps_taken(self) -> int:
        return self.task._steps_taken

    def construct(self, build: Callable[[Settings], Any], chosen: Settings) -> Any:
        """Calls `build` with the user's settings over falter's, less any that a subclass fixes."""
        arguments = chosen | self.settings
        while True:
            try:
                return build(dict(arguments))
            except TypeError as error:
                refused = _REFUSED.search(str(error))
                if not refused or refused[1] not in arguments:
                    raise
                if refused[1] in self.settings:
                    raise InputError(
                        f"{self.algorithm.__name__} has no setting `{refused[1]}`, "
                        "or fixes it itself"
                    ) from None
                del arguments[refused[1]]


class Adapter:
    """A library's algorithm as a `train(task)` function."""

    prefix: ClassVar[str]
    families: ClassVar[dict[str, Family]]
    training: ClassVar[type[Training]]
    # The library's subclasses of those families that need other models or data than theirs.
    unadapted: ClassVar[tuple[str, ...]] = ()

    def __init__(self, algorithm: Any, **settings: Any) -> None:
        if isinstance(algorithm, str) and ":" in algorithm:
            algorithm = resolve(f"py:{algorithm}")
        if isinstance(algorithm, str):
            settings = {"like": algorithm} | settings
            algorithm = self._stock(algorithm)
        if not isinstance(algorithm, type):
            raise InputError(
                f"{algorithm!r} is not a class; name a train(task) function or a Trainer as "
                "py:module:name"
            )
        self._algorithm = algorithm
        self._declares = getattr(algorithm, "declared", {})
        self._settings = dict(getattr(algorithm, "falter_settings", {})) | settings
        self._family = self._named(self._settings.pop("like", None) or self._nearest(algorithm))
        self._envs = self._settings.pop("envs", None)
        if self._envs is not None and not (isinstance(self._envs, int) and self._envs > 0):
            raise InputError(f"envs must be a whole number of 1 or more, not {self._envs!r}")
        self.__name__ = algorithm.__name__

    @cached_property
    def declared(self) -> Settings:
        """Read from a built algorithm, since a subclass may set its own. Its `declared` wins."""
        kind = self._family.kind
        continuous = Box in self._family.spaces
        training = self._build(sample_task("value", continuous))
        declared = training.declared()
        if kind in _MEASURED_IN:
            declared |= self._build(sample_task(_MEASURED_IN[kind], continuous)).declared()
        usual = on_probes(kind, self._family.recurrent)
        if training.keeps_pace() and training.pace.envs <= usual.envs:
            declared["steps"] = usual.steps
        if continuous:
            declared["quick_steps"] = ON_PLANTS[kind].steps
            declared["published_steps"] = PUBLISHED_STEPS
        return declared | dict(self._declares)

    def __call__(self, task: Task) -> Any:
        space = task.make_env().action_space
        if not isinstance(space, self._family.spaces):
            raise NotImplementedError(f"{self.__name__} does not handle {space}")
        training = self._build(task)
        # The rate would reach 0 a round after the last, so that the last round counts too.
        span = (training.pace.rounds(task) + 1) * training.pace.round_steps
        start = training.steps_taken()

        def rate_for(own_rate: float) -> float:
            if task.epochs:
                return training.pace.rate
            return falling(own_rate)(1.0 - (training.steps_taken() - start) / span)

        with stepping_at(rate_for):
            return training.run()

    def _build(self, task: Task) -> Training:
        pace = pace_for(self._family.kind, self._family.recurrent, task, self._envs)
        settings = copy.deepcopy(self._settings)
        training = self.training(self._algorithm, self._family, task, pace, settings)
        if training.gamma() != task.gamma:
            raise ValueError(
                f"the task's discount is {task.gamma}, and the algorithm's {training.gamma()}"
            )
        return training

    def _named(self, name: str) -> Family:
        for known, family in self.families.items():
            if plain_name(known) == plain_name(name):
                return family
        choices = ", ".join(f"{self.prefix}:{known}" for known in self.families)
        raise InputError(
            f"unknown trainer `{self.prefix}:{name}`; the choices are {choices} and "
            f"{self.prefix}:module:Subclass"
        )

    def _stock(self, name: str) -> Any:
        family = self._named(name)
        module = importlib.import_module(family.module)
        if not hasattr(module, family.name):
            raise InputError(f"the installed {self.prefix} has no {family.name}")
        return getattr(module, family.name)

    def _nearest(self, algorithm: type) -> str:
        """Classes are matched by name, so that an edited copy of a library's file is known too."""
        for base in algorithm.__mro__:
            if base.__name__ in self.unadapted:
                raise InputError(
                    f"falter cannot build {self.prefix}'s {base.__name__}; write a train(task) "
                    "function for it, and name that as py:module:function"
                )
            for name, family in self.families.items():
                if base.__name__ == family.name:
                    return name
        classes = ", ".join(dict.fromkeys(family.name for family in self.families.values()))
        raise InputError(
            f"{algorithm.__name__} is no subclass of {self.prefix}'s {classes}. If it is built and "
            'trained as one of them is, give it the attribute falter_settings = {"like": "ppo"}; '
            "if not, write a train(task) function for it, and name that as py:module:function"
        )


def is_kept(built: Any, chosen: Settings, names: tuple[str, ...]) -> bool:
    """Whether each of the `names` that falter chose is still so on the `built` object."""
    return all(getattr(built, name, None) == chosen[name] for name in names if name in chosen)


def declared_entropy(weight: float, is_tuned: bool) -> Settings:
    # A weight that is kept as its logarithm comes back with a rounding error.
    weight = round(float(weight), 6)
    return {"entropy": "auto", "initial_entropy": weight} if is_tuned else {"entropy": weight}
