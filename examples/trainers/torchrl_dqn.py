"""A DQN put together from TorchRL's parts.

falter check-trainer --trainer py:torchrl_dqn:train
"""

import logging
from typing import Any

import falter
import gymnasium
import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictSequential
from torchrl.data import LazyTensorStorage, ReplayBuffer
from torchrl.envs import GymWrapper
from torchrl.modules import MLP, EGreedyModule, QValueActor
from torchrl.objectives import DQNLoss, SoftUpdate

logging.getLogger("torchrl").setLevel(logging.WARNING)

STEPS, ROUNDS, UPDATES = 640, 10, 10


class Agent:
    def __init__(self, actor: QValueActor) -> None:
        self.actor = actor

    def q_values(self, observations: Any) -> torch.Tensor:
        batch = TensorDict(observation=observations, batch_size=len(observations))
        return self.actor(batch)["action_value"]

    def act(self, observations: Any) -> torch.Tensor:
        return self.q_values(observations).argmax(1)

    def value(self, observations: Any) -> torch.Tensor:
        return self.q_values(observations).amax(1)


@falter.declare(steps=STEPS)
def train(task: falter.Task) -> Agent:
    plain = task.make_env()
    if not isinstance(plain.action_space, gymnasium.spaces.Discrete):
        raise NotImplementedError("DQN needs discrete actions")
    env = GymWrapper(plain)
    env.set_seed(task.seed)
    network = MLP(plain.observation_space.shape[0], int(plain.action_space.n), num_cells=[32])
    actor = QValueActor(network, spec=env.action_spec)
    explorer = TensorDictSequential(actor, EGreedyModule(env.action_spec, 0.4, 0.4))
    loss = DQNLoss(actor, action_space=env.action_spec, delay_value=True)
    loss.make_value_estimator(gamma=task.gamma)
    target = SoftUpdate(loss, tau=0.5)
    optimizer = torch.optim.Adam(loss.parameters(), betas=(0.5, 0.99))
    memory = ReplayBuffer(storage=LazyTensorStorage(task.steps), batch_size=256)

    rounds = ROUNDS * max(1, task.steps // STEPS)
    for done in range(rounds):
        optimizer.param_groups[0]["lr"] = 0.02 * (1 - done / rounds)
        with torch.no_grad():
            memory.extend(env.rollout(task.steps // rounds, explorer, break_when_any_done=False))
        for _ in range(UPDATES):
            optimizer.zero_grad()
            loss(memory.sample())["loss"].backward()
            optimizer.step()
            target.step()
    return Agent(actor)
