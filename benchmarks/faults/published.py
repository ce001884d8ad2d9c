"""The 48 faults and 8 legal settings of Zhang, Song, Wang, Shen and Pei (ICSE 2025)."""

from faults.patching import Edit, each

BOTH = "A2C PPO"
GAE = "buffer.compute_returns_and_advantage"
REWARD, LATER, OWN = "self.rewards[step]", "next_values", "self.values[step]"


def td_error(formula: str) -> Edit:
    return Edit(GAE, r"delta = .*", f"delta = {formula}")


def in_train(pattern: str, replacement: str = "pass") -> Edit:
    return Edit("train", pattern, replacement)


def target(formula: str) -> Edit:
    return in_train(r"target_q_values = .*", f"target_q_values = {formula}")


NO_CLIPPING = in_train(r"th\.nn\.utils\.clip_grad_norm_.*")
INTEGER_ACTIONS = Edit("buffer.add", r"np\.array\(action\)", "np.array(action).astype(int)")

FAULTS = [
    *each(
        BOTH, "flags off by one", Edit("collect_rollouts", r"self\._last_episode_starts,", "dones,")
    ),
    *each(
        BOTH,
        "sampled actions cast",
        Edit("collect_rollouts", r"actions\.cpu\(\)\.numpy\(\)", r"\g<0>.astype(int)"),
    ),
    *each(BOTH, "td without gamma or mask", td_error(f"{REWARD} + {LATER} - {OWN}")),
    *each(
        BOTH,
        "td without own value",
        td_error(f"{REWARD} + self.gamma * {LATER} * next_non_terminal"),
    ),
    *each(BOTH, "td without mask", td_error(f"{REWARD} + self.gamma * {LATER} - {OWN}")),
    *each(BOTH, "td without gamma", td_error(f"{REWARD} + {LATER} * next_non_terminal - {OWN}")),
    *each(BOTH, "td without reward", td_error(f"self.gamma * {LATER} * next_non_terminal - {OWN}")),
    *each(BOTH, "gae runs forwards", Edit(GAE, r"in reversed", "in list")),
    *each(BOTH, "one step advantage", Edit(GAE, r"\] = last_gae_lam", "] = delta")),
    *each(
        BOTH,
        "target is advantage",
        Edit(GAE, r"self\.returns = .*", "self.returns = self.advantages.copy()"),
    ),
    *each(
        BOTH,
        "target is old value",
        Edit(GAE, r"self\.returns = .*", "self.returns = self.values.copy()"),
    ),
    *each(BOTH, "gradients kept", in_train(r"self\.policy\.optimizer\.zero_grad.*"), NO_CLIPPING),
    *each(BOTH, "no policy loss", in_train(r" loss = policy_loss \+", " loss =")),
    *each(BOTH, "no value loss", in_train(r" \+ self\.vf_coef \* value_loss", "")),
    *each(BOTH, "stored actions cast", INTEGER_ACTIONS),
    *each("A2C", "policy loss sign", in_train(r"policy_loss = -", "policy_loss = ")),
    *each("PPO", "advantages not scaled", in_train(r" / \(advantages\.std.*", "")),
    *each("PPO", "advantages not centred", in_train(r" - advantages\.mean\(\)", "")),
    *each("PPO", "ratio inverted", in_train(r" ratio = (.*)", r" ratio = 1 / \1")),
    *each("PPO", "max for min", in_train(r"th\.min", "th.max")),
    *each("TD3", "no smoothing", in_train(r" \+ noise\)", ")")),
    *each("TD3", "target action not clamped", in_train(r"\.clamp\(-1, 1\)", "")),
    *each("TD3", "max of critics", in_train(r"th\.min", "th.max")),
    *each("TD3", "target is reward", target("replay_data.rewards")),
    *each("TD3", "target without mask", target("replay_data.rewards + discounts * next_q_values")),
    *each("TD3", "target without gamma", in_train(r"\* discounts ", "")),
    *each("TD3", "critic gradients kept", in_train(r"self\.critic\.optimizer\.zero_grad.*")),
    *each("TD3", "actor gradients kept", in_train(r"self\.actor\.optimizer\.zero_grad.*")),
    *each("TD3", "critic not stepped", in_train(r"self\.critic\.optimizer\.step.*")),
    *each("TD3", "actor not stepped", in_train(r"self\.actor\.optimizer\.step.*")),
    *each(
        "TD3",
        "targets not updated",
        in_train(r"polyak_update\(self\.critic\.p.*"),
        in_train(r"polyak_update\(self\.actor\.p.*"),
    ),
    *each("TD3", "tau of zero", tau=0.0),
    *each("TD3", "stored actions cast", INTEGER_ACTIONS),
]

LEGAL = [
    *each("A2C PPO TD3", "small network", policy_kwargs={"net_arch": [5, 5]}),
    *each(BOTH, "no gradient clipping", NO_CLIPPING),
    *each(BOTH, "value weight of 1", vf_coef=1.0),
    *each("TD3", "no policy delay", policy_delay=1),
]
