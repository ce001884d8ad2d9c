"""More faults, of kinds that the published ones lack. They were written after the probes."""

from faults.patching import Edit, each
from faults.published import GAE, in_train

ROLLOUT = "collect_rollouts"

AT_EPISODE_BOUNDARIES = [
    *each("PPO", "time outs terminal", Edit(ROLLOUT, r"rewards\[idx\] \+= .*", "pass")),
    *each(
        "A2C",
        "time outs use reset",
        Edit(ROLLOUT, r'tensor\(infos\[idx\]\["terminal_observation"\]\)', "tensor(new_obs[idx])"),
    ),
    *each("PPO", "trace crosses episodes", Edit(GAE, r"\* next_non_terminal \* last", "* last")),
    *each(
        "A2C", "rollout end is terminal", Edit(GAE, r"next_values = last_values", "next_values = 0")
    ),
    *each("PPO", "rollout end ignores done", Edit(GAE, r"1\.0 - dones.*", "1.0")),
    *each(
        "DQN SAC", "time outs terminal", replay_buffer_kwargs={"handle_timeout_termination": False}
    ),
    *each(
        "TD3", "reset observation stored", Edit("_store_transition", r"if done and", "if False and")
    ),
    *each("DQN", "mask inverted", in_train(r"\(1 - replay_data\.dones\)", "replay_data.dones")),
]

IN_EXPLORATION = [
    *each("DQN", "never explores", Edit("predict", r"if not deterministic and", "if False and")),
    *each("DQN", "explores when tested", Edit("predict", r"if not deterministic and", "if")),
    *each("PPO", "greedy rollouts", Edit(ROLLOUT, r"self\.policy\(obs_tensor", r"\g<0>, True")),
    *each("TD3", "noise not applied", Edit("_sample_action", r" \+ action_noise\(\)", "")),
    *each(
        "SAC",
        "entropy sign in actor",
        in_train(r"actor_loss = \(ent_coef", "actor_loss = (-ent_coef"),
    ),
    *each("SAC", "temperature loss sign", in_train(r"ent_coef_loss = -", "ent_coef_loss = ")),
    *each("SAC", "no entropy in target", in_train(r" - ent_coef \* next_log_prob.*", "")),
]

IN_ACTION_SCALING = [
    *each(
        "TD3",
        "unscaled action stored",
        Edit(
            "_sample_action",
            r"buffer_action = scaled_action",
            "buffer_action = self.policy.unscale_action(scaled_action)",
        ),
    ),
    *each(
        "SAC",
        "action not unscaled",
        Edit(
            "_sample_action", r" action = self\.policy\.unscale_action.*", " action = scaled_action"
        ),
    ),
    *each(
        "A2C",
        "clipped to unit range",
        Edit(ROLLOUT, r"np\.clip\(actions, .*", "np.clip(actions, -1, 1)"),
    ),
]

IN_TENSOR_SHAPES = [
    *each("DQN", "target broadcast", in_train(r"next_q_values\.reshape\(-1, 1\)", "next_q_values")),
    *each(
        "DQN",
        "loss on greedy action",
        in_train(r"th\.gather\(.*", "current_q_values.amax(1, keepdim=True)"),
    ),
    *each(
        "DQN",
        "max over batch",
        in_train(r"next_q_values\.max\(dim=1\)", "next_q_values.flatten().max(dim=0)"),
    ),
    *each(
        "SAC", "log prob broadcast", in_train(r"next_log_prob\.reshape\(-1, 1\)", "next_log_prob")
    ),
    *each("PPO", "value loss broadcast", in_train(r" values = values\.flatten\(\)", " pass")),
    *each(
        "A2C",
        "advantage broadcast",
        in_train(r"\(advantages \* log_prob\)", "(advantages[:, None] * log_prob)"),
    ),
]

FAULTS = [*AT_EPISODE_BOUNDARIES, *IN_EXPLORATION, *IN_ACTION_SCALING, *IN_TENSOR_SHAPES]
