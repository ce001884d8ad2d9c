//! Probes of real actions: where they end up, and what the environment receives on the way.

use super::answers::{Answers, STEPS_UNSEEN};
use super::diagnosis::{Fault, behaviour};
use super::grading::{Grade, ProbeTask, Reading, Variant};
use super::policy::{with_determinism, with_fresh_starts};
use super::record::{Visit, average, centre_and_spread, during, share, taken_in};
use super::world::{Move, Next, World};
use crate::agent::{Answer, Method};
use falter_core::ActionSpace;

/// The middle of each of two ranges, and half their width. Neither is ±1, and they differ.
const MIDDLES: [f64; 2] = [1.0, -1.0];
const REACH: f64 = 2.0;

fn uneven_bounds() -> ActionSpace {
    let bounds = |side: f64| MIDDLES.iter().map(|middle| (middle + side * REACH) as f32).collect();
    ActionSpace::Box { low: bounds(-1.0), high: bounds(1.0) }
}

/// 1 at no distance. Its long tails slope towards the top everywhere, and lose little to clipping.
fn bump(distance: f64, width: f64) -> f64 {
    1.0 / (1.0 + (distance / width).powi(2))
}

/// A bandit with a best action for each state. `reach` is half the range of each number.
fn aiming(actions: ActionSpace, reach: f64, best: &'static [&[f64]]) -> World {
    World::new(best.len(), 0..best.len(), actions, move |Move { state, action, .. }| {
        let parts =
            action.iter().zip(best[state]).map(|(taken, best)| bump(taken - best, 0.3 * reach));
        (2.0 * average(parts) - 1.0, Next::End)
    })
}

fn aim(answers: &mut Answers, reach: f64, best: &[&[f64]]) -> Answer<Vec<Reading>> {
    let actions = answers.rows(Method::Act)?;
    let mut readings = Vec::new();
    for (state, best) in best.iter().enumerate() {
        for (part, (&best, &taken)) in best.iter().zip(&actions[state]).enumerate() {
            let name = format!("action[{part}] in state {state}");
            readings.push(Reading::near(name, best, taken, 0.2 * reach));
        }
    }
    Ok(readings)
}

pub fn continuous_bandit(variant: &Variant) -> ProbeTask {
    // Within ±1, scaling changes nothing, so a fault of scaling is left for `bounds` to name.
    const BEST: &[&[f64]] = &[&[0.4], &[-0.4]];
    let world = aiming(ActionSpace::symmetric(1, 1.0), 1.0, BEST);
    let own = variant.clone();
    ProbeTask::new(world, variant, move |answers: &mut Answers| {
        let readings = aim(answers, 1.0, BEST)?;
        let suspects = answers.visits().map(|visits| behaviour::in_aim(visits, &readings));
        let grade = Grade::suspecting(readings, suspects.unwrap_or_default());
        let grade = with_fresh_starts(answers, &own, grade);
        with_determinism(answers, grade)
    })
}

pub fn bounds(variant: &Variant) -> ProbeTask {
    // Each lies outside ±1, and outside the other's bounds.
    const BEST: &[&[f64]] = &[&[1.8, -1.8]];
    ProbeTask::new(aiming(uneven_bounds(), REACH, BEST), variant, |answers: &mut Answers| {
        let mut readings = aim(answers, REACH, BEST)?;
        let Some(visits) = answers.visits() else { return Ok(readings.into()) };
        let suspects = if readings.iter().all(Reading::holds) {
            &[Fault::WarmUpNotScaled]
        } else {
            fault_of_scaling(visits, &readings)
        };
        readings.extend(wrong_warm_up(visits));
        Ok(Grade::suspecting(readings, suspects))
    })
}

fn fault_of_scaling(visits: &[Visit], readings: &[Reading]) -> &'static [Fault] {
    let late = |part: usize| taken_in(during(visits, 0.75..1.0), 0, part);
    let all = |holds: &dyn Fn(usize, &Reading) -> bool| {
        readings.iter().enumerate().all(|(part, reading)| holds(part, reading))
    };
    let is_near = |a: f64, b: f64| (a - b).abs() < 0.2 * REACH;
    if all(&|part, _| late(part).iter().all(|number| number.abs() <= 1.0)) {
        &[Fault::ActionsNotScaled]
    } else if all(&|part, reading| is_near(centre_and_spread(&late(part)).0, reading.expected)) {
        &[Fault::ActDiffersFromTraining]
    } else if all(&|part, reading| is_near(reading.learned, MIDDLES[part] * (1.0 + REACH))) {
        &[Fault::StoredActionsNotScaled]
    } else if late(1).iter().all(|&number| number >= MIDDLES[0] - REACH) && readings[0].holds() {
        &[Fault::SharedBounds]
    } else {
        &[Fault::StoredActionsNotScaled, Fault::WrongLogProbability, Fault::ActionsNotScaled]
    }
}

/// A wrong reading, if the first actions are drawn evenly from a range other than the bounds.
/// A policy may begin as it likes, so only the two ranges that a fault of scaling gives are blamed.
fn wrong_warm_up(visits: &[Visit]) -> Option<Reading> {
    const FIRST: usize = 96;
    // Turned so that both numbers have the bounds of the first, -1 to 3.
    let turned = |visit: &Visit| [visit.action[0], -visit.action[1]];
    let numbers: Vec<f64> = visits.iter().take(FIRST).flat_map(turned).collect();
    let has = |expected: f64, holds: &dyn Fn(f64) -> bool| {
        (share(&numbers, holds) - expected).abs() < 0.11
    };
    let is_within_one = numbers.iter().all(|number| number.abs() < 1.0)
        && has(0.2, &|number| number > 0.6)
        && has(0.2, &|number| number < -0.6);
    // Scaled twice, they run from -1 to 7, and half of them are clipped.
    let is_scaled_twice = numbers.iter().all(|&number| number > -1.0)
        && has(0.5, &|number| number >= 3.0)
        && has(0.25, &|number| number < 1.0);
    let name = "the share of warm-up actions in the upper half of their range";
    let upper_half = share(&numbers, |number| number > MIDDLES[0]);
    (is_within_one || is_scaled_twice).then(|| Reading::near(name, 0.5, upper_half, 0.1))
}

pub fn noise(variant: &Variant) -> ProbeTask {
    // In the middle, the bounds clip least.
    const BEST: &[&[f64]] = &[&MIDDLES];
    let declared = variant.declared.action_noise.unwrap_or(0.0) * REACH;
    ProbeTask::new(aiming(uneven_bounds(), REACH, BEST), variant, move |answers: &mut Answers| {
        let Some(visits) = answers.visits() else { return Ok(Grade::unseen(STEPS_UNSEEN)) };
        let [first, second] = [0, 1].map(|part| taken_in(during(visits, 0.7..1.0), 0, part));
        let spread = |numbers: &[f64]| centre_and_spread(numbers).1;
        let size = f64::midpoint(spread(&first), spread(&second)) / declared;
        let size = Reading {
            high: Some(1.6),
            ..Reading::at_least(
                "the noise on actions, as a share of what is declared",
                1.0,
                size,
                0.7,
            )
        };
        let apart: Vec<f64> = first.iter().zip(&second).map(|(a, b)| a - b).collect();
        let name = "how far the noise differs between an action's numbers";
        let own = Reading::at_least(name, 1.0, spread(&apart) / declared / 2f64.sqrt(), 0.35);
        let repeats = average(first.iter().zip(&first[1..]).map(|(a, b)| f64::from(a == b)));
        let fresh =
            Reading::at_most("the share of actions that repeat the last", 0.0, repeats, 0.45);
        let fault = match size.learned {
            ..0.25 => Fault::NoExploration,
            _ if !own.holds() || !fresh.holds() => Fault::SharedNoise,
            _ => Fault::WrongNoiseSize,
        };
        Ok(Grade::suspecting(vec![size, own, fresh], &[fault]))
    })
}
