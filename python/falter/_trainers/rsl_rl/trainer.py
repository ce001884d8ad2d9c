"""Builds rsl_rl's runner for a task, and reads from its algorithm what it may be judged on."""

import contextlib
import copy
import io
from functools import partial
from typing import Any, ClassVar

from rsl_rl import runners

from falter._support.importing import resolve
from falter._trainers.adapter import Adapter, Family, Settings, Training, declared_entropy, is_kept
from falter._trainers.envs import Bounds, env_to_train_on, env_with_unit_actions
from falter._trainers.pace import Pace
from falter._trainers.rsl_rl.agent import Agent, PpoAgent, SacAgent
from falter._trainers.rsl_rl.env import Wrapper
from falter._trainers.rsl_rl.settings import ppo_settings, runner_settings, sac_settings
from falter.tasks import Task
from falter.vector import TensorEnv

_PACE_SETTINGS = (
    "num_learning_epochs",
    "num_mini_batches",
    "learning_rate",
    "schedule",
    "num_updates",
    "batch_size",
    "tau",
    "actor_update_interval",
    "num_warmup_transitions",
    "critic_loss_type",
)
_MODEL_SIZES = ("hidden_dims", "rnn_hidden_dim", "rnn_num_layers", "network_cfg")


class RslTraining(Training):
    def __init__(
        self, algorithm: Any, family: Family, task: Task, pace: Pace, settings: Settings
    ) -> None:
        super().__init__(algorithm, family, task, pace, settings)
        is_sac = self.kind == "sac"
        stock_runner = runners.OffPolicyRunner if is_sac else runners.OnPolicyRunner
        runner = settings.pop("runner", stock_runner)
        storage = settings.pop("storage", None)
        wrapper = settings.pop("wrapper", Wrapper)
        env = wrapper(TensorEnv(partial(env_with_unit_actions, task), pace.envs))

        self._chosen_config = runner_settings(family, pace)
        self._config = copy.deepcopy(self._chosen_config)
        for model in ("actor", "critic"):
            self._config[model] |= settings.pop(model, {})
        rollout = settings.pop("num_steps_per_env", pace.rollout)
        self._config["num_steps_per_env"] = pace.rollout if task.epochs else rollout
        self._config |= settings.pop("runner_cfg", {})

        def build(arguments: Settings) -> Any:
            config = copy.deepcopy(self._config)
            config["algorithm"] = {"class_name": algorithm, **arguments}
            # It prints its models.
            with contextlib.redirect_stdout(io.StringIO()):
                return runner(env, config, log_dir=None, device="cpu")

        self._chosen = sac_settings(task, pace) if is_sac else ppo_settings(task, pace)
        self._runner = self.construct(build, self._chosen)
        if storage:
            self._runner.alg.storage = self._other_storage(storage, env)

    def _other_storage(self, storage: Any, env: Any) -> Any:
        """rsl_rl's configuration has no entry for the storage's class."""
        if self.kind == "sac":
            return storage(env.num_envs, self._chosen["replay_buffer_capacity"], device="cpu")
        rollout = self._runner.cfg["num_steps_per_env"]
        return storage(
            "rl", env.num_envs, rollout, env.get_observations(), [env.num_actions], "cpu"
        )

    def gamma(self) -> float:
        return float(self._runner.alg.gamma)

    def declared(self) -> Settings:
        built = self._runner.alg
        if self.kind == "sac":
            is_tuned = built.alpha_optimizer.param_groups[0]["lr"] > 0
            return declared_entropy(built.log_alpha.exp().item(), is_tuned)
        return {
            "gae_lambda": built.lam,
            "clip_range": built.clip_param,
            "entropy_bonus": built.entropy_coef,
            "normalizes_advantages": True,
            "recurrent": built.actor.is_recurrent or built.critic.is_recurrent,
        }

    def keeps_pace(self) -> bool:
        has_same_models = all(
            self._config[model].get(size) == self._chosen_config[model].get(size)
            for model in ("actor", "critic")
            for size in _MODEL_SIZES
        )
        return (
            has_same_models
            and self.declared().get("recurrent", False) == self.family.recurrent
            and self._runner.cfg["num_steps_per_env"] == self.pace.rollout
            and is_kept(self._runner.alg, self._chosen, _PACE_SETTINGS)
        )

    def run(self) -> Agent:
        if self.task.epochs:
            self._runner.alg.num_learning_epochs = self.task.epochs
        round_steps = self.pace.envs * self._runner.cfg["num_steps_per_env"]
        self._runner.learn(1 if self.task.epochs else -(-self.task.steps // round_steps))
        bounds = Bounds(env_to_train_on(self.task).action_space)
        return (SacAgent if self.kind == "sac" else PpoAgent)(self._runner, bounds)


class Trainer(Adapter):
    """`algorithm` is a name such as "ppo", an algorithm's or a runner's class, or "module:Class".

    `settings` go to the algorithm's constructor, in place of those that falter would choose, but
    for these:

    - `runner`, `storage` and `wrapper` are classes to use in place of rsl_rl's and falter's.
    - `actor`, `critic` and `runner_cfg` are added to each model's and the runner's configuration.
    - `envs` and `num_steps_per_env` size a rollout.
    - `like` names the algorithm that the class is trained as, such as "recurrent_ppo".
    """

    prefix = "rsl_rl"
    training = RslTraining
    families: ClassVar[dict[str, Family]] = {
        "ppo": Family("ppo", "rsl_rl.algorithms", "PPO"),
        "recurrent_ppo": Family("ppo", "rsl_rl.algorithms", "PPO", recurrent=True),
        "sac": Family("sac", "rsl_rl.algorithms", "SAC"),
    }

    def __init__(self, algorithm: Any, **settings: Any) -> None:
        if isinstance(algorithm, str) and ":" in algorithm:
            algorithm = resolve(f"py:{algorithm}")
        bases = [base.__name__ for base in getattr(algorithm, "__mro__", ())]
        if "OnPolicyRunner" not in bases:
            super().__init__(algorithm, **settings)
            return
        settings = {"runner": algorithm, **getattr(algorithm, "falter_settings", {}), **settings}
        stock = settings.get("like", "sac" if "OffPolicyRunner" in bases else "ppo")
        super().__init__(stock, **settings)
        self._declares = getattr(algorithm, "declared", {})
        self.__name__ = algorithm.__name__
