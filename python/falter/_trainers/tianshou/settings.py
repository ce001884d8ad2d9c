"""The policy, networks and other arguments of each of Tianshou's algorithms, at falter's pace."""

import math
from typing import Any

from gymnasium.spaces import Discrete
from tianshou.algorithm.modelfree.ddpg import ContinuousDeterministicPolicy
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.modelfree.reinforce import (
    ProbabilisticActorPolicy,
    dist_fn_categorical_from_logits,
)
from tianshou.algorithm.modelfree.sac import AutoAlpha, SACPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.exploration import GaussianNoise
from tianshou.utils.net.common import Net
from tianshou.utils.net.continuous import (
    ContinuousActorDeterministic,
    ContinuousActorProbabilistic,
    ContinuousCritic,
)
from tianshou.utils.net.discrete import DiscreteActor
from torch import nn
from torch.distributions import Independent, Normal

from falter._trainers.adapter import Settings
from falter._trainers.pace import (
    FIRST_ENTROPY,
    FIXED_ENTROPY,
    GAE_LAMBDA,
    TARGET_NOISE,
    TARGET_NOISE_CLIP,
    TRUST_REGION,
    Kind,
    Pace,
    is_entropy_fixed,
    start_undecided,
)
from falter.tasks import Task


def policy_settings(kind: Kind, env: Any, pace: Pace) -> tuple[Any, Settings]:
    """The stock class of the policy, and its arguments."""
    space = env.action_space
    states = env.observation_space.shape
    if kind == "dqn":
        model = Net(state_shape=states, action_shape=space.n, hidden_sizes=[pace.critic_width])
        return DiscreteQLearningPolicy, {"model": model}
    activation = nn.ReLU if kind in ("sac", "td3", "ddpg") else nn.Tanh
    hidden = Net(state_shape=states, hidden_sizes=[pace.actor_width], activation=activation)
    if isinstance(space, Discrete):
        actor = DiscreteActor(preprocess_net=hidden, action_shape=space.n, softmax_output=False)
        start_undecided(actor.last)
        # This class serves both kinds of action, so a user's subclass of it can too.
        return ProbabilisticActorPolicy, {
            "actor": actor,
            "dist_fn": dist_fn_categorical_from_logits,
            "deterministic_eval": True,
            "action_scaling": False,
            "action_bound_method": None,
        }
    if kind in ("td3", "ddpg"):
        actor = ContinuousActorDeterministic(preprocess_net=hidden, action_shape=space.shape)
        noise = GaussianNoise(sigma=pace.deviation)
        return ContinuousDeterministicPolicy, {"actor": actor, "exploration_noise": noise}
    actor = ContinuousActorProbabilistic(
        preprocess_net=hidden,
        action_shape=space.shape,
        unbounded=True,
        conditioned_sigma=kind == "sac",
    )
    if kind == "sac":
        return SACPolicy, {"actor": actor}
    # Tianshou warns of an actor that has this bound, even one that does not apply it.
    del actor.max_action
    start_undecided(actor.mu)
    nn.init.constant_(actor.sigma_param, math.log(pace.deviation))
    return ProbabilisticActorPolicy, {
        "actor": actor,
        "dist_fn": _gaussian,
        "deterministic_eval": True,
    }


def algorithm_settings(kind: Kind, task: Task, env: Any, pace: Pace) -> Settings:
    """All of the algorithm's arguments but its policy."""
    adam = AdamOptimizerFactory(lr=pace.rate)
    if kind == "dqn":
        return {"gamma": task.gamma, "optim": adam, "target_update_freq": 2}
    if kind in ("ppo", "a2c", "trpo"):
        states = env.observation_space.shape
        hidden = Net(state_shape=states, hidden_sizes=[pace.critic_width], activation=nn.Tanh)
        settings = {
            "gamma": task.gamma,
            "gae_lambda": GAE_LAMBDA,
            "critic": ContinuousCritic(preprocess_net=hidden),
            "optim": adam,
        }
        if kind == "trpo":
            return settings | {"max_kl": TRUST_REGION, "optim_critic_iters": pace.updates}
        return settings | {"max_grad_norm": 0.5}
    settings = {"gamma": task.gamma, "tau": pace.tau, "policy_optim": adam, "critic_optim": adam}
    settings["critic"] = _q_critic(env, pace)
    if kind == "ddpg":
        return settings
    # By default the second critic is a copy of the first, and the two would never disagree.
    settings["critic2"] = _q_critic(env, pace)
    if kind == "td3":
        return settings | {"policy_noise": TARGET_NOISE, "noise_clip": TARGET_NOISE_CLIP}
    if is_entropy_fixed(task):
        return settings | {"alpha": FIXED_ENTROPY}
    target_entropy = -env.action_space.shape[0]
    return settings | {"alpha": AutoAlpha(target_entropy, math.log(FIRST_ENTROPY), adam)}


def _q_critic(env: Any, pace: Pace) -> Any:
    hidden = Net(
        state_shape=env.observation_space.shape,
        action_shape=env.action_space.shape,
        hidden_sizes=[pace.critic_width],
        concat=True,
    )
    return ContinuousCritic(preprocess_net=hidden)


def _gaussian(mean_and_deviation: tuple[Any, Any]) -> Any:
    return Independent(Normal(*mean_and_deviation), 1)
