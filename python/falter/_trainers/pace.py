"""How every adapter paces its training, so that a few updates are enough."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from falter.tasks import Task

# With Adam's usual momentum, so few updates would end in mid-swing.
ADAM_BETAS = (0.5, 0.99)
ADAM_EPSILON = 1e-5
_USUAL_ADAM = {"betas": (0.9, 0.999), "eps": 1e-8}

GAE_LAMBDA = 0.7
# SAC's weight is fixed only where it is measured, so that its tuning is tested too.
FIXED_ENTROPY = 0.5
FIRST_ENTROPY = 0.05
# The weight of the entropy in an on-policy loss, where that is measured.
_ENTROPY_BONUS = 4.0
# TD3's noise on target actions, for actions within ±1.
TARGET_NOISE = 0.5
TARGET_NOISE_CLIP = 1.0
# How far one update of TRPO may move the policy, as a KL divergence.
TRUST_REGION = 0.05
PUBLISHED_STEPS = 90_000

Kind = Literal["ppo", "a2c", "trpo", "dqn", "sac", "td3", "ddpg"]


@dataclass(frozen=True)
class Pace:
    """Settings with which a kind of algorithm learns a task in `steps` steps, in any library."""

    steps: int
    envs: int
    rollout: int  # the steps of each environment between one round of updates and the next
    updates: int  # in each round: epochs over the whole rollout, or batches from the replay buffer
    rate: float
    actor_width: int = 32
    critic_width: int = 32
    deviation: float = 0.6  # of the first policy or the exploration noise, for actions within ±1
    batch: int = 256  # transitions from the replay buffer
    warm_up: int = 0  # the steps of each environment that are taken at random
    tau: float = 0.7  # how far a target network moves towards its source at each update

    @property
    def round_steps(self) -> int:
        return self.envs * self.rollout

    def rounds(self, task: Task) -> int:
        """How many rounds take the task's steps, those of the warm-up among them."""
        return -(-task.steps // self.round_steps)


# An update costs as much as a hundred steps, so there are few, at a high rate.
_REPLAY = Pace(1536, 32, 1, 2, 3e-2, actor_width=16, critic_width=64, deviation=0.5)
_ON_PROBES: dict[Kind, Pace] = {
    "ppo": Pace(1536, envs=16, rollout=8, updates=3, rate=2e-2),
    "a2c": Pace(2304, envs=16, rollout=8, updates=1, rate=3e-2),
    "trpo": Pace(1536, envs=16, rollout=8, updates=4, rate=3e-2),
    "dqn": Pace(1536, envs=16, rollout=1, updates=1, rate=2e-2),
    "sac": replace(_REPLAY, steps=1152),
    "td3": _REPLAY,
    "ddpg": _REPLAY,
}
_PLANT_ROLLOUTS = Pace(12_288, envs=32, rollout=16, updates=8, rate=1e-2, deviation=0.37)
_PLANT_REPLAY = replace(_REPLAY, steps=8_000, rate=1e-2, deviation=0.2, tau=0.05)
ON_PLANTS: dict[Kind, Pace] = {
    "ppo": _PLANT_ROLLOUTS,
    "a2c": replace(_PLANT_ROLLOUTS, steps=24_000, rollout=5, updates=1),
    "trpo": _PLANT_ROLLOUTS,
    "sac": replace(_PLANT_REPLAY, steps=6_000),
    "td3": _PLANT_REPLAY,
    "ddpg": _PLANT_REPLAY,
}
OFF_POLICY = ("dqn", "sac", "td3", "ddpg")


def on_probes(kind: Kind, recurrent: bool) -> Pace:
    pace = _ON_PROBES[kind]
    return replace(pace, steps=pace.steps * 3 // 2) if recurrent else pace


def pace_for(kind: Kind, recurrent: bool, task: Task, envs: int | None = None) -> Pace:
    """With another count of `envs`, a round still takes about as many steps."""
    is_probe = task.oracle == "probes"
    pace = on_probes(kind, recurrent) if is_probe else ON_PLANTS[kind]
    if envs is not None:
        pace = replace(pace, envs=envs, rollout=max(1, pace.round_steps // envs))
    if task.epochs:
        rollout = -(-task.steps // pace.envs)
        return replace(pace, rollout=rollout, updates=task.epochs, rate=1e-3)
    # A longer training takes smaller steps, but goes further. ReLU units die at high rates.
    slowing = min(1.0, pace.steps / task.steps) ** (0.8 if kind in OFF_POLICY else 0.4)
    pace = replace(pace, rate=pace.rate * slowing)
    if is_entropy_fixed(task):
        # The values wait for the policy's spread here, so they need more updates to settle.
        pace = replace(pace, updates=2 * pace.updates)
    # On `explore`, a random warm-up would explore in the algorithm's place.
    if kind in OFF_POLICY and task.name != "explore":
        return replace(pace, warm_up=task.steps // (6 if is_probe else 4) // pace.envs)
    return pace


def is_entropy_fixed(task: Task) -> bool:
    return task.name.startswith("entropy")


def entropy_bonus(task: Task) -> float:
    return _ENTROPY_BONUS if task.name == "bonus" else 0.0


def epsilon(progress: float) -> float:
    """DQN's share of random actions, which falls from 1 to 0.25 over the first 30% of training."""
    return max(0.25, 1.0 - 2.5 * progress)


def start_undecided(last_layer: Any) -> None:
    """Makes a first policy nearly the same in every state, and even between actions."""
    for parameter in last_layer.parameters():
        parameter.data *= 0.01


def falling(rate: float) -> Callable[[float], float]:
    """A rate for the share of training that remains. It falls to 0, so that estimates settle."""
    return lambda remaining: rate * max(remaining, 0.0)


@contextlib.contextmanager
def stepping_at(rate_for: Callable[[float], float]) -> Iterator[None]:
    """Has any PyTorch optimiser step at `rate_for` its own rate, and steadies Adam.

    Libraries make their own optimisers, and few take Adam's settings. The rate is put back after
    each step, so a schedule of the library's or the user's still has its effect.
    """
    # Imported here because trainers that do not use PyTorch share this module.
    from torch.optim import optimizer as hooks

    rates: dict[int, Any] = {}

    def before_step(optimizer: Any, *_: Any) -> None:
        for group in optimizer.param_groups:
            if _USUAL_ADAM.items() <= group.items():
                group.update(betas=ADAM_BETAS, eps=ADAM_EPSILON)
            group["lr"] = rate_for(rates.setdefault(id(group), group["lr"]))

    def after_step(optimizer: Any, *_: Any) -> None:
        for group in optimizer.param_groups:
            group["lr"] = rates.pop(id(group), group["lr"])

    with (
        hooks.register_optimizer_step_pre_hook(before_step),
        hooks.register_optimizer_step_post_hook(after_step),
    ):
        yield
