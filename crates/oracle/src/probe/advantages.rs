//! Probes of what PPO and its kin do with advantages: normalise them, and clip the objective.

use super::answers::{Answers, STEPS_UNSEEN};
use super::diagnosis::{Fault, behaviour};
use super::grading::{Grade, ProbeTask, Reading, Variant};
use super::record::{average, centre_and_spread, taken_in};
use super::world::{Move, Next, World};
use crate::agent::{Answer, Method};
use falter_core::ActionSpace;

/// Half the range of a real action.
const REACH: f64 = 3.0;

/// One step, which pays `base`, and up to `gain` more for the last choice or for real actions
/// whose numbers have the signs +, −, +, and so on. Half of the steps pay `luck` besides.
fn one_armed(variant: &Variant, size: usize, [base, gain, luck]: [f64; 3]) -> World {
    let continuous = variant.continuous;
    let actions = if continuous {
        ActionSpace::symmetric(size, REACH as f32)
    } else {
        ActionSpace::Discrete(size)
    };
    let starts = if luck > 0.0 { 2 } else { 1 };
    let mut world =
        World::new(starts, 0..starts, actions, move |Move { state, action, .. }| {
            let merit = if continuous {
                average(turned(action).map(|number| f64::from(number > 0.0)))
            } else {
                f64::from(action[0] as usize + 1 == size)
            };
            (base + gain * merit + luck * state as f64, Next::End)
        });
    world.disguise(starts - 1, 0);
    world
}

/// An action's numbers, with every second one negated, so that more is better in each.
fn turned(action: &[f64]) -> impl Iterator<Item = f64> {
    action.iter().zip([1.0, -1.0].into_iter().cycle()).map(|(number, sign)| number * sign)
}

pub fn clip(variant: &Variant) -> ProbeTask {
    let range = variant.declared.clip_range.unwrap_or(0.0);
    let continuous = variant.continuous;
    let world = one_armed(variant, if continuous { 1 } else { 2 }, [-1.0, 2.0, 0.0]);
    ProbeTask::new(world, variant, move |answers: &mut Answers| {
        let reading = if continuous {
            moved_mean(answers, range)?
        } else {
            Some(moved_chance(answers, range)?)
        };
        let Some(reading) = reading else { return Ok(Grade::unseen(STEPS_UNSEEN)) };
        let went_on = reading.learned > reading.expected;
        Ok(Grade::suspecting(vec![reading], if went_on { &[Fault::NotClipped] } else { &[] }))
    })
}

fn moved_chance(answers: &mut Answers, range: f64) -> Answer<Reading> {
    let expected = 0.5 * (1.0 + range);
    let learned = answers.rows(Method::Probabilities)?[0][1];
    // Momentum carries a correct policy somewhat past the clip.
    let name = "the better action's probability";
    let reading = Reading::near(name, expected, learned, (1.0 - expected) / 2.0);
    Ok(Reading { low: Some(0.25 + expected / 2.0), ..reading })
}

/// How far the policy's mean has moved, in deviations of the actions of its one rollout.
fn moved_mean(answers: &mut Answers, range: f64) -> Answer<Option<Reading>> {
    let now = answers.rows(Method::Act)?[0][0];
    let Some(visits) = answers.visits() else { return Ok(None) };
    let (before, deviation) = centre_and_spread(&taken_in(visits, 0, 0));
    let expected = best_clipped_move(range);
    let name = "how many deviations the mean action has moved";
    let learned = (now - before) / deviation.max(1e-6);
    Ok(Some(Reading { low: Some(0.0), ..Reading::near(name, expected, learned, 0.45) }))
}

/// The move δ of a normal policy that maximises the clipped objective, where the advantage of an
/// action z deviations from the old mean is its sign, and its ratio is exp(δz − δ²/2).
fn best_clipped_move(range: f64) -> f64 {
    let objective = |shift: f64| -> f64 {
        let term = |z: f64| {
            let ratio = libm::exp(shift * z - shift * shift / 2.0);
            let gain = if z > 0.0 { ratio.min(1.0 + range) } else { -ratio.max(1.0 - range) };
            libm::exp(-z * z / 2.0) * gain
        };
        (0..400).map(|point| term((f64::from(point) - 199.5) / 50.0)).sum()
    };
    let shifts = (1..200).map(|hundredths| f64::from(hundredths) / 100.0);
    shifts.max_by(|&a, &b| objective(a).total_cmp(&objective(b))).unwrap_or(0.0)
}

fn normalised(variant: &Variant, base: f64, gain: f64) -> ProbeTask {
    let continuous = variant.continuous;
    // There are so many ways to go that a policy that merely drifts seldom takes the best. Once a
    // policy always makes the best choice, only luck keeps the advantages' deviation above 0.
    let (size, luck) = if continuous { (6, 0.0) } else { (8, gain / 10.0) };
    let world = one_armed(variant, size, [base, gain, luck]);
    ProbeTask::new(world, variant, move |answers: &mut Answers| {
        let reading = if continuous {
            let least = turned(&answers.rows(Method::Act)?[0]).fold(f64::MAX, f64::min) / REACH;
            Reading::at_least(
                "how far the action has moved the better way, of its reach",
                0.5,
                least,
                0.08,
            )
        } else {
            let learned = answers.rows(Method::Probabilities)?[0][7];
            Reading::at_least("the best action's probability", 1.0, learned, 0.7)
        };
        // Advantages that are too small leave a policy where it is, and a common offset shakes it.
        let suspects: &[Fault] =
            match answers.visits().map(|visits| behaviour::has_moved(visits, continuous)) {
                Some(true) => &[Fault::AdvantagesNotCentred],
                Some(false) if base == 0.0 => &[Fault::AdvantagesNotScaled],
                _ => &[Fault::AdvantagesNotScaled, Fault::AdvantagesNotCentred],
            };
        Ok(Grade::suspecting(vec![reading], suspects))
    })
}

/// Unless they are scaled, these advantages drown in the optimiser's ε.
pub fn scale(variant: &Variant) -> ProbeTask {
    normalised(variant, 0.0, 1e-6)
}

/// The critic takes long to reach 100. Until then only centring shows the difference.
pub fn offset(variant: &Variant) -> ProbeTask {
    normalised(variant, 100.0, 0.01)
}
