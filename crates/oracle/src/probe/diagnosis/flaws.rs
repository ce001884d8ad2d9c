//! Each fault of a critic, as the changes to the reference trainer that give it.

use super::fault::Fault;
use super::reference::{Bootstrap, Mask, RolloutEnd, Rules, Target, Timeout, TraceStop};
use crate::probe::world::GAMMA;

/// One way to have a fault. `scale` is the size of the learned values, beside the true ones.
#[derive(Clone, Copy)]
pub struct Flaw {
    pub fault: Fault,
    pub change: fn(rules: &mut Rules, scale: f64),
}

const fn flaw(fault: Fault, change: fn(&mut Rules, f64)) -> Flaw {
    Flaw { fault, change }
}

pub const FLAWS: &[Flaw] = &[
    flaw(Fault::CriticDoesNotLearn, |rules, _| rules.target = Target::Zero),
    flaw(Fault::TargetsMisaligned, |rules, _| rules.target = Target::MeanOfAll),
    flaw(Fault::TargetIsAdvantage, |rules, _| rules.target = Target::Advantage),
    flaw(Fault::ValuesRunAway, |rules, _| rules.subtracts_own_value = false),
    flaw(Fault::RewardSign, |rules, _| rules.reward_scale = -1.0),
    flaw(Fault::RewardScaled, |rules, scale| rules.reward_scale = scale.max(0.25)),
    flaw(Fault::RewardClipped, |rules, _| rules.reward = |reward| reward.clamp(-1.0, 1.0)),
    flaw(Fault::RewardClipped, |rules, _| {
        rules.reward = |reward| f64::from(reward > 0.0) - f64::from(reward < 0.0);
    }),
    flaw(Fault::RewardRounded, |rules, _| rules.reward = f64::trunc),
    flaw(Fault::RewardsOutOfStep, |rules, _| rules.reward_shift = -1),
    flaw(Fault::RewardsOutOfStep, |rules, _| rules.reward_shift = 1),
    flaw(Fault::RewardsOutOfStep, |rules, _| rules.stores_later_observation = true),
    flaw(Fault::NoDiscount, |rules, _| rules.discount = 1.0),
    flaw(Fault::NoDiscount, |rules, _| (rules.discount, rules.carry) = (1.0, |_, lambda| lambda)),
    flaw(Fault::NoDiscount, |rules, _| {
        (rules.discount, rules.timeout) = (1.0, Timeout::OwnDiscount)
    }),
    flaw(Fault::WrongDiscount, |rules, _| rules.discount = GAMMA * GAMMA),
    flaw(Fault::WrongDiscount, |rules, _| {
        (rules.discount, rules.timeout) = (GAMMA * GAMMA, Timeout::OwnDiscount);
    }),
    flaw(Fault::WrongDiscount, |rules, _| rules.discount = GAMMA * GAMMA * GAMMA),
    flaw(Fault::NoBootstrap, |rules, _| {
        (rules.bootstrap, rules.carry) = (Bootstrap::Nothing, |_, _| 0.0);
    }),
    flaw(Fault::NoBootstrap, |rules, _| rules.bootstrap = Bootstrap::Nothing),
    flaw(Fault::BootstrapsFromOwnState, |rules, _| rules.bootstrap = Bootstrap::Own),
    flaw(Fault::BootstrapsFromOtherStates, |rules, _| rules.bootstrap = Bootstrap::BatchMean),
    flaw(Fault::BootstrapsFromOtherStates, |rules, _| rules.bootstrap = Bootstrap::BatchMax),
    flaw(Fault::NoMask, |rules, _| rules.mask = Mask::Missing),
    flaw(Fault::NoMask, |rules, _| {
        (rules.mask, rules.trace_stop) = (Mask::Missing, TraceStop::Never)
    }),
    flaw(Fault::MaskInverted, |rules, _| rules.mask = Mask::Inverted),
    flaw(Fault::FlagsEarly, |rules, _| rules.flag_shifts = [1, 0]),
    flaw(Fault::FlagsEarly, |rules, _| rules.flag_shifts = [1, 1]),
    flaw(Fault::FlagsLate, |rules, _| rules.flag_shifts = [-1, 0]),
    flaw(Fault::FlagsLate, |rules, _| rules.flag_shifts = [-1, -1]),
    flaw(Fault::AutoresetStepTrained, |rules, _| rules.trains_on_resets = true),
    flaw(Fault::TimeoutTerminal, |rules, _| rules.timeout = Timeout::Terminal),
    flaw(Fault::TimeoutFromReset, |rules, _| rules.timeout = Timeout::FromReset),
    flaw(Fault::TimeoutFromLastState, |rules, _| rules.timeout = Timeout::FromLastState),
    flaw(Fault::TimeoutUndiscounted, |rules, _| rules.timeout = Timeout::Undiscounted),
    flaw(Fault::TimeoutLosesReward, |rules, _| rules.timeout = Timeout::LosesReward),
    flaw(Fault::TraceUnmasked, |rules, _| rules.trace_stop = TraceStop::Never),
    flaw(Fault::TraceCrossesTimeouts, |rules, _| rules.trace_stop = TraceStop::AtTermination),
    flaw(Fault::TraceLost, |rules, _| rules.carry = |_, _| 0.0),
    flaw(Fault::WrongTraceWeight, |rules, _| rules.carry = |gamma, _| gamma),
    flaw(Fault::WrongTraceWeight, |rules, _| rules.carry = |_, lambda| lambda),
    flaw(Fault::WrongTraceWeight, |rules, _| rules.carry = |gamma, lambda| gamma * (1.0 - lambda)),
    flaw(Fault::RolloutEndTerminal, |rules, _| rules.rollout_end = RolloutEnd::Terminal),
    flaw(Fault::RolloutEndStale, |rules, _| rules.rollout_end = RolloutEnd::Stale),
    flaw(Fault::RolloutEndUnmasked, |rules, _| rules.rollout_end = RolloutEnd::Unmasked),
    flaw(Fault::EntropySign, |rules, _| rules.entropy_costs = true),
];

/// Faults so common that a trainer often has them beside another.
pub const COMMON: [Fault; 6] = [
    Fault::NoMask,
    Fault::AutoresetStepTrained,
    Fault::TimeoutTerminal,
    Fault::TimeoutFromReset,
    Fault::TimeoutFromLastState,
    Fault::RolloutEndStale,
];

/// How far a fault's values may stray besides, because they hold an untrained network's output, or
/// a median where the reference takes a mean.
pub fn slack(fault: Fault) -> f64 {
    match fault {
        Fault::CriticDoesNotLearn => 0.6,
        Fault::NoBootstrap | Fault::TargetsMisaligned | Fault::BootstrapsFromOtherStates => 0.2,
        _ => 0.0,
    }
}
