"""Each algorithm's arguments on the probes. `envs` is how many environments step at once."""

from falter._trainers.pace import falling
from falter._trainers.sb3.arguments import Arguments, action_noise, steady_adam
from falter.tasks import Task

ENTROPY = 0.5
PROBE_STEPS = {"PPO": 1664, "A2C": 2304, "DQN": 1536, "SAC": 1152, "TD3": 1536}


def on_probe(family: str, task: Task) -> Arguments:
    """An update costs as much as a hundred steps, so there are few, at a high rate."""
    # A longer training takes smaller steps, but goes further. ReLU units die at high rates.
    rate_scale = min(1.0, PROBE_STEPS[family] / task.steps) ** (
        0.4 if family in ("PPO", "A2C") else 0.8
    )
    network = {"net_arch": [32], "log_std_init": -0.5}
    rollouts = {"envs": 16, "n_steps": 8, "gae_lambda": 0.7, "policy_kwargs": network}
    if family == "PPO":
        rate, epochs = (1e-3, task.epochs) if task.epochs else (falling(rate_scale * 2e-2), 3)
        updates = {"batch_size": 128, "n_epochs": epochs, "learning_rate": rate}
        return {**rollouts, **updates, "policy_kwargs": network | steady_adam()}
    if family == "A2C":
        return {**rollouts, "learning_rate": falling(rate_scale * 1e-2)}
    replay = {"learning_starts": task.steps // 6, "batch_size": 256, "buffer_size": task.steps + 64}
    if family == "DQN":
        if task.name == "explore":
            # A random warm-up would explore in the algorithm's place.
            replay["learning_starts"] = 0
        schedule = {"exploration_fraction": 0.3, "exploration_final_eps": 0.25}
        updates = {
            "train_freq": 1,
            "target_update_interval": 32,
            "learning_rate": falling(rate_scale * 2e-2),
        }
        return {
            **replay,
            **schedule,
            **updates,
            "envs": 16,
            "policy_kwargs": {"net_arch": [32]} | steady_adam(),
        }
    updates = {
        "envs": 32,
        "gradient_steps": 2,
        "tau": 0.7,
        "learning_rate": falling(rate_scale * 3e-2),
    }
    actor_critic = {
        **replay,
        **updates,
        "policy_kwargs": {"net_arch": {"pi": [16], "qf": [64]}} | steady_adam(),
    }
    if family == "SAC":
        # The weight is fixed only where it is measured, so that its tuning is tested too.
        return {**actor_critic, "ent_coef": ENTROPY if task.name == "entropy" else "auto_0.05"}
    smoothing = {"target_policy_noise": 0.5, "target_noise_clip": 1.0}
    return {**actor_critic, **smoothing, "action_noise": action_noise(task, 0.5)}
