//! Every probe, in an order in which each comes after those that it rests on.

use super::grading::{ProbeTask, Variant};
use super::{actions, advantages, critic, entropy, memory, policy, targets};
use crate::Method;
use crate::declared::{Declared, Entropy};
use falter_core::{Error, Result, text};

#[derive(Clone, Copy, PartialEq)]
pub enum Actions {
    Discrete,
    Continuous,
    /// Discrete if the trainer has them.
    Either,
}

pub struct Probe {
    pub name: &'static str,
    pub task: &'static str,
    pub look_at: &'static str,
    pub(super) actions: Actions,
    pub(super) reads: Method,
    /// Probes that must not have failed, since it would then fail for their reason.
    pub(super) rests_on: &'static [&'static str],
    /// A probe whose fault, even if it is waived, would make this one meaningless.
    pub(super) waived_with: Option<&'static str>,
    /// What the trainer must declare, and whether it has.
    pub(super) needs: (&'static str, fn(&Declared) -> bool),
    /// Where set, it is only for agents with memory, or only for those without.
    pub(super) memory: Option<bool>,
    /// Whether it only stands in for `chain`, which needs a critic.
    pub(super) stands_in: bool,
    /// Its steps, as a multiple of those that the trainer needs.
    pub(super) length: u64,
    /// Whether the trainer collects one rollout, and optimises on it many times.
    pub(super) has_one_rollout: bool,
    pub(super) make: fn(&Variant) -> ProbeTask,
}

const OF_CRITIC: Probe = Probe {
    name: "value",
    task: "one step, whose reward is the value",
    look_at: "the value loss, its target, and the critic's optimiser step",
    actions: Actions::Either,
    reads: Method::Value,
    rests_on: &["chain"],
    waived_with: None,
    needs: ("", |_| true),
    memory: None,
    stands_in: false,
    length: 1,
    has_one_rollout: false,
    make: critic::value,
};
const OF_POLICY: Probe =
    Probe { reads: Method::Act, rests_on: &["chain", "bandit", "continuous-bandit"], ..OF_CRITIC };
const OF_MEMORY: Probe = Probe { memory: Some(true), length: 2, ..OF_POLICY };
const OF_ADVANTAGES: Probe = Probe {
    reads: Method::Probabilities,
    rests_on: &["autoreset", "leak", "bandit", "continuous-bandit"],
    needs: ("`normalizes_advantages`", |declared| declared.normalizes_advantages),
    ..OF_CRITIC
};
const OF_TARGET_NOISE: Probe = Probe {
    actions: Actions::Continuous,
    rests_on: &["chain", "bounds"],
    needs: ("a `target_noise` of 0.1 or more", |declared| {
        declared
            .target_noise
            .is_some_and(|noise| noise.min(declared.target_noise_clip.unwrap_or(noise)) >= 0.1)
    }),
    ..OF_CRITIC
};
const OF_ENTROPY: Probe = Probe {
    needs: ("an `entropy` weight of 0.2 or more", |declared| {
        declared
            .entropy_weight()
            .is_some_and(|weight| weight / declared.reward_scale.unwrap_or(1.0) >= 0.2)
    }),
    ..OF_CRITIC
};

/// An agent that has learned nothing can pass these, by its zeros or by a lucky first choice.
pub(super) const PASSABLE_UNTRAINED: [&str; 11] = [
    "gradients",
    "update-reset",
    "leak",
    "timeout-leak",
    "noise",
    "bonus",
    "twin",
    "temperature",
    "delay",
    "haste",
    "ending",
];
/// No trainer fails these by being slow.
pub(super) const FAILED_ONLY_BY_LEARNING: [&str; 4] =
    ["gradients", "update-reset", "leak", "timeout-leak"];

pub const PROBES: &[Probe] = &[
    Probe {
        name: "gradients",
        task: "any training, while PyTorch's optimisers are watched",
        look_at: "the `zero_grad` before each backward pass",
        rests_on: &[],
        make: policy::gradients,
        ..OF_POLICY
    },
    Probe {
        name: "update-reset",
        task: "a reward that only the previous episode foretells",
        look_at: "the episode starts that clear the hidden state when a rollout is replayed for an update",
        reads: Method::Value,
        rests_on: &["gradients"],
        make: memory::update_reset,
        ..OF_MEMORY
    },
    Probe { rests_on: &["gradients", "update-reset"], ..OF_CRITIC },
    Probe {
        name: "chain",
        task: "rows of three steps, whose values are discounted sums",
        look_at: "the discount, the terminal mask, the episode flags, and the target network's update",
        rests_on: &["value"],
        make: critic::chain,
        ..OF_CRITIC
    },
    Probe {
        name: "bandit",
        task: "one step, whose best action depends on the state",
        look_at: "the policy loss and its sign, the stored actions, and the optimiser step",
        actions: Actions::Discrete,
        rests_on: &["value"],
        make: policy::bandit,
        ..OF_POLICY
    },
    Probe {
        name: "continuous-bandit",
        task: "one step, whose best real action depends on the state",
        look_at: "the policy loss, the dtype of the stored actions, and the actor's optimiser step",
        actions: Actions::Continuous,
        rests_on: &["value", "bandit"],
        make: actions::continuous_bandit,
        ..OF_POLICY
    },
    Probe {
        name: "autoreset",
        task: "episodes whose final observation is a state of known value",
        look_at: "what is stored just after an episode ends, and what its last step bootstraps from",
        make: critic::autoreset,
        ..OF_CRITIC
    },
    Probe {
        name: "truncation",
        task: "a time limit on a step that pays, before a state unlike any start",
        look_at: "what a truncated step bootstraps from; it must be the final observation",
        rests_on: &["autoreset"],
        make: critic::truncation,
        ..OF_CRITIC
    },
    Probe {
        name: "cycle",
        task: "a loop of two states that never ends",
        look_at: "the value that the end of a rollout bootstraps from; it must be the next state's",
        make: critic::cycle,
        ..OF_CRITIC
    },
    Probe {
        name: "trace",
        task: "two starts that share a middle state, so that their values are ±γλ",
        look_at: "the GAE loop: its direction, and the γλ that carries the later advantage back",
        needs: ("`gae_lambda`", |declared| declared.gae_lambda.is_some()),
        memory: Some(false),
        make: critic::trace,
        ..OF_CRITIC
    },
    Probe {
        name: "leak",
        task: "a reward that depends on the previous episode's start",
        look_at: "the mask on the trace or the n-step return; nothing may cross an episode's end",
        make: critic::leak,
        ..OF_CRITIC
    },
    Probe {
        name: "timeout-leak",
        task: "the same, in episodes that end by a time limit",
        look_at: "the mask on the trace or the n-step return; it must stop at a time-out too",
        rests_on: &["leak", "truncation"],
        waived_with: Some("truncation"),
        make: critic::timeout_leak,
        ..OF_CRITIC
    },
    Probe {
        name: "memory",
        task: "a cue whose reward comes two steps later, after states that look alike",
        look_at: "the hidden state: how it is carried in rollouts, stored, and replayed in order in updates",
        reads: Method::Value,
        make: memory::memory,
        ..OF_MEMORY
    },
    Probe {
        name: "recall",
        task: "a cue, and then a question that only the cue answers",
        look_at: "the policy's hidden state: how it is carried in rollouts, and replayed in updates",
        rests_on: &["memory"],
        make: memory::recall,
        ..OF_MEMORY
    },
    Probe {
        name: "rollout-reset",
        task: "a cue that ends one episode, and a question that begins the next",
        look_at: "the episode starts that clear the hidden state while a rollout is collected",
        rests_on: &["recall"],
        make: memory::rollout_reset,
        ..OF_MEMORY
    },
    Probe {
        name: "bounds",
        task: "a bandit with two actions, one from -1 to 3 and one from -3 to 1",
        look_at: "the scaling of actions to their bounds: in warm-up, when acting and when storing; and sums over their two numbers",
        actions: Actions::Continuous,
        rests_on: &["continuous-bandit"],
        make: actions::bounds,
        ..OF_POLICY
    },
    Probe {
        name: "noise",
        task: "a bandit whose best action is in the middle of its bounds",
        look_at: "the exploration noise: its size, and where it is drawn and added",
        actions: Actions::Continuous,
        rests_on: &["bounds"],
        needs: ("an `action_noise` from 0.05 to 0.6", |declared| {
            declared.action_noise.is_some_and(|noise| (0.05..=0.6).contains(&noise))
        }),
        make: actions::noise,
        ..OF_POLICY
    },
    Probe {
        name: "delay",
        task: "a cost now for a larger gain two steps later",
        look_at: "how later rewards reach the policy loss: the return, the advantage or the target",
        rests_on: &["chain", "trace", "bandit", "continuous-bandit"],
        make: policy::delay,
        ..OF_POLICY
    },
    Probe {
        name: "haste",
        task: "0.7 now, or 1 after four steps",
        look_at: "the discount in the return or advantage that the policy learns from",
        stands_in: true,
        make: policy::haste,
        ..OF_POLICY
    },
    Probe {
        name: "ending",
        task: "0.4 in an episode of one step, or 1 at the end of three",
        look_at: "the terminal mask and episode flags in the return that the policy learns from",
        stands_in: true,
        make: policy::ending,
        ..OF_POLICY
    },
    Probe {
        name: "explore",
        task: "five doors in a row, where a wrong key pays a little",
        look_at: "exploration: sampling in rollouts, and ε with its schedule",
        actions: Actions::Discrete,
        make: policy::explore,
        ..OF_POLICY
    },
    Probe {
        name: "q-values",
        task: "two steps, with a known Q for each action",
        look_at: "the max over next actions, and which action's Q the loss picks",
        actions: Actions::Discrete,
        reads: Method::QValues,
        needs: ("no `entropy`", |declared| declared.entropy.is_none()),
        make: targets::q_values,
        ..OF_CRITIC
    },
    Probe {
        name: "clip",
        task: "many epochs on one rollout, which must stop at the clip",
        look_at: "the clipped objective: the ratio, its clamp, and the min of the two terms",
        needs: ("a `clip_range` from 0.05 to 0.5", |declared| {
            declared.clip_range.is_some_and(|range| (0.05..=0.5).contains(&range))
        }),
        has_one_rollout: true,
        make: advantages::clip,
        ..OF_ADVANTAGES
    },
    Probe {
        name: "scale",
        task: "a bandit whose rewards differ by a millionth",
        look_at: "the normalising of advantages: their division by the standard deviation, and their centring",
        make: advantages::scale,
        ..OF_ADVANTAGES
    },
    Probe {
        name: "offset",
        task: "a bandit whose rewards are 100 and 100.01",
        look_at: "the normalising of advantages: the subtraction of their mean",
        rests_on: &["scale"],
        make: advantages::offset,
        ..OF_ADVANTAGES
    },
    Probe {
        name: "bonus",
        task: "a choice whose gain is smaller than the bonus for staying undecided",
        look_at: "the entropy term in the policy's loss: its sign, its weight and its gradient",
        rests_on: &["autoreset", "bandit", "continuous-bandit"],
        needs: ("an `entropy_bonus` of 3 or more", |declared| {
            declared.entropy_bonus.is_some_and(|weight| weight >= 3.0)
        }),
        make: entropy::bonus,
        ..OF_POLICY
    },
    Probe {
        name: "smoothing",
        task: "a peak of reward, which target noise lowers by a known amount",
        look_at: "the noise on the target action, and its clip",
        make: targets::smoothing,
        ..OF_TARGET_NOISE
    },
    Probe {
        name: "clamp",
        task: "a reward that is highest at the bound, so that only half of the target noise acts",
        look_at: "the clamp of the noisy target action to the action bounds",
        rests_on: &["smoothing"],
        make: targets::clamp,
        ..OF_TARGET_NOISE
    },
    Probe {
        name: "twin",
        task: "targets from states about which the critics disagree",
        look_at: "how the target joins the critics; it must take the lowest",
        reads: Method::Critics,
        rests_on: &["truncation", "continuous-bandit"],
        make: targets::twin,
        ..OF_CRITIC
    },
    Probe {
        name: "entropy",
        task: "four steps whose value is entropy alone",
        look_at: "the entropy term in the critic's target and in the actor's loss, its mask, and the log-probability",
        rests_on: &["autoreset", "bounds"],
        make: entropy::entropy,
        ..OF_ENTROPY
    },
    Probe {
        name: "entropy-by-state",
        task: "a state in which the policy is free, and one in which it must be sharp",
        look_at: "the shape of the log-probability in the critic's target, and the state that it is taken in",
        actions: Actions::Continuous,
        rests_on: &["entropy"],
        make: entropy::entropy_by_state,
        ..OF_ENTROPY
    },
    Probe {
        name: "temperature",
        task: "no reward, so that the entropy stays above its target",
        look_at: "the loss of the entropy's weight: its sign, its target, and its optimiser step",
        actions: Actions::Continuous,
        rests_on: &["cycle"],
        needs: ("`entropy` as \"auto\", or an `initial_entropy`", |declared| {
            declared.initial_entropy.is_some()
                || matches!(declared.entropy, Some(Entropy::Tuned(_)))
        }),
        make: entropy::temperature,
        ..OF_CRITIC
    },
];

pub fn position(name: &str) -> Result<usize> {
    PROBES.iter().position(|probe| text::fold(probe.name) == text::fold(name)).ok_or_else(|| {
        let known: Vec<_> = PROBES.iter().map(|probe| probe.name).collect();
        Error::input(text::unknown("probe", name, &known))
    })
}

/// A probe that is known to be in the catalogue.
pub(super) fn named(name: &str) -> &'static Probe {
    PROBES.iter().find(|probe| probe.name == name).expect("the catalogue has it")
}

pub fn task(name: &str, variant: &Variant) -> Result<ProbeTask> {
    Ok((PROBES[position(name)?].make)(variant))
}
