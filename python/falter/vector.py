"""Many copies of an environment that step at once, in the forms that training code expects."""

from collections.abc import Callable
from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium.vector import SyncVectorEnv
from gymnasium.vector.utils import batch_space

from falter._support.importing import import_extra
from falter.errors import InputError

Autoreset = Literal["next-step", "same-step", "disabled"]
MakeEnv = Callable[[], gymnasium.Env[Any, Any]]

# The values of Gymnasium's `AutoresetMode`.
_MODES = {"next-step": "NextStep", "same-step": "SameStep", "disabled": "Disabled"}


def vector_env(make_env: MakeEnv, count: int, autoreset: Any = "next-step") -> SyncVectorEnv:
    """Gymnasium's own vector environment. `autoreset` may also be an `AutoresetMode`."""
    if count < 1:
        raise InputError(f"a vector environment needs a count of 1 or more, not {count}")
    mode = _MODES.get(autoreset, getattr(autoreset, "value", autoreset))
    if mode not in _MODES.values():
        raise InputError(f"autoreset must be one of {', '.join(_MODES)}, not {autoreset!r}")
    if mode == "NextStep":
        # This is the default, and the only mode that Gymnasium 1.0 has.
        return SyncVectorEnv([make_env] * count)
    if not hasattr(gymnasium.vector, "AutoresetMode"):
        raise InputError("this needs Gymnasium 1.1 or later; run `pip install -U gymnasium`")
    return SyncVectorEnv([make_env] * count, autoreset_mode=mode)


class TensorEnv:
    """Environments that take and give batched PyTorch tensors, as Isaac Lab's do.

    Observations are `{"policy": tensor}`. An episode that ends is reset in the same step, so the
    observation that comes back is the next episode's first. The extras hold `time_outs`, and
    `final_obs`, which has each environment's observation from before any reset.
    """

    device = "cpu"

    def __init__(self, make_env: MakeEnv, count: int) -> None:
        self._torch = import_extra("torch")
        self._envs = vector_env(make_env, count, "same-step")
        self.num_envs = count
        self.metadata = self._envs.metadata
        self.single_observation_space = gymnasium.spaces.Dict(
            policy=self._envs.single_observation_space
        )
        self.observation_space = batch_space(self.single_observation_space, count)
        self.single_action_space = self._envs.single_action_space
        self.action_space = self._envs.action_space

    @property
    def unwrapped(self) -> "TensorEnv":
        return self

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        observations, _ = self._envs.reset(seed=seed, options=options)
        return {"policy": self._torch.from_numpy(observations)}, {}

    def step(self, actions: Any) -> tuple[dict[str, Any], Any, Any, Any, dict[str, Any]]:
        """Returns the observations, rewards, terminations, truncations and extras."""
        batch = self._torch.as_tensor(actions).detach().cpu().numpy()
        observations, rewards, terminated, truncated, infos = self._envs.step(
            batch.reshape(self.action_space.shape)
        )
        final_observations = observations.copy()
        for index in np.flatnonzero(terminated | truncated):
            final_observations[index] = infos["final_obs"][index]
        tensor = self._torch.from_numpy
        extras = {
            "time_outs": tensor(truncated & ~terminated),
            "final_obs": {"policy": tensor(final_observations)},
        }
        return (
            {"policy": tensor(observations)},
            tensor(rewards.astype(np.float32)),
            tensor(terminated),
            tensor(truncated),
            extras,
        )

    def close(self) -> None:
        self._envs.close()
