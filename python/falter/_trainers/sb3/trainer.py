"""Builds and trains a model for a task, and reads from the model what it may be judged on."""

import copy
import re
from functools import cached_property
from typing import Any

import stable_baselines3
from gymnasium.spaces import Box, Discrete
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv

from falter._support.importing import resolve
from falter._trainers.sb3.agent import Agent
from falter._trainers.sb3.arguments import Arguments
from falter._trainers.sb3.plants import PLANT_STEPS, as_published, on_plant
from falter._trainers.sb3.probes import PROBE_STEPS, on_probe
from falter.errors import InputError
from falter.tasks import Task, sample_task

ARGUMENTS = {"probes": on_probe, "lpea": on_plant, "lpea-published": as_published}
_SPACES = {"DQN": Discrete, "SAC": Box, "TD3": Box}
# Python's words for an argument that a subclass has fixed, or does not take.
_REFUSED = re.compile(r"(?:multiple values for (?:keyword )?|unexpected keyword )argument '(\w+)'")


class Trainer:
    """`algorithm` is a class, a name such as "ppo", or "module:Subclass".

    `arguments` go to its constructor, in place of those that falter would choose.
    """

    def __init__(self, algorithm: Any, **arguments: Any) -> None:
        self._algorithm = _named(algorithm) if isinstance(algorithm, str) else algorithm
        self._arguments = arguments
        bases = getattr(self._algorithm, "__mro__", ())
        families = [name for name in PROBE_STEPS if getattr(stable_baselines3, name) in bases]
        if not families:
            raise InputError(
                f"{algorithm!r} is no subclass of {', '.join(PROBE_STEPS)}; write a "
                "train(task) function for it, and name that as py:module:function"
            )
        self._family = families[0]
        self.__name__ = self._algorithm.__name__

    @cached_property
    def declared(self) -> dict[str, Any]:
        """Read from a model, since a subclass may set its own. Its `declared` has the last word."""
        task = sample_task("entropy", continuous=self._family != "DQN")
        chosen = ARGUMENTS[task.oracle](self._family, task)
        model = self._build(task, chosen)
        declared: dict[str, Any] = {"steps": PROBE_STEPS[self._family]}
        if self._family in PLANT_STEPS:
            declared["quick_steps"], declared["published_steps"] = PLANT_STEPS[self._family]
        if not _has_known_speed(model, chosen):
            del declared["steps"]
        if self._family in ("PPO", "A2C"):
            declared["gae_lambda"] = model.gae_lambda
            declared["normalizes_advantages"] = bool(model.normalize_advantage)
        if self._family == "PPO":
            declared["clip_range"] = model.clip_range(1.0)
        if self._family == "SAC":
            is_tuned = isinstance(model.ent_coef, str) and model.ent_coef.startswith("auto")
            declared["entropy"] = "auto" if is_tuned else float(model.ent_coef)
        if self._family == "TD3":
            declared["target_noise"] = model.target_policy_noise
            declared["target_noise_clip"] = model.target_noise_clip
        return declared | dict(getattr(self._algorithm, "declared", {}))

    def __call__(self, task: Task) -> Agent:
        space = task.make_env().action_space
        if not isinstance(space, _SPACES.get(self._family, object)):
            raise NotImplementedError(f"{self._family} does not handle {space}")
        model = self._build(task, ARGUMENTS[task.oracle](self._family, task))
        model.learn(task.steps)
        return Agent(model)

    def _build(self, task: Task, chosen: Arguments) -> Any:
        arguments: Arguments = {"seed": task.seed, "gamma": task.gamma, "device": "cpu"}
        arguments |= copy.deepcopy(chosen | self._arguments)
        policy = arguments.pop("policy", "MlpPolicy")
        wrapper = arguments.pop("wrapper", lambda env: env)
        envs = DummyVecEnv([lambda: wrapper(task.make_env())] * arguments.pop("envs"))
        while True:
            try:
                model = self._algorithm(policy, envs, **arguments)
                break
            except TypeError as error:
                refused = _REFUSED.search(str(error))
                optimizer = arguments.get("policy_kwargs", {}).get("optimizer_kwargs", {})
                holder = optimizer if refused and refused[1] in optimizer else arguments
                if not refused or refused[1] in self._arguments or refused[1] not in holder:
                    raise
                del holder[refused[1]]
        if model.gamma != task.gamma:
            raise ValueError(f"the task's discount is {task.gamma}, and the model's {model.gamma}")
        # The default logger would make a folder for every model.
        model.set_logger(Logger(None, []))
        return model


def _has_known_speed(model: Any, chosen: Arguments) -> bool:
    """Whether the model has the settings for which falter knows how many steps are enough."""
    if model.policy.net_arch != chosen["policy_kwargs"]["net_arch"]:
        return False
    names = (
        "learning_rate",
        "n_steps",
        "n_epochs",
        "batch_size",
        "tau",
        "gradient_steps",
        "learning_starts",
        "target_update_interval",
    )
    is_kept = all(getattr(model, name) == chosen[name] for name in names if name in chosen)
    return is_kept and model.n_envs == chosen["envs"]


def _named(name: str) -> Any:
    if ":" in name:
        return resolve(f"py:{name}")
    if name.upper() not in (*PROBE_STEPS, "DDPG"):
        choices = ", ".join(f"sb3:{family.lower()}" for family in PROBE_STEPS)
        raise InputError(
            f"unknown trainer `sb3:{name}`; the choices are {choices} and sb3:module:Subclass"
        )
    return getattr(stable_baselines3, name.upper())
