//! Probes of what only some algorithms do. A declaration or an optional method unlocks each.

use super::grading::{Answers, Grade, ProbeTask, Reading, Variant};
use super::world::{GAMMA, Move, Next, World};
use crate::agent::Method;
use falter_core::{ActionSpace, Rng, Stream};

pub fn q_values(variant: &Variant) -> ProbeTask {
    const LAST: [f64; 2] = [-1.0, 1.0];
    let world =
        World::new(2, [0, 1], ActionSpace::Discrete(2), |Move { state, action, .. }| {
            match (state, action[0] as usize) {
                (0, 0) => (0.0, Next::To(1)),
                (0, _) => (0.3, Next::End),
                (_, action) => (LAST[action], Next::End),
            }
        });
    ProbeTask::new(world, variant, |answers: &mut Answers| {
        let learned = answers.rows(Method::QValues)?.concat();
        let reading = |(place, expected): (usize, f64)| {
            let name = format!("Q(state {}, action {})", place / 2, place % 2);
            Reading::near(name, expected, learned[place], 0.25)
        };
        Ok([GAMMA * LAST[1], 0.3, LAST[0], LAST[1]]
            .into_iter()
            .enumerate()
            .map(reading)
            .collect::<Vec<_>>())
    })
}

/// One state, in which the last action pays `gain` more than the others. The second state is never
/// entered: an observation of one number invites faults of shape that are not this probe's concern.
fn one_armed(actions: usize, base: f64, gain: f64) -> World {
    World::new(2, [0], ActionSpace::Discrete(actions), move |Move { action, .. }| {
        (base + gain * f64::from(action[0] as usize + 1 == actions), Next::End)
    })
}

pub fn clip(variant: &Variant) -> ProbeTask {
    let expected = 0.5 * (1.0 + variant.declared.clip_range.unwrap_or(0.0));
    ProbeTask::new(one_armed(2, -1.0, 2.0), variant, move |answers: &mut Answers| {
        let learned = answers.rows(Method::Probabilities)?[0][1];
        // Momentum carries a correct policy somewhat past the clip.
        let reading = Reading::near(
            "the better action's probability",
            expected,
            learned,
            (1.0 - expected) / 2.0,
        );
        Ok(vec![Reading { low: Some(0.25 + expected / 2.0), ..reading }])
    })
}

fn normalised(variant: &Variant, base: f64, gain: f64) -> ProbeTask {
    ProbeTask::new(one_armed(8, base, gain), variant, |answers: &mut Answers| {
        let learned = answers.rows(Method::Probabilities)?[0][7];
        Ok(vec![Reading {
            high: None,
            ..Reading::near("the best action's probability", 1.0, learned, 0.3)
        }])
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

/// Two steps. The second pays `reward`, scaled so that target noise around the `best` action costs
/// the first a known amount.
fn smoothed(
    variant: &Variant,
    best: f64,
    reward: fn(f64) -> f64,
    fault: &'static str,
) -> ProbeTask {
    const COST: f64 = 0.5;
    let deviation = variant.declared.target_noise.unwrap_or(0.2);
    let limit = variant.declared.target_noise_clip.unwrap_or(f64::INFINITY);
    // The mean loss under the clipped normal noise, by the midpoint rule within five deviations.
    let term = |z: f64| {
        let action = (best + (deviation * z).clamp(-limit, limit)).clamp(-1.0, 1.0);
        libm::exp(-z * z / 2.0) * (reward(best) - reward(action))
    };
    let sum: f64 = (0..1000).map(|i| term((f64::from(i) - 499.5) / 100.0)).sum();
    let factor = COST / GAMMA / (sum / 100.0 / std::f64::consts::TAU.sqrt());
    let world = World::new(
        2,
        [0],
        ActionSpace::symmetric(1, 1.0),
        move |Move { state, action, .. }| match state {
            0 => (0.0, Next::To(1)),
            _ => (factor * reward(action[0]), Next::End),
        },
    );
    ProbeTask::new(world, variant, move |answers: &mut Answers| {
        let values = answers.values()?;
        let cost = GAMMA * values[1] - values[0];
        let readings = vec![Reading::near("what target noise costs", COST, cost, 0.33 * COST)];
        Ok(Grade {
            readings,
            diagnosis: (cost < 0.67 * COST).then(|| fault.into()),
            offers: Vec::new(),
        })
    })
}

pub fn smoothing(variant: &Variant) -> ProbeTask {
    smoothed(
        variant,
        0.0,
        |action| 0.5 - libm::hypot(0.2, action),
        "the target action has no noise",
    )
}

/// Past the bound a critic goes on rising, so noise that is not clamped costs nothing.
pub fn clamp(variant: &Variant) -> ProbeTask {
    smoothed(variant, 1.0, |action| action, "the noisy target action is not clamped to the bounds")
}

pub fn twin(variant: &Variant) -> ProbeTask {
    // Time runs out in states that are never trained on, so the critics disagree about them.
    const STARTS: usize = 8;
    let mut world =
        World::new(2 * STARTS, 0..STARTS, variant.two_ways(), |Move { state, .. }| {
            (0.0, Next::Cut(state + STARTS))
        });
    let mut rng = Rng::new(0, Stream::Tasks, 1);
    for unseen in &mut world.observations[STARTS..] {
        unseen[STARTS..].fill_with(|| rng.between(-4.0, 4.0));
    }
    ProbeTask::new(world, variant, |answers: &mut Answers| {
        let critics = answers.rows(Method::Critics)?;
        let mut above = 0.0;
        let mut spread = 0.0;
        for (start, unseen) in critics.iter().zip(&critics[STARTS..]) {
            let least = unseen.iter().copied().fold(f64::MAX, f64::min);
            above += start.iter().sum::<f64>() / start.len() as f64 - GAMMA * least;
            spread += GAMMA * (unseen.iter().copied().fold(f64::MIN, f64::max) - least);
        }
        let name = "the target's place from the lowest critic (0) to the highest (1)";
        let place = above / f64::max(spread, 0.05 * STARTS as f64);
        Ok(vec![Reading { low: None, ..Reading::near(name, 0.0, place, 0.35) }])
    })
}
