"""falter's pace, in the words of rsl_rl's configuration."""

from falter._trainers.adapter import Family, Settings
from falter._trainers.pace import (
    FIRST_ENTROPY,
    FIXED_ENTROPY,
    GAE_LAMBDA,
    Pace,
    entropy_bonus,
    is_entropy_fixed,
)
from falter.tasks import Task


def runner_settings(family: Family, pace: Pace) -> Settings:
    actor: Settings = {"class_name": "MLPModel", "hidden_dims": [pace.actor_width]}
    critic: Settings = {"class_name": "MLPModel", "hidden_dims": [pace.critic_width]}
    if family.kind == "sac":
        actor["distribution_cfg"] = {"class_name": "SquashedGaussianDistribution"}
        critic |= {"class_name": "QMLPModel", "activation": "relu"}
    else:
        actor["distribution_cfg"] = {
            "class_name": "GaussianDistribution",
            "init_std": pace.deviation,
            # At these rates a plain deviation would be stepped past 0.
            "std_type": "log",
        }
        for model in (actor, critic):
            model["activation"] = "tanh"
            if family.recurrent:
                model |= {"class_name": "RNNModel", "rnn_hidden_dim": pace.actor_width}
    return {
        "actor": actor,
        "critic": critic,
        "num_steps_per_env": pace.rollout,
        "obs_groups": {"actor": ["policy"], "critic": ["policy"]},
    }


def ppo_settings(task: Task, pace: Pace) -> Settings:
    return {
        "gamma": task.gamma,
        "lam": GAE_LAMBDA,
        "num_learning_epochs": pace.updates,
        "entropy_coef": entropy_bonus(task),
        "num_mini_batches": 1,
        "learning_rate": pace.rate,
        # The adaptive schedule holds each update to a step that would need many more of them.
        "schedule": "fixed",
    }


def sac_settings(task: Task, pace: Pace) -> Settings:
    is_fixed = is_entropy_fixed(task)
    return {
        "gamma": task.gamma,
        "num_updates": pace.updates,
        "batch_size": pace.batch,
        "tau": pace.tau,
        "actor_update_interval": 1,
        "num_warmup_transitions": pace.warm_up * pace.envs,
        "replay_buffer_capacity": (pace.rounds(task) + 1) * pace.round_steps,
        "actor_learning_rate": pace.rate,
        "critic_learning_rate": pace.rate,
        "alpha_learning_rate": 0.0 if is_fixed else pace.rate,
        "init_alpha": FIXED_ENTROPY if is_fixed else FIRST_ENTROPY,
        "learning_rate_schedule": "constant",
        # With these three, Q is that of the rewards as they are given, on any scale.
        "num_return_steps": 1,
        "reward_normalization": False,
        "critic_loss_type": "mse",
    }
