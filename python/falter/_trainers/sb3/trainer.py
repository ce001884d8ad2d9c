"""Builds and trains a model for a task, and reads from the model what it may be judged on."""

import copy
import re
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import DummyVecEnv

from falter._trainers.sb3.agent import Agent, RecurrentAgent
from falter._trainers.sb3.arguments import Arguments
from falter._trainers.sb3.families import algorithm_named, family_of
from falter._trainers.sb3.plants import PLANT_STEPS, as_published, on_plant
from falter._trainers.sb3.probes import PROBE_STEPS, on_probe
from falter.tasks import Task, sample_task

_ON_PLANTS = {"lpea": on_plant, "lpea-published": as_published}
_SPACES = {"DQN": Discrete, "SAC": Box, "TD3": Box}
# Python's words for an argument that a subclass has fixed, or does not take.
_REFUSED = re.compile(r"(?:multiple values for (?:keyword )?|unexpected keyword )argument '(\w+)'")


class Trainer:
    """`algorithm` is a class, a name such as "ppo", or "module:Subclass".

    `arguments` go to its constructor, in place of those that falter would choose.
    """

    def __init__(self, algorithm: Any, **arguments: Any) -> None:
        self._algorithm = algorithm_named(algorithm) if isinstance(algorithm, str) else algorithm
        self._arguments = arguments
        self._family = family_of(self._algorithm)
        self.__name__ = self._algorithm.__name__

    @cached_property
    def declared(self) -> dict[str, Any]:
        """Read from a model, since a subclass may set its own. Its `declared` has the last word."""
        kin = self._family.kin
        task = sample_task("entropy", continuous=kin != "DQN")
        chosen = self._chosen(task)
        model = self._build(task, chosen)
        declared: dict[str, Any] = {}
        if _has_known_speed(model, chosen):
            declared["steps"] = PROBE_STEPS[self._family.name]
        if kin in PLANT_STEPS:
            declared["quick_steps"], declared["published_steps"] = PLANT_STEPS[kin]
        if self._family.is_recurrent:
            declared["recurrent"] = True
        if kin in ("PPO", "A2C"):
            declared["gae_lambda"] = model.gae_lambda
            declared["normalizes_advantages"] = bool(model.normalize_advantage)
            if bonus := self._build(sample_task("bonus")).ent_coef:
                declared["entropy_bonus"] = bonus
        if kin == "PPO":
            declared["clip_range"] = model.clip_range(1.0)
        if kin == "SAC":
            declared["entropy"] = "auto" if _is_tuned(model) else float(model.ent_coef)
            elsewhere = self._build(sample_task("temperature", continuous=True))
            if _is_tuned(elsewhere):
                declared["initial_entropy"] = float(elsewhere.ent_coef.partition("_")[2] or 1)
        if kin == "TD3":
            declared["target_noise"] = model.target_policy_noise
            declared["target_noise_clip"] = model.target_noise_clip
            if isinstance(model.action_noise, NormalActionNoise):
                declared["action_noise"] = float(np.mean(model.action_noise._sigma))
        return declared | dict(getattr(self._algorithm, "declared", {}))

    def __call__(self, task: Task) -> Agent | RecurrentAgent:
        space = task.make_env().action_space
        if not isinstance(space, _SPACES.get(self._family.kin, object)):
            raise NotImplementedError(f"{self._family.name} does not handle {space}")
        model = self._build(task)
        model.learn(task.steps)
        return RecurrentAgent(model) if self._family.is_recurrent else Agent(model)

    def _chosen(self, task: Task) -> Arguments:
        if task.oracle == "probes":
            return on_probe(self._family, task)
        return _ON_PLANTS[task.oracle](self._family.kin, task)

    def _build(self, task: Task, chosen: Arguments | None = None) -> Any:
        arguments: Arguments = {"seed": task.seed, "gamma": task.gamma, "device": "cpu"}
        chosen = chosen or self._chosen(task)
        arguments |= copy.deepcopy(chosen | self._arguments)
        policy = arguments.pop("policy", self._family.policy)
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
        if model.gamma not in (task.gamma, chosen.get("gamma")):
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


def _is_tuned(model: Any) -> bool:
    return isinstance(model.ent_coef, str) and model.ent_coef.startswith("auto")
