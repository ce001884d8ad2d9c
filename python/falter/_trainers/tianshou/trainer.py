"""Builds Tianshou's algorithm and collector for a task, and reads what it may be judged on."""

from functools import partial
from typing import Any, ClassVar

from gymnasium.spaces import Box, Discrete
from tianshou.algorithm.modelfree.sac import FixedAlpha
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.exploration import GaussianNoise
from tianshou.trainer import OffPolicyTrainerParams, OnPolicyTrainerParams

from falter._trainers.adapter import Adapter, Family, Settings, Training, declared_entropy, is_kept
from falter._trainers.envs import env_to_train_on
from falter._trainers.pace import OFF_POLICY, Pace, epsilon
from falter._trainers.tianshou.agent import ActorCriticAgent, Agent, OnPolicyAgent, QAgent
from falter._trainers.tianshou.settings import algorithm_settings, policy_settings
from falter._trainers.tianshou.uncompiled import uncompiled
from falter.tasks import Task

_PACE_SETTINGS = (
    "tau",
    "target_update_freq",
    "max_kl",
    "trust_region_size",
    "optim_critic_iters",
    "actor_delay",
    "critic",
    "critic2",
)


class TianshouTraining(Training):
    @uncompiled()
    def __init__(
        self, algorithm: Any, family: Family, task: Task, pace: Pace, settings: Settings
    ) -> None:
        super().__init__(algorithm, family, task, pace, settings)
        self._vector_env = settings.pop("wrapper", DummyVectorEnv)
        self._collector = settings.pop("collector", Collector)
        self._buffer = settings.pop("buffer", VectorReplayBuffer)
        self._trainer = settings.pop("trainer", None)
        self._trainer_params = settings.pop("trainer_params", {})
        if task.epochs:
            self._trainer_params.pop("collection_step_num_env_steps", None)
            self._trainer_params.pop("update_step_num_repetitions", None)

        env = env_to_train_on(task)
        stock_policy, arguments = policy_settings(family, env, pace)
        policy = settings.pop("policy", stock_policy)
        arguments |= {"action_space": env.action_space, "observation_space": env.observation_space}
        self._chosen = algorithm_settings(family, task, env, pace)
        self._chosen["policy"] = policy(**arguments)
        self._built = self.construct(lambda arguments: algorithm(**arguments), self._chosen)

    def gamma(self) -> float:
        # REINFORCE keeps it in a helper.
        return float(getattr(self._built, "discounted_return_computation", self._built).gamma)

    def declared(self) -> Settings:
        built = self._built
        declared: Settings = {}
        if hasattr(built, "gae_lambda"):
            declared["gae_lambda"] = built.gae_lambda
            declared["normalizes_advantages"] = getattr(built, "advantage_normalization", False)
        if hasattr(built, "ent_coef"):
            declared["entropy_bonus"] = built.ent_coef
        if self.kind == "ppo":
            declared["clip_range"] = built.eps_clip
        if self.kind == "sac":
            declared |= declared_entropy(built.alpha.value, not isinstance(built.alpha, FixedAlpha))
        if self.kind in ("td3", "ddpg") and isinstance(
            built.policy.exploration_noise, GaussianNoise
        ):
            declared["action_noise"] = built.policy.exploration_noise._sigma
        if self.kind == "td3":
            declared["target_noise"] = built.policy_noise
            # Tianshou takes 0 for no limit.
            if built.noise_clip > 0:
                declared["target_noise_clip"] = built.noise_clip
        return declared

    def keeps_pace(self) -> bool:
        groups = [
            group for own in self._built._optimizers for group in own.state_dict()["param_groups"]
        ]
        return (
            not self._trainer_params
            and all(group["lr"] == self.pace.rate for group in groups)
            and is_kept(self._built, self._chosen, _PACE_SETTINGS)
        )

    @uncompiled()
    def run(self) -> Agent:
        pace = self.pace
        steps = pace.rounds(self.task) * pace.round_steps
        envs = self._vector_env([partial(env_to_train_on, self.task)] * pace.envs)
        is_off_policy = self.kind in OFF_POLICY
        rollout = self._trainer_params.get("collection_step_num_env_steps") or pace.round_steps
        buffer = self._buffer(steps if is_off_policy else rollout, pace.envs)
        collector = self._collector(self._built, envs, buffer, exploration_noise=True)
        collector.reset()
        warm_up = pace.warm_up * pace.envs
        if warm_up:
            collector.collect(n_step=warm_up, random=True)

        params = self._params(collector, steps - warm_up)
        trainer = (
            self._trainer(self._built, params)
            if self._trainer
            else self._built.create_trainer(params)
        )
        # A reset would join the warm-up's unfinished episodes to new ones in the buffer.
        trainer.run(reset_collectors=False)
        envs.close()
        if not is_off_policy:
            return OnPolicyAgent(self._built)
        return QAgent(self._built) if self.kind == "dqn" else ActorCriticAgent(self._built)

    def _params(self, collector: Any, steps: int) -> Any:
        pace = self.pace
        params: Settings = {
            "training_collector": collector,
            "max_epochs": 1,
            "epoch_num_steps": steps,
            "collection_step_num_env_steps": pace.round_steps,
            "verbose": False,
            "show_progress": False,
        }
        if self.kind not in OFF_POLICY:
            params["batch_size"] = pace.round_steps
            # TRPO steps its policy once a rollout, and has its own count for the critic.
            params["update_step_num_repetitions"] = 1 if self.kind == "trpo" else pace.updates
            return OnPolicyTrainerParams(**params | self._trainer_params)
        params["batch_size"] = pace.batch
        params["update_step_num_gradient_steps_per_sample"] = pace.updates / pace.round_steps
        if self.kind == "dqn":
            set_epsilon = self._built.policy.set_eps_training
            params["training_fn"] = lambda _, step: set_epsilon(epsilon(step / steps))
        return OffPolicyTrainerParams(**params | self._trainer_params)


class Trainer(Adapter):
    """`algorithm` is a class, a name such as "ppo", or "module:Subclass".

    `settings` go to its constructor, in place of those that falter would choose, but for these:

    - `policy`, `collector`, `buffer`, `trainer` and `wrapper` are classes to use in place of
      Tianshou's. The wrapper is the vector environment.
    - `trainer_params` is added to the trainer's parameters.
    - `envs` is how many environments step at once.
    - `like` names the algorithm that the class is trained as, if it is a subclass of none.
    """

    prefix = "tianshou"
    training = TianshouTraining
    unadapted = ("IQN", "FQF", "GAIL", "TD3BC", "DiscreteCQL")
    families: ClassVar[dict[str, Family]] = {
        "ppo": Family("ppo", "tianshou.algorithm", "PPO", (Discrete, Box)),
        "a2c": Family("a2c", "tianshou.algorithm", "A2C", (Discrete, Box)),
        "trpo": Family("trpo", "tianshou.algorithm", "TRPO", (Discrete, Box)),
        "npg": Family("trpo", "tianshou.algorithm", "NPG", (Discrete, Box)),
        "reinforce": Family("a2c", "tianshou.algorithm", "Reinforce", (Discrete, Box)),
        "dqn": Family("dqn", "tianshou.algorithm", "DQN", (Discrete,)),
        "qrdqn": Family("dqn", "tianshou.algorithm", "QRDQN", (Discrete,)),
        "c51": Family("dqn", "tianshou.algorithm", "C51", (Discrete,)),
        "discrete_sac": Family("sac", "tianshou.algorithm", "DiscreteSAC", (Discrete,)),
        "redq": Family("sac", "tianshou.algorithm", "REDQ"),
        "sac": Family("sac", "tianshou.algorithm", "SAC"),
        "td3": Family("td3", "tianshou.algorithm", "TD3"),
        "ddpg": Family("ddpg", "tianshou.algorithm", "DDPG"),
    }
