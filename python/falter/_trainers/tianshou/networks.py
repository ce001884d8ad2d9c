"""Small networks for Tianshou's algorithms, made of its own modules."""

import math
from typing import Any

from gymnasium.spaces import Discrete
from tianshou.utils.net.common import EnsembleLinear, Net
from tianshou.utils.net.continuous import (
    ContinuousActorDeterministic,
    ContinuousActorProbabilistic,
    ContinuousCritic,
)
from tianshou.utils.net.discrete import DiscreteActor, DiscreteCritic
from torch import nn

from falter._trainers.pace import OFF_POLICY, Kind, Pace, start_undecided


def actor(kind: Kind, env: Any, pace: Pace) -> Any:
    space = env.action_space
    hidden = _hidden(env, pace.actor_width, activation=nn.ReLU if kind in OFF_POLICY else nn.Tanh)
    if isinstance(space, Discrete):
        network = DiscreteActor(preprocess_net=hidden, action_shape=space.n, softmax_output=False)
        start_undecided(network.last)
        return network
    if kind in ("td3", "ddpg"):
        return ContinuousActorDeterministic(preprocess_net=hidden, action_shape=space.shape)
    network = ContinuousActorProbabilistic(
        preprocess_net=hidden,
        action_shape=space.shape,
        unbounded=True,
        conditioned_sigma=kind == "sac",
    )
    if kind != "sac":
        # Tianshou warns of an actor that has this bound, even one that does not apply it.
        del network.max_action
        start_undecided(network.mu)
        nn.init.constant_(network.sigma_param, math.log(pace.deviation))
    return network


def q_network(env: Any, pace: Pace, **distribution: Any) -> Any:
    return _hidden(env, pace.critic_width, action_shape=env.action_space.n, **distribution)


def v_critic(env: Any, pace: Pace) -> Any:
    return ContinuousCritic(preprocess_net=_hidden(env, pace.critic_width, activation=nn.Tanh))


def q_critic(env: Any, pace: Pace) -> Any:
    space = env.action_space
    if isinstance(space, Discrete):
        return DiscreteCritic(preprocess_net=_hidden(env, pace.critic_width), last_size=space.n)
    hidden = _hidden(env, pace.critic_width, action_shape=space.shape, concat=True)
    return ContinuousCritic(preprocess_net=hidden)


def q_ensemble(env: Any, pace: Pace, size: int) -> Any:
    def layer(inputs: int, outputs: int) -> Any:
        return EnsembleLinear(size, inputs, outputs)

    shape = env.action_space.shape
    hidden = _hidden(env, pace.critic_width, action_shape=shape, concat=True, linear_layer=layer)
    return ContinuousCritic(preprocess_net=hidden, linear_layer=layer, flatten_input=False)


def _hidden(env: Any, width: int, **arguments: Any) -> Any:
    return Net(state_shape=env.observation_space.shape, hidden_sizes=[width], **arguments)
