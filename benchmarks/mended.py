"""The least change that mends each fault of a released library. docs/trainer-libraries.md has the
evidence.

    PYTHONPATH=benchmarks falter check-trainer --trainer py:mended:rsl_rl_ppo

Each name in `MENDED` is a trainer. It is made on first use, so only its own library is imported.
"""

import importlib
from typing import Any

import torch


def value_of_final(critic: Any, final_observations: Any) -> Any:
    """rsl_rl's V of the observations from before a reset. It leaves a memory as it was."""
    memory = critic.get_hidden_state()
    values = critic(final_observations).squeeze(1)
    critic.reset(hidden_state=memory)
    return values


class RslBootstrapsFromFinal:
    """rsl_rl's PPO adds γV(s) at a time-out, where s is the state that the step began in."""

    def process_env_step(self, obs: Any, rewards: Any, dones: Any, extras: dict[str, Any]) -> Any:
        extras = dict(extras)
        time_outs = extras.pop("time_outs")
        if time_outs.any():
            final_values = value_of_final(self.critic, extras["final_obs"])
            rewards = rewards + self.gamma * final_values * time_outs
        return super().process_env_step(obs, rewards, dones, extras)


class SkrlSeesFinal:
    """skrl's agents take the observation after a reset for the one that an episode ended in."""

    def record_transition(self, *, next_observations: Any, infos: Any, **step: Any) -> None:
        final = infos["final_obs"]["policy"]
        super().record_transition(next_observations=final, infos=infos, **step)


class SkrlRnnSeesFinal:
    """skrl's PPO_RNN bootstraps a time-out from the state before it, and from the next episode too.

    It also stores with each step the policy's memory from after that step, as the states before
    and after are one dict.
    """

    def record_transition(
        self, *, rewards: Any, terminated: Any, truncated: Any, infos: Any, **step: Any
    ) -> None:
        if truncated.any():
            inputs = {
                "observations": step["observations"],
                "rnn": self._rnn_initial_states["value"],
            }
            _, outputs = self.value.act(inputs, role="value")
            inputs = {"observations": infos["final_obs"]["policy"], "rnn": outputs["rnn"]}
            final_values, _ = self.value.act(inputs, role="value")
            rewards = rewards + self.cfg.discount_factor * final_values * (truncated & ~terminated)
        super().record_transition(
            rewards=rewards,
            terminated=terminated | truncated,
            truncated=torch.zeros_like(truncated),
            infos=infos,
            **step,
        )
        self._rnn_initial_states = dict(self._rnn_final_states)


class SkrlResetsAtOnce:
    """skrl's Gymnasium wrapper passes on the step that only resets, and the agent trains on it."""

    def step(self, actions: Any) -> Any:
        final, rewards, terminated, truncated, infos = super().step(actions)
        ended = (terminated | truncated).flatten().numpy()
        observations = final
        if ended.any():
            observations = torch.as_tensor(self._env.reset(options={"reset_mask": ended})[0])
        return (
            observations,
            rewards,
            terminated,
            truncated,
            infos | {"final_obs": {"policy": final}},
        )


def with_mend(mend: type, stock: type) -> type:
    return type(f"Mended{stock.__name__}", (mend, stock), {})


def rsl_rl_trainer(name: str) -> Any:
    from falter.rsl_rl import Trainer
    from rsl_rl.algorithms import PPO

    return Trainer(with_mend(RslBootstrapsFromFinal, PPO), like=name)


def skrl_class(name: str) -> type:
    module = importlib.import_module(f"skrl.agents.torch.{name.removesuffix('_rnn')}")
    mend = SkrlRnnSeesFinal if name.endswith("_rnn") else SkrlSeesFinal
    return with_mend(mend, getattr(module, name.upper()))


def skrl_trainer(name: str) -> Any:
    from falter.skrl import Trainer

    return Trainer(skrl_class(name))


def skrl_next_step_trainer(name: str) -> Any:
    from falter.skrl import Trainer
    from skrl.envs.wrappers.torch.gymnasium_envs import GymnasiumWrapper

    wrapper = with_mend(SkrlResetsAtOnce, GymnasiumWrapper)
    return Trainer(skrl_class(name), autoreset="next-step", wrapper=wrapper)


SKRL_ON_POLICY = ("ppo", "a2c", "rpo", "trpo")
SKRL_OFF_POLICY = ("dqn", "ddqn", "sac", "td3", "ddpg")
SKRL_AGENTS = (*SKRL_ON_POLICY, *SKRL_OFF_POLICY, *(f"{name}_rnn" for name in SKRL_ON_POLICY))
MENDED = {
    "rsl_rl_ppo": (rsl_rl_trainer, "ppo"),
    "rsl_rl_recurrent_ppo": (rsl_rl_trainer, "recurrent_ppo"),
    "skrl_ppo_next_step": (skrl_next_step_trainer, "ppo"),
    **{f"skrl_{name}": (skrl_trainer, name) for name in SKRL_AGENTS},
}


def __getattr__(name: str) -> Any:
    if name not in MENDED:
        raise AttributeError(f"module 'mended' has no attribute {name!r}")
    make, algorithm = MENDED[name]
    return make(algorithm)
