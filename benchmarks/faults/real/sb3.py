"""Faults of Stable-Baselines3."""

from typing import Any

from falter.sb3 import Trainer
from gymnasium.spaces import Box
from stable_baselines3 import DQN, PPO, TD3
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

from faults.patching import Edit, edited
from faults.real.entry import RealFault, shared


def with_policy(base: type, **policy_arguments: Any) -> type:
    class Algorithm(base):
        def __init__(self, *positional: Any, policy_kwargs: Any = None, **named: Any) -> None:
            policy_kwargs = (policy_kwargs or {}) | policy_arguments
            super().__init__(*positional, policy_kwargs=policy_kwargs, **named)

    return Algorithm


class SdePPO(PPO):
    """Explores with gSDE where actions are continuous."""

    is_squashed = False

    def _setup_model(self) -> None:
        if isinstance(self.action_space, Box):
            self.use_sde = True
            self.policy_kwargs = self.policy_kwargs | {"squash_output": self.is_squashed}
        super()._setup_model()


class SdeLearnsFeatures(SdePPO):
    def _setup_model(self) -> None:
        super()._setup_model()
        self.policy.action_dist.learn_features = True


class SquashedPPO(SdePPO):
    """A squashed Gaussian has no entropy in closed form, so its bonus is an estimate."""

    is_squashed = True

    def _setup_model(self) -> None:
        self.ent_coef = 0.01
        super()._setup_model()


def normalized(wrapper: type = VecNormalize) -> type:
    class NormalizedPPO(PPO):
        def __init__(self, policy: Any, env: Any, **named: Any) -> None:
            super().__init__(policy, wrapper(env, norm_reward=False), **named)

        def learn(self, *positional: Any, **named: Any) -> Any:
            super().learn(*positional, **named)
            # From here on it is asked about observations as the task gives them.
            to_tensor = self.policy.obs_to_tensor
            self.policy.obs_to_tensor = lambda seen: to_tensor(self.env.normalize_obs(seen))
            return self

    return NormalizedPPO


class SkipsReset(VecNormalize):
    def reset(self) -> Any:
        self.training = False
        observations = super().reset()
        self.training = True
        return observations


class NextObservationOverwritten(DQN):
    def _setup_model(self) -> None:
        super()._setup_model()
        # The constructor now refuses this together with the handling of time-outs.
        self.replay_buffer.optimize_memory_usage = True


class NotMarkedSquashed(TD3):
    def _setup_model(self) -> None:
        super()._setup_model()
        self.policy._squash_output = False


class Layers(BaseFeaturesExtractor):
    def __init__(self, space: Any, width: int, *layers: nn.Module) -> None:
        super().__init__(space, width)
        self.layers = nn.Sequential(*layers)

    def forward(self, observations: Any) -> Any:
        return self.layers(observations)


def batch_norm(space: Any) -> Layers:
    return Layers(space, space.shape[0], nn.BatchNorm1d(space.shape[0]))


def dropout(space: Any) -> Layers:
    return Layers(space, 32, nn.Linear(space.shape[0], 32), nn.Dropout(0.1))


def linear(space: Any) -> Layers:
    return Layers(space, 16, nn.Linear(space.shape[0], 16))


BatchNormDQN = with_policy(DQN, features_extractor_class=batch_norm)
DropoutDQN = with_policy(DQN, features_extractor_class=dropout)
ExtractorTD3 = with_policy(TD3, features_extractor_class=linear)


class TargetStatisticsStale(BatchNormDQN):
    def _setup_model(self) -> None:
        super()._setup_model()
        self.batch_norm_stats = self.batch_norm_stats_target = []


class AlwaysInTrainingMode(DropoutDQN):
    def _setup_model(self) -> None:
        super()._setup_model()
        self.policy.set_training_mode = lambda mode: None


class TargetSharesExtractor(ExtractorTD3):
    def _setup_model(self) -> None:
        super()._setup_model()
        self.actor_target.features_extractor = self.actor.features_extractor
        self.critic_target.features_extractor = self.critic.features_extractor


FAULTS = [
    RealFault(
        "sb3_entropy_estimate_sign",
        "Stable-Baselines3 changelog 0.8.0",
        "PPO's estimate of a squashed policy's entropy has the wrong sign, so its bonus costs",
        lambda: edited(SquashedPPO, [Edit("train", r"mean\(-log_prob\)", "mean(log_prob)")]),
        shared(Trainer, SquashedPPO),
        shifts_answer=False,
        causes=("entropy-bonus-lost",),
    ),
    RealFault(
        "sb3_squashed_rollouts_not_scaled",
        "Stable-Baselines3 changelog 2.2.1",
        "PPO's squashed actions are scaled to the bounds in `predict`, and not in rollouts",
        lambda: edited(
            SquashedPPO, [Edit("collect_rollouts", r"if self\.policy\.squash_output", "if False")]
        ),
        shared(Trainer, SquashedPPO),
        shifts_answer=True,
        causes=("actions-not-scaled", "act-differs-from-training"),
    ),
    RealFault(
        "sb3_sde_gradient_in_features",
        "Stable-Baselines3 changelog 0.7.0",
        "the gradient of gSDE's variance flows into PPO's features",
        lambda: SdeLearnsFeatures,
        lambda: SdePPO,
        shifts_answer=False,
    ),
    RealFault(
        "sb3_final_observation_not_normalized",
        "Stable-Baselines3 changelog 0.11.0",
        "`VecNormalize` leaves the final observation raw, and a time-out bootstraps from it",
        lambda: normalized(
            edited(VecNormalize, [Edit("step_wait", r'if "terminal_observation" in', "if None in")])
        ),
        normalized,
        shifts_answer=True,
    ),
    RealFault(
        "sb3_normalizer_skips_reset",
        "Stable-Baselines3 changelog 1.2.0",
        "`VecNormalize` leaves the first observations out of its statistics",
        lambda: normalized(SkipsReset),
        normalized,
        shifts_answer=False,
    ),
    RealFault(
        "sb3_compact_buffer_loses_final",
        "Stable-Baselines3 changelog 1.6.0",
        "in DQN's compact buffer the next episode's start overwrites a time-out's next observation",
        lambda: NextObservationOverwritten,
        lambda: DQN,
        shifts_answer=True,
        causes=("timeout-from-reset",),
    ),
    RealFault(
        "sb3_policy_not_marked_squashed",
        "Stable-Baselines3 changelog 0.5.0",
        "TD3's `predict` gives actions within ±1, whatever the bounds",
        lambda: NotMarkedSquashed,
        shared(Trainer, TD3),
        shifts_answer=True,
        causes=("actions-not-scaled", "act-differs-from-training"),
    ),
    RealFault(
        "sb3_target_batch_norm_stale",
        "Stable-Baselines3 changelog 1.6.1",
        "DQN's target network never gets the running statistics of batch normalisation",
        lambda: TargetStatisticsStale,
        lambda: BatchNormDQN,
        shifts_answer=True,
    ),
    RealFault(
        "sb3_dropout_when_predicting",
        "Stable-Baselines3 changelog 1.2.0",
        "DQN stays in training mode when it predicts, so dropout is on",
        lambda: AlwaysInTrainingMode,
        lambda: DropoutDQN,
        shifts_answer=True,
        causes=("still-explores",),
    ),
    RealFault(
        "sb3_target_shares_extractor",
        "Stable-Baselines3 changelog 0.10.0",
        "TD3's target networks share the online networks' features extractor",
        lambda: TargetSharesExtractor,
        lambda: ExtractorTD3,
        shifts_answer=False,
    ),
]
