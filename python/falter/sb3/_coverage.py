"""A callback that follows neuron coverage in training, and in test episodes."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.vec_env import (
    VecNormalize,
    unwrap_vec_normalize,
)

from falter._agents.layers import LayerReader
from falter._support.keywords import checked_keywords
from falter.coverage import Tracker
from falter.errors import InputError

# Steps go through the network in batches of at most this size.
_MAX_WAITING = 1024


class CoverageCallback(BaseCallback):  # type: ignore[misc]
    """Logs `coverage/train/*` and `coverage/test/*`, to TensorBoard where the model does.

    `training` and `testing` are its two trackers.
    """

    @checked_keywords
    def __init__(
        self,
        eval_env: Any = None,
        eval_freq: int = 10_000,
        n_eval_episodes: int = 20,
        *,
        criteria: str | Sequence[str] = ("dormant",),
        threshold: float | None = None,
        scaled_threshold: float | None = None,
        dormant_threshold: float | None = None,
        sections: int | None = None,
        top_k: int | None = None,
        surprise_sample: int | None = None,
    ) -> None:
        """It finds the layers itself. To choose them, use a `Tracker`.

        Args:
            eval_env: The environment for test episodes. With none, only training is followed.
            eval_freq: The test episodes are played after every this many calls.
            n_eval_episodes: How many are played each time.
        """
        super().__init__()
        if eval_freq < 1 or n_eval_episodes < 1:
            raise InputError("`eval_freq` and `n_eval_episodes` must be at least 1")
        self._eval_env = eval_env
        self._eval_freq = eval_freq
        self._eval_episodes = n_eval_episodes
        self.training = Tracker(
            criteria=criteria,
            threshold=threshold,
            scaled_threshold=scaled_threshold,
            dormant_threshold=dormant_threshold,
            sections=sections,
            top_k=top_k,
            surprise_sample=surprise_sample,
        )
        self.testing = copy.deepcopy(self.training)
        self._observations: list[Any] = []
        # Which actions were allowed in each step that is not yet counted, where some are masked.
        self._masks: list[Any] = []
        self._activations: list[list[Any]] = []
        self._uncounted = 0

    def calibrate(self) -> None:
        """Makes the training steps so far the reference of both trackers, which start afresh."""
        self.training.calibrate()
        self.testing = copy.deepcopy(self.training)

    def _init_callback(self) -> None:
        if self._eval_env is not None:
            self._eval_env = self.model._wrap_env(self._eval_env, monitor_wrapper=False)
            normaliser = self.model.get_vec_normalize_env()
            if normaliser is not None and unwrap_vec_normalize(self._eval_env) is None:
                self._eval_env = _normalised_like(normaliser, self._eval_env)
        # Hooks go on a copy that shares the weights, so that the model itself is left alone.
        network = torch.nn.Sequential(*_acting_parts(self.model.policy))
        shared = {id(tensor): tensor for tensor in (*network.parameters(), *network.buffers())}
        mirror = copy.deepcopy(network, shared).eval()
        self._extractor = mirror[0]
        self._device = self.model.device
        self._features: list[Any] = []
        if list(self._extractor.parameters()):
            LayerReader(self._extractor, None, self._features.extend, ends_in_actions=False)
        # The rest is a plain chain. LayerReader on it would cost more than its products.
        chain = [part for part in mirror[1:].modules() if not list(part.children())]
        self._chain = [part for part in chain if not isinstance(part, torch.nn.Sequential)]
        while not isinstance(self._chain[-1], torch.nn.Linear):
            self._chain.pop()

    def _on_step(self) -> bool:
        seen = self.model._last_obs
        self._observations.append(copy.deepcopy(seen) if isinstance(seen, dict) else seen.copy())
        if (masks := self.locals.get("action_masks")) is not None:
            self._masks.append(np.array(masks, bool))
        if len(self._observations) * self.model.n_envs >= _MAX_WAITING:
            self._on_rollout_end()
        if self._eval_env is not None and self.n_calls % self._eval_freq == 0:
            self._test()
        return True

    def _on_rollout_end(self) -> None:
        """The weights are about to change, so the waiting steps go through them now."""
        self._forward()
        if self._uncounted >= _MAX_WAITING // 4:
            self._count(self.training, "train")

    def _on_training_end(self) -> None:
        self._forward()
        self._count(self.training, "train")
        self.logger.dump(self.num_timesteps)

    def _forward(self) -> None:
        if not self._observations:
            return
        waiting = self._observations
        self._observations = []
        policy = self.model.policy

        def joined(parts: list[Any]) -> Any:
            return torch.as_tensor(np.concatenate(parts), device=self._device)

        if isinstance(waiting[0], dict):
            batch = {key: joined([seen[key] for seen in waiting]) for key in waiting[0]}
        else:
            batch = joined(waiting)
        layers: list[Any] = []
        with torch.no_grad():
            flow = self._extractor(
                preprocess_obs(batch, policy.observation_space, policy.normalize_images)
            )
            for part in self._chain:
                flow = part.forward(flow)
                if isinstance(part, torch.nn.Linear):
                    layers.append(flow)
                elif layers:
                    layers[-1] = flow
        self._activations.append([*map(torch.from_numpy, self._features), *layers])
        self._features.clear()
        self._uncounted += flow.shape[0]

    def _count(self, tracker: Tracker, phase: str) -> None:
        """Logs NC and NLC as means over these steps, and the others over all steps so far."""
        if not self._activations:
            return
        layers = [torch.cat(layer) for layer in zip(*self._activations, strict=True)]
        outputs = layers[-1]
        if self._masks:
            allowed = torch.as_tensor(np.concatenate(self._masks), device=outputs.device)
            if allowed.numel() == outputs.numel():
                outputs = outputs.masked_fill(~allowed.reshape(outputs.shape), -torch.inf)
        steps = tracker.update(layers, _actions(outputs, self.model.action_space))
        self._masks.clear()
        self._activations.clear()
        self._uncounted = 0
        values = tracker.summary()
        if (valid := ~np.isnan(steps["nc"])).any():
            values |= {name: steps[name][valid].mean(0).tolist() for name in ("nc", "nlc")}
        for name in ("nlc", "cnlc"):
            values |= {f"{name}_{layer}": share for layer, share in enumerate(values.pop(name), 1)}
        for name, value in values.items():
            if isinstance(value, int | float):
                self.logger.record(f"coverage/{phase}/{name}", value)

    def _test(self) -> None:
        self._forward()
        self._count(self.training, "train")
        normaliser = self.model.get_vec_normalize_env()
        if normaliser is not None and normaliser.norm_obs:
            unwrap_vec_normalize(self._eval_env).obs_rms = copy.deepcopy(normaliser.obs_rms)
        is_masked = self.locals.get("action_masks") is not None
        agent = _Masked(self.model, self._eval_env) if is_masked else self.model

        def watch(playing: dict[str, Any], _: object) -> None:
            tensor = self.model.policy.obs_to_tensor(playing["observations"])[0]
            lane = playing["i"]

            def own(part: Any) -> Any:
                return part[lane : lane + 1].cpu().numpy().copy()

            is_dict = isinstance(tensor, dict)
            self._observations.append(
                {key: own(tensor[key]) for key in tensor} if is_dict else own(tensor)
            )
            if is_masked:
                self._masks.append(agent.masks[lane : lane + 1])
            if len(self._observations) >= _MAX_WAITING:
                self._forward()
                self._count(self.testing, "test")

        mean_return, _ = evaluate_policy(
            agent, self._eval_env, self._eval_episodes, callback=watch, warn=False
        )
        self._forward()
        self._count(self.testing, "test")
        self.logger.record("coverage/test/mean_return", float(mean_return))
        self.logger.dump(self.num_timesteps)


class _Masked:
    """A model that is asked for its actions under the environments' masks, as in training."""

    def __init__(self, model: Any, envs: Any) -> None:
        self._model = model
        self._envs = envs
        self.masks: Any = None

    def predict(self, observations: Any, **arguments: Any) -> Any:
        self.masks = np.stack(self._envs.env_method("action_masks")).astype(bool)
        return self._model.predict(observations, action_masks=self.masks, **arguments)


def _normalised_like(normaliser: Any, envs: Any) -> Any:
    """Wraps test environments to normalise observations as training does, and rewards not."""
    return VecNormalize(
        envs,
        training=False,
        norm_reward=False,
        norm_obs=normaliser.norm_obs,
        norm_obs_keys=normaliser.norm_obs_keys,
        clip_obs=normaliser.clip_obs,
        epsilon=normaliser.epsilon,
    )


def _actions(outputs: Any, space: Any) -> Any:
    """What the output layer chooses, or the outputs themselves where only their signs count."""
    if isinstance(space, spaces.Discrete):
        # QR-DQN has a value for each quantile of each action.
        return outputs.reshape(len(outputs), -1, int(space.n)).mean(1).argmax(1)
    if isinstance(space, spaces.MultiDiscrete):
        return torch.stack([part.argmax(1) for part in outputs.split(space.nvec.tolist(), 1)], 1)
    return outputs


def _acting_parts(policy: Any) -> list[Any]:
    """The modules that lead from an observation to an action, without any critic."""
    if hasattr(getattr(policy, "mlp_extractor", None), "policy_net") and not hasattr(
        policy, "lstm_actor"
    ):
        return [policy.pi_features_extractor, policy.mlp_extractor.policy_net, policy.action_net]
    for name in ("q_net", "quantile_net"):
        if (values := getattr(policy, name, None)) is not None:
            return [values.features_extractor, getattr(values, name)]
    if hasattr(actor := getattr(policy, "actor", None), "mu"):
        return [
            getattr(actor, name)
            for name in ("features_extractor", "latent_pi", "mu")
            if hasattr(actor, name)
        ]
    raise InputError(
        f"the layers of a {type(policy).__name__} cannot be seen. To expose them, give the module "
        "that acts to falter.coverage.Tracker(module, layers=[...])"
    )
