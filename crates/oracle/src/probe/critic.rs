//! Probes of the critic. No action matters in them, so the true values hold for any policy.

use super::answers::Answers;
use super::diagnosis::{Fault, entropy_bonuses, true_entropy_steps};
use super::grading::{Gauge, Grade, ProbeTask, Reading, Variant};
use super::world::{GAMMA, Move, Next, World};
use crate::agent::{Answer, Method};

pub(super) const TOLERANCE: f64 = 0.18;
const SQUARED: f64 = GAMMA * GAMMA;

/// The gauges of the first states of a world, from each one's name and true value.
pub(super) fn of_states(truths: &[(&str, f64)]) -> Vec<Gauge> {
    let gauge = |(state, &(name, value)): (usize, &(&str, f64))| Gauge {
        truth: Reading::near(format!("V({name})"), value, value, TOLERANCE),
        weights: vec![(state, 1.0)],
    };
    truths.iter().enumerate().map(gauge).collect()
}

/// Half of what the first `count` states are worth more than the next `count`, on average.
fn contrast(count: usize) -> Vec<(usize, f64)> {
    let weight = 0.5 / count as f64;
    (0..2 * count).map(|state| (state, if state < count { weight } else { -weight })).collect()
}

/// Whether the values are right when each state is shown to a blank memory. If they are wrong after
/// the state's history, that is how the critic must have been trained.
fn are_right_without_history(answers: &mut Answers, gauges: &[Gauge]) -> Answer<bool> {
    let states = 0..answers.world.observations.len();
    let alone = |state: usize| Ok(answers.after(Method::Value, &[state])?[0]);
    let values = states.map(alone).collect::<Answer<Vec<_>>>()?;
    let holds =
        |gauge: &Gauge| Reading { learned: gauge.read(&values), ..gauge.truth.clone() }.holds();
    Ok(gauges.iter().all(holds))
}

/// Reads the gauges, allowing for the entropy bonus that brings the true values nearest.
fn gauged(world: World, variant: &Variant, gauges: Vec<Gauge>) -> ProbeTask {
    let allowance = variant.entropy_allowance();
    let (own_gauges, is_recurrent) = (gauges.clone(), variant.declared.recurrent);
    let mut task = ProbeTask::new(world, variant, move |answers: &mut Answers| {
        let values = answers.values()?;
        let read = |bonus: &[f64]| -> Vec<Reading> {
            let reading = |gauge: &Gauge| {
                let shifted = |number: f64| number + gauge.read(bonus);
                Reading {
                    name: gauge.truth.name.clone(),
                    expected: shifted(gauge.truth.expected),
                    learned: gauge.read(&values),
                    low: gauge.truth.low.map(shifted),
                    high: gauge.truth.high.map(shifted),
                }
            };
            own_gauges.iter().map(reading).collect()
        };
        let worst = |readings: &[Reading]| readings.iter().map(Reading::error).fold(0.0, f64::max);
        let mut readings = read(&vec![0.0; values.len()]);
        if allowance > 0.0 && worst(&readings) > 0.5 {
            for bonus in entropy_bonuses(&true_entropy_steps(answers.world), allowance) {
                let others = read(&bonus);
                if worst(&others) < worst(&readings) {
                    readings = others;
                }
            }
        }
        if is_recurrent
            && worst(&readings) > 1.0
            && are_right_without_history(answers, &own_gauges)?
        {
            return Ok(Grade::suspecting(readings, &[Fault::MemoryLost]));
        }
        Ok(Grade { readings, values, ..Grade::default() })
    });
    task.gauges = gauges;
    task
}

pub fn value(variant: &Variant) -> ProbeTask {
    // The rewards sum to 0, so that a fault at episode ends leaves them alone.
    let world = World::lanes(&[&[1.0], &[-1.0], &[0.5], &[-0.5]], variant.two_ways());
    let truths = [("pays 1", 1.0), ("pays -1", -1.0), ("pays 0.5", 0.5), ("pays -0.5", -0.5)];
    let mut task = gauged(world, variant, of_states(&truths));
    task.finds_methods = true;
    task
}

pub fn chain(variant: &Variant) -> ProbeTask {
    let world = World::lanes(&[&[0.0, 0.0, 1.0], &[1.0, -1.0, 0.0]], variant.two_ways());
    let truths = [
        ("two steps before 1", SQUARED),
        ("one step before 1", GAMMA),
        ("pays 1 and ends", 1.0),
        ("pays 1, then -1", 1.0 - GAMMA),
        ("pays -1, then 0", -1.0),
        ("pays 0 and ends", 0.0),
    ];
    gauged(world, variant, of_states(&truths))
}

pub fn autoreset(variant: &Variant) -> ProbeTask {
    // Every end shows a state that is worth far less than the starts. A step from there that only
    // resets raises its value, and a bootstrap from there lowers the others'. The starts are worth
    // much, so that a bootstrap from them shows even if it happens only at the end of a rollout.
    let mut world = World::lanes(&[&[2.5, -1.0], &[2.0]], variant.two_ways());
    world.shown_at_end = 1;
    let truths = [
        ("pays 2.5, then -1", 2.5 - GAMMA),
        ("pays -1, and is also shown at each end", -1.0),
        ("pays 2 and ends", 2.0),
    ];
    gauged(world, variant, of_states(&truths))
}

pub fn truncation(variant: &Variant) -> ProbeTask {
    const FINAL: usize = 2;
    const FINAL_VALUE: f64 = 1.5;
    // The two steps that are cut off pay opposite rewards, and lead to a state unlike any start.
    // The value of no state, of a start and of the step's own state then each leave another pair.
    // An agent with memory learns the final state's value only after what it has seen before it,
    // so it also gets starts that look the same and are not cut off.
    let starts: &[usize] = if variant.declared.recurrent { &[0, 1, 3, 4, 5] } else { &[0, 1, 3] };
    let rule = |Move { state, .. }: Move| match state {
        0 => (0.5, Next::Cut(FINAL)),
        1 => (-0.5, Next::Cut(FINAL)),
        FINAL => (FINAL_VALUE, Next::End),
        3 => (-2.5, Next::To(FINAL)),
        4 => (0.5, Next::To(FINAL)),
        _ => (-0.5, Next::To(FINAL)),
    };
    let mut world = World::new(6, starts.iter().copied(), variant.two_ways(), rule);
    world.disguise(4, 0);
    world.disguise(5, 1);
    let later = GAMMA * FINAL_VALUE;
    let truths = [
        ("pays 0.5, and is cut off before 1.5", 0.5 + later),
        ("pays -0.5, and is cut off before 1.5", -0.5 + later),
        ("pays 1.5 and ends", FINAL_VALUE),
        ("pays -2.5, then 1.5", -2.5 + later),
    ];
    gauged(world, variant, of_states(&truths))
}

pub fn cycle(variant: &Variant) -> ProbeTask {
    const REWARDS: [f64; 2] = [1.0, -0.4];
    let mut world = World::new(2, [0], variant.two_ways(), |Move { state, .. }| {
        (REWARDS[state], Next::To(1 - state))
    });
    world.lead_in = [0, 1].repeat(8);
    let value = |state: usize| (REWARDS[state] + GAMMA * REWARDS[1 - state]) / (1.0 - SQUARED);
    gauged(world, variant, of_states(&[("pays 1", value(0)), ("pays -0.4", value(1))]))
}

pub fn trace(variant: &Variant) -> ProbeTask {
    const ALLOWED: f64 = 0.11;
    // The two middle states look alike, so V is 0 there and only the trace carries ±1 to the starts.
    let mut world = World::new(4, [0, 1], variant.two_ways(), |Move { state, .. }| match state {
        0 | 1 => (0.0, Next::To(state + 2)),
        2 => (1.0, Next::End),
        _ => (-1.0, Next::End),
    });
    world.disguise(3, 2);
    let expected = GAMMA * variant.declared.gae_lambda.unwrap_or(0.0);
    let exact = Reading::near("V(start before ±1), in size", expected, expected, ALLOWED);
    // The end of a rollout may cut up to a third of the traces.
    let truth = Reading { low: Some(expected / 1.5 - ALLOWED), ..exact };
    gauged(world, variant, vec![Gauge { truth, weights: contrast(1) }])
}

/// Episodes of one step, whose reward is ±1 by the side on which the previous one started.
pub(super) fn echoing(variant: &Variant, side: usize, end: fn(usize) -> Next) -> World {
    World::new(2 * side, 0..2 * side, variant.two_ways(), move |step: Move| {
        (if step.previous_start < side { 1.0 } else { -1.0 }, end(step.state))
    })
}

/// Four states on each side average out the noise of a critic that never settles.
const SIDE: usize = 4;

fn leaking(variant: &Variant, end: fn(usize) -> Next) -> ProbeTask {
    let truth = Reading::at_most("the share of the next episode's reward in V", 0.0, 0.0, 0.3);
    gauged(echoing(variant, SIDE, end), variant, vec![Gauge { truth, weights: contrast(SIDE) }])
}

pub fn leak(variant: &Variant) -> ProbeTask {
    leaking(variant, |_| Next::End)
}

pub fn timeout_leak(variant: &Variant) -> ProbeTask {
    // Both sides lead to the same state, so what they bootstrap from cancels.
    leaking(variant, |_| Next::Cut(0))
}
