//! Probes of an entropy bonus: in the policy's loss, or in the critic's target too, as SAC has.
//!
//! `value` may be Q of the agent's action, or a soft V, which also holds its own step's bonus. So
//! values are read only in states whose rewards make the two equal.

use super::answers::{Answers, STEPS_UNSEEN};
use super::diagnosis::Fault;
use super::grading::{FULL_ENTROPY, Grade, ProbeTask, Reading, Variant};
use super::record::{average, during};
use super::world::{GAMMA, Move, Next, World};
use falter_core::ActionSpace;
use std::f64::consts::PI;

/// Each number of an action has a range of 2, so that its entropy is the same whether or not a
/// trainer scales it to ±1.
const LOW: f32 = 0.0;
const HIGH: f32 = 2.0;
const MIDDLE: f64 = 1.0;

fn real_actions(size: usize) -> ActionSpace {
    ActionSpace::Box { low: vec![LOW; size], high: vec![HIGH; size] }
}

fn weight(variant: &Variant) -> f64 {
    variant.declared.entropy_weight().unwrap_or(0.0) / variant.reward_scale()
}

/// A reward that is 0 for the best action, and whose soft value α log ∫ exp(r / α) is 0 as well.
fn balanced_reward(weight: f64, continuous: bool, action: &[f64]) -> f64 {
    if continuous {
        -weight * PI * action.iter().map(|number| (number - MIDDLE).powi(2)).sum::<f64>()
    } else {
        -weight * 4.0 * action[0]
    }
}

pub fn bonus(variant: &Variant) -> ProbeTask {
    if variant.continuous { bonus_on_spread(variant) } else { bonus_on_choices(variant) }
}

/// A peak of reward narrows the policy, by about √2 for each unit of its log deviation if
/// advantages are normalised. A bonus of 3 or more widens it faster.
fn bonus_on_spread(variant: &Variant) -> ProbeTask {
    let steepness = 1.0 / variant.reward_scale();
    let world = World::new(1, [0], variant.two_ways(), move |Move { action, .. }| {
        (-steepness * action[0].powi(2), Next::End)
    });
    ProbeTask::new(world, variant, |answers: &mut Answers| {
        let Some(visits) = answers.visits() else { return Ok(Grade::unseen(STEPS_UNSEEN)) };
        let spread =
            |when| average(during(visits, when).iter().map(|visit| visit.action[0].powi(2))).sqrt();
        let name = "the spread of late actions, as a share of the first ones'";
        let kept = spread(0.6..1.0) / spread(0.0..0.15).max(1e-6);
        let reading = Reading::at_least(name, 1.0, kept, 0.88);
        Ok(Grade::suspecting(vec![reading], &[Fault::EntropyBonusLost]))
    })
}

/// The better way gains about 2 in advantage, whether or not that is normalised. Under a bonus of β
/// it is then taken with odds near exp(2 / β), which are 2 to 1 at most.
fn bonus_on_choices(variant: &Variant) -> ProbeTask {
    let gain = 2.0 / variant.reward_scale();
    let world = World::new(1, [0], variant.two_ways(), move |Move { action, .. }| {
        (gain * (action[0] - 0.5), Next::End)
    });
    let weight = variant.declared.entropy_bonus.unwrap_or(f64::INFINITY);
    let expected = 1.0 / (1.0 + libm::exp(-2.0 / weight));
    ProbeTask::new(world, variant, move |answers: &mut Answers| {
        let Some(visits) = answers.visits() else { return Ok(Grade::unseen(STEPS_UNSEEN)) };
        let late = during(visits, 0.6..1.0).iter();
        let better = average(late.map(|visit| visit.action[0]));
        let name = "the share of late actions that go the more common way";
        let reading = Reading::at_most(name, expected, better.max(1.0 - better), 0.92);
        Ok(Grade::suspecting(vec![reading], &[Fault::EntropyBonusLost]))
    })
}

pub fn entropy(variant: &Variant) -> ProbeTask {
    let (weight, continuous) = (weight(variant), variant.continuous);
    let (actions, size) =
        if continuous { (real_actions(2), 2.0) } else { (variant.two_ways(), 1.0) };
    let mut world = World::new(4, [0], actions, move |Move { state, action, .. }| match state {
        0 => (balanced_reward(weight, continuous, action), Next::To(1)),
        1 | 2 => (0.0, Next::To(state + 1)),
        _ => (balanced_reward(weight, continuous, action), Next::End),
    });
    world.shown_at_end = 1;
    let bonus = weight * FULL_ENTROPY * size;
    let expected = bonus * (GAMMA + GAMMA * GAMMA);
    ProbeTask::new(world, variant, move |answers: &mut Answers| {
        let values = answers.values()?;
        let name = "V(two free steps to come)";
        let first = Reading::near(name, expected, values[0], (0.3 * expected).max(0.12));
        let last = Reading::near("V(the last step)", 0.0, values[3], (0.4 * bonus).max(0.12));
        let suspects: &[Fault] = match first.learned / expected {
            _ if !last.holds() && (last.learned / bonus - 1.0).abs() < 0.5 => {
                &[Fault::EntropyOutsideMask]
            }
            _ if !last.holds() => &[],
            ..-0.9 => &[Fault::EntropySign],
            ..0.1 => &[Fault::NoEntropyInTarget],
            _ => &[Fault::WrongLogProbability],
        };
        Ok(Grade::suspecting(vec![first, last], suspects))
    })
}

pub fn entropy_by_state(variant: &Variant) -> ProbeTask {
    /// The best policy in the sharp state is a Laplace distribution of this scale.
    const SCALE: f64 = 0.125;
    let weight = weight(variant);
    // Two starts lead to a free state and to one in which the policy must be sharp.
    let mut world =
        World::new(4, [0, 1], real_actions(1), move |Move { state, action, .. }| match state {
            0 | 1 => (0.0, Next::To(state + 2)),
            2 => (0.0, Next::End),
            _ => (-weight * (action[0] - MIDDLE).abs() / SCALE, Next::End),
        });
    // Most next states of a batch are then sharp, so their mean entropy is far from the free one's.
    world.shown_at_end = 3;
    let free = GAMMA * weight * FULL_ENTROPY;
    let expected = GAMMA * weight * (FULL_ENTROPY - libm::log(2.0 * SCALE));
    // If both states get the same bonus, only the sharp one's mean cost of α is left.
    let if_shared = GAMMA * weight;
    ProbeTask::new(world, variant, move |answers: &mut Answers| {
        let values = answers.values()?;
        let name = "what a free step is worth more than a sharp one";
        let least = f64::midpoint(expected, if_shared);
        let reading = Reading::at_least(name, expected, values[0] - values[1], least);
        let alone = Reading::at_least("V(a free step to come)", free, values[0], 0.68 * free);
        Ok(Grade::suspecting(vec![reading, alone], &[Fault::EntropyOfOtherStates]))
    })
}

pub fn temperature(variant: &Variant) -> ProbeTask {
    /// Many numbers make a small weight's bonus large enough to read.
    const SIZE: usize = 8;
    // Nothing pays, so the entropy is as high as it can be, and above any target.
    let world =
        World::new(2, [0], real_actions(SIZE), |Move { state, .. }| (0.0, Next::To(1 - state)));
    let initial = variant.declared.initial_entropy.unwrap_or(1.0) / variant.reward_scale();
    let if_unchanged = initial * FULL_ENTROPY * SIZE as f64 * GAMMA / (1.0 - GAMMA);
    ProbeTask::new(world, variant, move |answers: &mut Answers| {
        let values = answers.values()?;
        let learned = f64::midpoint(values[0], values[1]) / if_unchanged;
        let name = "the entropy's weight, as a share of its first";
        Ok(Grade::suspecting(
            vec![Reading::at_most(name, 0.0, learned, 0.8)],
            &[Fault::WeightNotTuned],
        ))
    })
}
