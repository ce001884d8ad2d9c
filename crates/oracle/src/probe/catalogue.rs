//! Every probe, in an order in which each comes after those that it rests on.

use super::grading::{ProbeTask, Variant};
use super::{algorithm, critic, policy};
use crate::{Declared, Method};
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
    /// What the trainer must declare, and whether it has.
    pub(super) needs: (&'static str, fn(&Declared) -> bool),
    /// Whether it only stands in for `chain`, which needs a critic.
    pub(super) stands_in: bool,
    pub(super) make: fn(&Variant) -> ProbeTask,
}

const OF_CRITIC: Probe = Probe {
    name: "value",
    task: "one step, whose reward is the value",
    look_at: "the value loss, its target, and the critic's optimiser step",
    actions: Actions::Either,
    reads: Method::Value,
    rests_on: &["chain"],
    needs: ("", |_| true),
    stands_in: false,
    make: critic::value,
};
const OF_POLICY: Probe =
    Probe { reads: Method::Act, rests_on: &["chain", "bandit", "continuous-bandit"], ..OF_CRITIC };
const OF_ADVANTAGES: Probe = Probe {
    actions: Actions::Discrete,
    reads: Method::Probabilities,
    rests_on: &["bandit", "chain", "leak"],
    needs: ("`normalizes_advantages`", |declared| declared.normalizes_advantages),
    ..OF_CRITIC
};
const OF_TARGET_NOISE: Probe = Probe {
    actions: Actions::Continuous,
    rests_on: &["chain", "continuous-bandit"],
    needs: ("a `target_noise` of 0.1 or more", |declared| {
        declared
            .target_noise
            .is_some_and(|noise| noise.min(declared.target_noise_clip.unwrap_or(noise)) >= 0.1)
    }),
    ..OF_CRITIC
};

/// An agent that has learned nothing can pass these, by its zeros or by a lucky first choice.
pub(super) const PASSABLE_UNTRAINED: [&str; 5] = ["leak", "twin", "delay", "haste", "ending"];

pub const PROBES: &[Probe] = &[
    Probe { rests_on: &[], ..OF_CRITIC },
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
        make: policy::continuous_bandit,
        ..OF_POLICY
    },
    Probe {
        name: "truncation",
        task: "a time limit just before a reward, and starts that are worth far less",
        look_at: "what a truncated step bootstraps from; it must be the final observation",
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
        name: "bounds",
        task: "a bandit with two actions, each from -1 to 3",
        look_at: "the scaling of actions to their bounds: when acting and when storing; and sums over their two numbers",
        actions: Actions::Continuous,
        rests_on: &["continuous-bandit"],
        make: policy::bounds,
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
        make: algorithm::q_values,
        ..OF_CRITIC
    },
    Probe {
        name: "clip",
        task: "many epochs on one rollout, which must stop at the clip",
        look_at: "the clipped objective: the ratio, its clamp, and the min of the two terms",
        needs: ("a `clip_range` from 0.05 to 0.5", |declared| {
            declared.clip_range.is_some_and(|range| (0.05..=0.5).contains(&range))
        }),
        make: algorithm::clip,
        ..OF_ADVANTAGES
    },
    Probe {
        name: "scale",
        task: "a bandit whose rewards differ by a millionth",
        look_at: "the normalising of advantages: their division by the standard deviation, and their centring",
        make: algorithm::scale,
        ..OF_ADVANTAGES
    },
    Probe {
        name: "offset",
        task: "a bandit whose rewards are 100 and 100.01",
        look_at: "the normalising of advantages: the subtraction of their mean",
        rests_on: &["scale"],
        make: algorithm::offset,
        ..OF_ADVANTAGES
    },
    Probe {
        name: "smoothing",
        task: "a peak of reward, which target noise lowers by a known amount",
        look_at: "the noise on the target action, and its clip",
        make: algorithm::smoothing,
        ..OF_TARGET_NOISE
    },
    Probe {
        name: "clamp",
        task: "a reward that is highest at the bound, so that only half of the target noise acts",
        look_at: "the clamp of the noisy target action to the action bounds",
        rests_on: &["smoothing"],
        make: algorithm::clamp,
        ..OF_TARGET_NOISE
    },
    Probe {
        name: "twin",
        task: "targets from states about which the critics disagree",
        look_at: "how the target joins the critics; it must take the lowest",
        reads: Method::Critics,
        rests_on: &["truncation", "continuous-bandit"],
        make: algorithm::twin,
        ..OF_CRITIC
    },
    Probe {
        name: "entropy",
        task: "three steps without reward, whose value is entropy alone",
        look_at: "the entropy term in the critic's target and in the actor's loss, and the log-probability",
        needs: ("an `entropy` weight of 0.2 or more", |declared| {
            declared
                .entropy_weight()
                .is_some_and(|weight| weight / declared.reward_scale.unwrap_or(1.0) >= 0.2)
        }),
        make: critic::entropy,
        ..OF_CRITIC
    },
];

pub fn position(name: &str) -> Result<usize> {
    PROBES.iter().position(|probe| text::fold(probe.name) == text::fold(name)).ok_or_else(|| {
        let known: Vec<_> = PROBES.iter().map(|probe| probe.name).collect();
        Error::input(text::unknown("probe", name, &known))
    })
}

pub fn task(name: &str, variant: &Variant) -> Result<ProbeTask> {
    Ok((PROBES[position(name)?].make)(variant))
}
