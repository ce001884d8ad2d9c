"""The policy and other arguments of each of Tianshou's algorithms, at falter's pace."""

import math
from typing import Any

from gymnasium.spaces import Discrete
from tianshou.algorithm.modelfree.c51 import C51Policy
from tianshou.algorithm.modelfree.ddpg import ContinuousDeterministicPolicy
from tianshou.algorithm.modelfree.discrete_sac import DiscreteSACPolicy
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.modelfree.qrdqn import QRDQNPolicy
from tianshou.algorithm.modelfree.redq import REDQPolicy
from tianshou.algorithm.modelfree.reinforce import (
    ProbabilisticActorPolicy,
    dist_fn_categorical_from_logits,
)
from tianshou.algorithm.modelfree.sac import AutoAlpha, SACPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.exploration import GaussianNoise
from torch.distributions import Independent, Normal

from falter._trainers.adapter import Family, Settings
from falter._trainers.pace import (
    FIRST_ENTROPY,
    FIXED_ENTROPY,
    GAE_LAMBDA,
    OFF_POLICY,
    TARGET_NOISE,
    TARGET_NOISE_CLIP,
    TRUST_REGION,
    Pace,
    entropy_bonus,
    is_entropy_fixed,
)
from falter._trainers.tianshou import networks
from falter.tasks import Task

_QUANTILES = 4
# C51's atoms span every value that a probe has.
_ATOMS = {"num_atoms": 11, "v_min": -5.0, "v_max": 5.0}
# REDQ's target takes the lowest of two critics, so with two it is the lowest of all.
_ENSEMBLE = 2
_SOFT_POLICIES = {"SAC": SACPolicy, "DiscreteSAC": DiscreteSACPolicy, "REDQ": REDQPolicy}


def policy_settings(family: Family, env: Any, pace: Pace) -> tuple[Any, Settings]:
    """The stock class of the policy, and its arguments."""
    if family.name == "QRDQN":
        return QRDQNPolicy, {"model": networks.q_network(env, pace, num_atoms=_QUANTILES)}
    if family.name == "C51":
        model = networks.q_network(env, pace, num_atoms=_ATOMS["num_atoms"], softmax=True)
        return C51Policy, {"model": model, **_ATOMS}
    if family.kind == "dqn":
        return DiscreteQLearningPolicy, {"model": networks.q_network(env, pace)}
    arguments = {"actor": networks.actor(family.kind, env, pace)}
    if family.kind == "sac":
        return _SOFT_POLICIES[family.name], arguments
    if family.kind in OFF_POLICY:
        arguments["exploration_noise"] = GaussianNoise(sigma=pace.deviation)
        return ContinuousDeterministicPolicy, arguments
    # This class serves both kinds of action, so a user's subclass of it can too.
    arguments |= {"deterministic_eval": True, "dist_fn": _gaussian}
    if isinstance(env.action_space, Discrete):
        arguments["dist_fn"] = dist_fn_categorical_from_logits
        arguments |= {"action_scaling": False, "action_bound_method": None}
    return ProbabilisticActorPolicy, arguments


def algorithm_settings(family: Family, task: Task, env: Any, pace: Pace) -> Settings:
    """All of the algorithm's arguments but its policy."""
    adam = AdamOptimizerFactory(lr=pace.rate)
    if family.kind == "dqn":
        quantiles = {"num_quantiles": _QUANTILES} if family.name == "QRDQN" else {}
        return {"gamma": task.gamma, "optim": adam, "target_update_freq": 2, **quantiles}
    if family.kind not in OFF_POLICY:
        return {"gamma": task.gamma, "optim": adam} | _rollout_settings(family, task, env, pace)
    settings = {"gamma": task.gamma, "tau": pace.tau, "policy_optim": adam, "critic_optim": adam}
    settings |= _critic_settings(family, env, pace)
    if family.kind == "td3":
        settings |= {"policy_noise": TARGET_NOISE, "noise_clip": TARGET_NOISE_CLIP}
    if family.kind == "sac":
        settings["alpha"] = _entropy_weight(task, env.action_space, adam)
    return settings


def _rollout_settings(family: Family, task: Task, env: Any, pace: Pace) -> Settings:
    if family.name == "Reinforce":
        return {}
    settings = {"gae_lambda": GAE_LAMBDA, "critic": networks.v_critic(env, pace)}
    if family.kind != "trpo":
        return settings | {"max_grad_norm": 0.5, "ent_coef": entropy_bonus(task)}
    step = "max_kl" if family.name == "TRPO" else "trust_region_size"
    size = TRUST_REGION if family.name == "TRPO" else 0.2
    return settings | {step: size, "optim_critic_iters": pace.updates}


def _critic_settings(family: Family, env: Any, pace: Pace) -> Settings:
    if family.name == "REDQ":
        critic = networks.q_ensemble(env, pace, _ENSEMBLE)
        return {"critic": critic, "ensemble_size": _ENSEMBLE, "actor_delay": 1}
    # By default the second critic is a copy of the first, and the two would never disagree.
    names = ["critic"] if family.kind == "ddpg" else ["critic", "critic2"]
    return {name: networks.q_critic(env, pace) for name in names}


def _entropy_weight(task: Task, space: Any, adam: Any) -> Any:
    if is_entropy_fixed(task):
        return FIXED_ENTROPY
    target = 0.5 * math.log(space.n) if isinstance(space, Discrete) else -space.shape[0]
    return AutoAlpha(target, math.log(FIRST_ENTROPY), adam)


def _gaussian(mean_and_deviation: tuple[Any, Any]) -> Any:
    return Independent(Normal(*mean_and_deviation), 1)
