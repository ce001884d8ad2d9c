"""Each algorithm's arguments on the probes. `envs` is how many environments step at once."""

from falter._trainers.pace import falling
from falter._trainers.sb3.arguments import Arguments, action_noise, steady_adam
from falter._trainers.sb3.families import Family
from falter.tasks import Task

ENTROPY = 0.5
ENTROPY_BONUS = 4.0
PROBE_STEPS = {
    "PPO": 1664,
    "A2C": 2304,
    "DQN": 1536,
    "SAC": 1152,
    "TD3": 1536,
    "DDPG": 1536,
    "RecurrentPPO": 1664,
    "TRPO": 1664,
    "QRDQN": 1536,
    "TQC": 1152,
}


def on_probe(family: Family, task: Task) -> Arguments:
    """An update costs as much as a hundred steps, so there are few, at a high rate."""
    # A longer training takes smaller steps, but goes further. ReLU units die at high rates.
    shortness = min(1.0, PROBE_STEPS[family.name] / task.steps)
    if family.kin in ("PPO", "A2C"):
        return _on_policy(family, task, rate_scale=shortness**0.4)
    replay = {"learning_starts": task.steps // 6, "batch_size": 256, "buffer_size": task.steps + 64}
    off_policy = _q_learning if family.kin == "DQN" else _actor_critic
    return replay | off_policy(family, task, rate_scale=shortness**0.8)


def _on_policy(family: Family, task: Task, rate_scale: float) -> Arguments:
    network: Arguments = {"net_arch": [32], "log_std_init": -0.5}
    rollouts = {"envs": 16, "n_steps": 8, "gae_lambda": 0.7, "policy_kwargs": network}
    if task.name == "bonus" and family.name != "TRPO":
        rollouts["ent_coef"] = ENTROPY_BONUS
    if family.name == "A2C":
        return {**rollouts, "learning_rate": falling(rate_scale * 1e-2)}
    network |= steady_adam()
    rate = falling(rate_scale * 2e-2)
    if family.name == "TRPO":
        trust = {"target_kl": 0.04, "cg_max_steps": 4, "n_critic_updates": 4}
        return {**rollouts, **trust, "batch_size": 128, "learning_rate": rate}
    if family.is_recurrent:
        network |= {"net_arch": [], "lstm_hidden_size": 32}
    if task.epochs:
        return {**rollouts, "batch_size": 128, "n_epochs": task.epochs, "learning_rate": 1e-3}
    return {**rollouts, "batch_size": 128, "n_epochs": 3, "learning_rate": rate}


def _q_learning(family: Family, task: Task, rate_scale: float) -> Arguments:
    quantiles = {"n_quantiles": 4} if family.name == "QRDQN" else {}
    # A random warm-up would explore in the algorithm's place.
    warm_up = {"learning_starts": 0} if task.name == "explore" else {}
    return {
        **warm_up,
        "exploration_fraction": 0.3,
        "exploration_final_eps": 0.25,
        "train_freq": 1,
        "target_update_interval": 32,
        "learning_rate": falling(rate_scale * 2e-2),
        "envs": 16,
        "policy_kwargs": {"net_arch": [32], **quantiles, **steady_adam()},
    }


def _actor_critic(family: Family, task: Task, rate_scale: float) -> Arguments:
    networks = {"net_arch": {"pi": [16], "qf": [64]}} | steady_adam()
    arguments = {
        "envs": 32,
        "gradient_steps": 2,
        "tau": 0.7,
        "learning_rate": falling(rate_scale * 3e-2),
        "policy_kwargs": networks,
    }
    if family.kin == "TD3":
        smoothing = {"target_policy_noise": 0.5, "target_noise_clip": 1.0}
        return {**arguments, **smoothing, "action_noise": action_noise(task, 0.5)}
    if family.name == "TQC":
        networks["n_quantiles"] = 8
        arguments["top_quantiles_to_drop_per_net"] = 1
    # The weight is fixed only where it is measured, so that its tuning is tested too.
    return {**arguments, "ent_coef": ENTROPY if task.name.startswith("entropy") else "auto_0.05"}
