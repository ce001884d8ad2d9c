"""Builds skrl's agent and trainer for a task, and reads from the agent what it may be judged on."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import gymnasium
import skrl
from gymnasium.spaces import Box, Discrete
from skrl.envs.wrappers.torch import wrap_env
from skrl.memories.torch import RandomMemory
from skrl.trainers.torch import SequentialTrainer

from falter._trainers.adapter import Adapter, Family, Settings, Training, declared_entropy, is_kept
from falter._trainers.envs import Bounds, env_to_train_on, env_with_unit_actions
from falter._trainers.pace import OFF_POLICY, Pace
from falter._trainers.skrl.agent import ActorCriticAgent, Agent, OnPolicyAgent, QAgent
from falter._trainers.skrl.models import make_models
from falter._trainers.skrl.settings import BoundsNoise, agent_settings
from falter.errors import InputError
from falter.tasks import Task
from falter.vector import TensorEnv, vector_env

_EITHER = (Discrete, Box)
_PACE_SETTINGS = (
    "rollouts",
    "learning_epochs",
    "mini_batches",
    "max_kl_divergence",
    "gradient_steps",
    "batch_size",
    "polyak",
    "learning_starts",
    "update_interval",
    "target_update_interval",
)


# Its wrapper gives this warning for every plain environment of Gymnasium 1, and then works.
skrl.logger.addFilter(lambda record: "check for a vectorized env" not in record.getMessage())


class StepCounter(gymnasium.vector.VectorWrapper):
    """Counts the steps that only reset too, as skrl does."""

    steps = 0

    def step(self, actions: Any) -> Any:
        self.steps += self.num_envs
        return super().step(actions)


class SkrlTraining(Training):
    def __init__(
        self, algorithm: Any, family: Family, task: Task, pace: Pace, settings: Settings
    ) -> None:
        super().__init__(algorithm, family, task, pace, settings)
        self._counter: StepCounter | None = None
        self._env = self._wrapped(
            settings.pop("autoreset", "same-step"), settings.pop("wrapper", None)
        )
        self._trainer = settings.pop("trainer", SequentialTrainer)
        self._memory = settings.pop("memory", RandomMemory)
        self._own_models = settings.pop("models", None)
        self._chosen = agent_settings(family, task, pace, self._env.action_space)
        self._build(pace)
        # A rollout must fill the memory exactly, and a subclass may have set its own length.
        rollout = getattr(self._agent.cfg, "rollouts", pace.rollout)
        if task.epochs:
            config = self._agent.cfg
            config.rollouts, config.learning_epochs = pace.rollout, task.epochs
            config.kl_threshold = 0.0
        elif rollout != pace.rollout:
            self._build(replace(pace, rollout=rollout))

    def _build(self, pace: Pace) -> None:
        self._timesteps = pace.rounds(self.task) * pace.rollout
        size = self._timesteps if self.kind in OFF_POLICY else pace.rollout
        make = self._own_models or partial(make_models, self.family, pace=pace)

        def build(config: Settings) -> Any:
            return self.algorithm(
                models=make(self._env),
                memory=self._memory(memory_size=size, num_envs=pace.envs, device="cpu"),
                observation_space=self._env.observation_space,
                action_space=self._env.action_space,
                device="cpu",
                cfg=config,
            )

        self._agent = self.construct(build, self._chosen)

    def _wrapped(self, autoreset: str, wrapper: Any) -> Any:
        # Only the off-policy agents look at the bounds. The others leave them to the environment.
        prepare = env_to_train_on if self.kind in OFF_POLICY else env_with_unit_actions
        make_env = partial(prepare, self.task)
        if autoreset not in ("same-step", "next-step"):
            raise InputError(f"skrl's autoreset must be same-step or next-step, not {autoreset!r}")
        env: Any
        if self.pace.envs == 1:
            env = make_env()
        elif autoreset == "same-step":
            env = TensorEnv(make_env, self.pace.envs)
        else:
            env = self._counter = StepCounter(vector_env(make_env, self.pace.envs))
        # skrl's wrappers read their device from the environment, and their seed from this key.
        env.unwrapped.device = "cpu"
        skrl.config.torch.key = self.task.seed % 2**32
        if wrapper:
            return wrapper(env)
        return wrap_env(
            env, "isaaclab" if isinstance(env, TensorEnv) else "gymnasium", verbose=False
        )

    def steps_taken(self) -> int:
        return self._counter.steps if self._counter else super().steps_taken()

    def gamma(self) -> float:
        return float(self._agent.cfg.discount_factor)

    def declared(self) -> Settings:
        config = self._agent.cfg
        declared: Settings = {}
        if self.kind not in OFF_POLICY:
            declared["gae_lambda"] = config.gae_lambda
            declared["normalizes_advantages"] = True
            models = self._agent.models.values()
            declared["recurrent"] = any("rnn" in model.get_specification() for model in models)
        if self.kind in ("ppo", "a2c"):
            declared["entropy_bonus"] = config.entropy_loss_scale
        if self.kind == "ppo":
            declared["clip_range"] = config.ratio_clip
        if self.kind == "sac":
            declared |= declared_entropy(config.initial_entropy_value, config.learn_entropy)
        if self.kind in ("td3", "ddpg"):
            declared |= self._declared_noise("action_noise", "exploration_noise")
        if self.kind == "td3":
            declared |= self._declared_noise("target_noise", "smooth_regularization_noise")
            declared["target_noise_clip"] = config.smooth_regularization_clip / self._radius()
        return declared

    def _declared_noise(self, name: str, setting: str) -> Settings:
        """Declares the deviation of a Gaussian noise, for actions within ±1."""
        noise = getattr(self._agent.cfg, setting)
        deviation = getattr(self._agent.cfg, f"{setting}_kwargs").get("std")
        if noise is None or deviation is None:
            return {}
        return {name: deviation if noise is BoundsNoise else deviation / self._radius()}

    def _radius(self) -> float:
        return float(Bounds(self._env.action_space).radius.max())

    def keeps_pace(self) -> bool:
        config = self._agent.cfg
        # Most agents turn the rate into a tuple, with one for each model.
        rates = config.learning_rate
        rates = rates if isinstance(rates, tuple | list) else [rates]
        return (
            not self._own_models
            and all(rate == self.pace.rate for rate in rates)
            and is_kept(config, self._chosen, _PACE_SETTINGS)
        )

    def run(self) -> Agent:
        config = {
            "timesteps": self._timesteps,
            "headless": True,
            "disable_progressbar": True,
            "close_environment_at_exit": False,
        }
        self._trainer(env=self._env, agents=self._agent, cfg=config).train()
        action_space = env_to_train_on(self.task).action_space
        if self.kind not in OFF_POLICY:
            return OnPolicyAgent(self._agent, action_space)
        return (QAgent if self.kind == "dqn" else ActorCriticAgent)(self._agent, action_space)


class Trainer(Adapter):
    """`algorithm` is an agent's class, a name such as "ppo", or "module:Subclass".

    `settings` go to the agent's configuration, in place of those that falter would choose, but for
    these:

    - `autoreset` is "same-step", as in Isaac Lab, or "next-step", as in Gymnasium's vector
      environments. With `envs=1` there is one plain Gymnasium environment.
    - `trainer`, `memory` and `wrapper` are classes to use in place of skrl's.
    - `models` is a function from the wrapped environment to the agent's dict of models.
    - `like` names the algorithm that the class is trained as, if it is a subclass of none.
    """

    prefix = "skrl"
    training = SkrlTraining
    families: ClassVar[dict[str, Family]] = {
        "ppo": Family("ppo", "skrl.agents.torch.ppo", "PPO", _EITHER),
        "a2c": Family("a2c", "skrl.agents.torch.a2c", "A2C", _EITHER),
        "rpo": Family("ppo", "skrl.agents.torch.rpo", "RPO"),
        "trpo": Family("trpo", "skrl.agents.torch.trpo", "TRPO"),
        "dqn": Family("dqn", "skrl.agents.torch.dqn", "DQN", (Discrete,)),
        "ddqn": Family("dqn", "skrl.agents.torch.ddqn", "DDQN", (Discrete,)),
        "sac": Family("sac", "skrl.agents.torch.sac", "SAC"),
        "td3": Family("td3", "skrl.agents.torch.td3", "TD3"),
        "ddpg": Family("ddpg", "skrl.agents.torch.ddpg", "DDPG"),
        "ppo_rnn": Family("ppo", "skrl.agents.torch.ppo", "PPO_RNN", _EITHER, recurrent=True),
        "a2c_rnn": Family("a2c", "skrl.agents.torch.a2c", "A2C_RNN", _EITHER, recurrent=True),
        "rpo_rnn": Family("ppo", "skrl.agents.torch.rpo", "RPO_RNN", recurrent=True),
        "trpo_rnn": Family("trpo", "skrl.agents.torch.trpo", "TRPO_RNN", recurrent=True),
    }
