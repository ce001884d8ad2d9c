"""Faults of CleanRL, which is not a library, in Stable-Baselines3's TD3."""

from typing import Any

from falter.sb3 import Trainer
from stable_baselines3 import TD3

from faults.patching import Edit, edited
from faults.real.entry import RealFault, shared

RADIUS = "th.as_tensor((self.action_space.high - self.action_space.low) / 2)"


class CentreAddedTwice(TD3):
    def _sample_action(self, learning_starts: int, action_noise: Any, n_envs: int) -> Any:
        low, high = self.action_space.low, self.action_space.high
        # Noise is added to actions within ±1 here, and CleanRL's warm-up has none.
        shift = (high + low) / (high - low) * (self.num_timesteps >= learning_starts)
        return super()._sample_action(learning_starts, lambda: action_noise() + shift, n_envs)


FAULTS = [
    RealFault(
        "cleanrl_one_target_noise",
        "CleanRL #279",
        "TD3 draws one smoothing noise for the whole batch",
        lambda: edited(TD3, [Edit("train", r"actions\.clone\(\)", "actions[0].clone()")]),
        shared(Trainer, TD3),
        shifts_answer=False,
    ),
    RealFault(
        "cleanrl_target_noise_not_scaled",
        "CleanRL #279",
        "TD3's smoothing noise is not scaled to the range of the actions",
        lambda: edited(TD3, [Edit("train", r"noise\.clamp\(.*", rf"\g<0> / {RADIUS}")]),
        shared(Trainer, TD3),
        shifts_answer=True,
        causes=("wrong-target-noise-size",),
    ),
    RealFault(
        "cleanrl_centre_added_twice",
        "CleanRL #297",
        "the exploration noise is centred on the middle of the bounds, as the action already is",
        lambda: CentreAddedTwice,
        shared(Trainer, TD3),
        shifts_answer=False,
    ),
]
