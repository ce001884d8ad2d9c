"""Faults that were met in trainers in use, and their kin. The probes were designed for them."""

from functools import partial

from faults import vector_ppo
from faults.patching import Edit, Written, each, with_real_actions
from faults.published import in_train

ROLLOUT = "collect_rollouts"


def on_vectors(name: str, mode: str, fault: str = "") -> Written:
    return Written("vector PPO", name, partial(vector_ppo.trainer, mode, fault))


def starts_in_rollouts(starts: str) -> Edit:
    return Edit(
        ROLLOUT, r"(self\.policy\(obs_tensor, lstm_states, )episode_starts", rf"\g<1>{starts}"
    )


def starts_in_updates(starts: str) -> Edit:
    return in_train(r"rollout_data\.episode_starts", starts.replace("e", "rollout_data.e", 1))


NEVER, ALWAYS = "0 * episode_starts", "1 + 0 * episode_starts"

ON_VECTORS = [
    on_vectors("trains on resets", "next-step", "autoreset"),
    on_vectors("flags late", "same-step", "flags late"),
    on_vectors("trace unmasked", "same-step", "trace unmasked"),
    on_vectors("advantages transposed", "same-step", "advantages transposed"),
]

IN_MEMORY = [
    *each("RecurrentPPO", "never reset", starts_in_rollouts(NEVER), starts_in_updates(NEVER)),
    *each("RecurrentPPO", "not reset in rollouts", starts_in_rollouts(NEVER)),
    *each("RecurrentPPO", "not reset in updates", starts_in_updates(NEVER)),
    *each("RecurrentPPO", "always reset", starts_in_rollouts(ALWAYS), starts_in_updates(ALWAYS)),
]

WITH_REAL_ACTIONS = [
    *each(
        "SAC",
        "entropy outside mask",
        in_train(r" - ent_coef \* next_log_prob.*", ""),
        in_train(r"target_q_values = .*", r"\g<0> - ent_coef * next_log_prob.reshape(-1, 1)"),
    ),
    *each(
        "SAC",
        "warm up not scaled",
        Edit(
            "_sample_action",
            r"self\.action_space\.sample\(\)",
            r"np.random.uniform(-1, 1, self.action_space.shape)",
        ),
    ),
    *each(
        "TD3",
        "noise shared by environments",
        Edit("_sample_action", r" \+ action_noise\(\)", " + action_noise()[0]"),
    ),
    *map(
        with_real_actions,
        [
            *each("PPO", "not clipped", in_train(r"th\.min\(.*\)\.mean", "policy_loss_1.mean")),
            *each("PPO", "advantages not scaled", in_train(r" / \(advantages\.std.*", "")),
            *each("PPO", "advantages not centred", in_train(r" - advantages\.mean\(\)", "")),
        ],
    ),
]

IN_THE_BONUS = [
    *each("PPO", "entropy bonus sign", in_train(r"\+ self\.ent_coef", "- self.ent_coef")),
    *each(
        "A2C", "entropy bonus detached", in_train(r"ent_coef \* entropy_loss", r"\g<0>.detach()")
    ),
]

AS_RELEASED = [Written("rsl_rl PPO", "as released", lambda: "rsl_rl:ppo")]

FAULTS = [*ON_VECTORS, *IN_MEMORY, *WITH_REAL_ACTIONS, *IN_THE_BONUS, *AS_RELEASED]
