"""Faults of skrl."""

from functools import partial
from typing import Any
from unittest import mock

import torch
from falter.skrl import Trainer
from mended import skrl_class
from skrl.envs.wrappers.torch.isaaclab_envs import IsaacLabWrapper
from skrl.resources.preprocessors.torch import RunningStandardScaler

from faults.real.entry import RealFault, shared

PPO, PPO_RNN, TD3 = (skrl_class(name) for name in ("ppo", "ppo_rnn", "td3"))


class MemoryOutlivesTimeOuts(PPO_RNN):
    """The mended class stores every end as `terminated`. Here `truncated` marks the time-outs."""

    def record_transition(self, *, terminated: Any, truncated: Any, **step: Any) -> None:
        inputs = {"observations": step["observations"], "rnn": self._rnn_initial_states["value"]}
        kept = {
            "policy": [state.clone() for state in self._rnn_final_states["policy"]],
            "value": self.value.act(inputs, role="value")[1]["rnn"],
        }
        row, cut = self.memory.memory_index, (truncated & ~terminated).flatten()
        super().record_transition(terminated=terminated, truncated=truncated, **step)
        self.memory.tensors["truncated"][row] = cut[:, None]
        for role, states in kept.items():
            for cleared, state in zip(self._rnn_initial_states[role], states, strict=True):
                cleared[:, cut] = state[:, cut]

    def update(self, **times: int) -> None:
        def act(own: Any, inputs: dict[str, Any], role: str) -> Any:
            if "terminated" in inputs:
                ended = inputs["terminated"] & ~inputs["truncated"]
                inputs = inputs | {"terminated": ended, "truncated": torch.zeros_like(ended)}
            return own(inputs, role=role)

        with (
            mock.patch.object(self.policy, "act", partial(act, self.policy.act)),
            mock.patch.object(self.value, "act", partial(act, self.value.act)),
        ):
            super().update(**times)


class ScaledTD3(TD3):
    def __init__(self, *, cfg: dict[str, Any], observation_space: Any, **rest: Any) -> None:
        scaler = {
            "observation_preprocessor": RunningStandardScaler,
            "observation_preprocessor_kwargs": {"size": observation_space, "device": "cpu"},
        }
        super().__init__(cfg=cfg | scaler, observation_space=observation_space, **rest)


class OneBatch(ScaledTD3):
    def update(self, **times: int) -> None:
        names = self._tensors_names
        (first,) = self.memory.sample(names=names, batch_size=self.cfg.batch_size)

        def batches() -> Any:
            batch = list(first)
            while True:
                yield [batch]
                # The normalised observations took the place of the sampled ones.
                for index in (names.index("observations"), names.index("next_observations")):
                    batch[index] = self._observation_preprocessor(batch[index])

        with mock.patch.object(self.memory, "sample", side_effect=batches()):
            super().update(**times)


class ResetsAll(IsaacLabWrapper):
    def step(self, actions: Any) -> Any:
        observations, rewards, terminated, truncated, infos = super().step(actions)
        if (terminated | truncated).any():
            observations = self._env.reset()[0]["policy"]
        return observations, rewards, terminated, truncated, infos


FAULTS = [
    RealFault(
        "skrl_return_runs_through_time_out",
        "skrl #449, changelog 1.4.0",
        "PPO's GAE masks only terminations, so a return runs on into the next episode",
        lambda: Trainer(PPO, time_limit_bootstrap=False),
        shared(Trainer, PPO),
        shifts_answer=True,
        causes=("trace-crosses-timeouts", "timeout-from-reset"),
    ),
    RealFault(
        "skrl_memory_outlives_time_out",
        "skrl changelog 1.4.0",
        "a recurrent PPO clears its memory at terminations, and not at time-outs",
        lambda: Trainer(MemoryOutlivesTimeOuts),
        lambda: Trainer(PPO_RNN),
        shifts_answer=True,
        causes=("memory-kept-in-rollouts", "memory-kept-in-updates"),
    ),
    RealFault(
        "skrl_one_batch_normalized_again",
        "skrl changelog 1.2.0",
        "TD3 samples once for all its gradient steps, and normalises that batch again at each",
        lambda: Trainer(OneBatch),
        lambda: Trainer(ScaledTD3),
        shifts_answer=True,
    ),
    RealFault(
        "skrl_one_end_resets_all",
        "skrl changelog 0.9.0",
        "when one episode ends every environment is reset, and PPO's returns run on through that",
        lambda: Trainer(PPO, wrapper=ResetsAll),
        shared(Trainer, PPO),
        shifts_answer=True,
    ),
]
