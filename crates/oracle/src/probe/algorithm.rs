//! Probes of what only some algorithms do. A declaration or an optional method unlocks each.

use super::paper::{Grade, Interview, Paper, Reading, Variant};
use super::policy::bump;
use super::world::{GAMMA, Move, Next, World};
use crate::agent::Method;
use falter_core::{ActionSpace, Rng, Stream};

pub fn q_values(variant: &Variant) -> Paper {
    const LAST: [f64; 2] = [-1.0, 1.0];
    let world = World::new(2, [0, 1], ActionSpace::Discrete(2), |Move { state, action, .. }| {
        match (state, action[0] as usize) {
            (0, 0) => (0.0, Next::To(1)),
            (0, _) => (0.3, Next::End),
            (_, action) => (LAST[action], Next::End),
        }
    });
    Paper::new(world, variant, |interview: &mut Interview| {
        let learned = interview.rows(Method::QValues)?.concat();
        let reading = |(place, expected): (usize, f64)| {
            let name = format!("Q(state {}, action {})", place / 2, place % 2);
            Reading::near(name, expected, learned[place], 0.25)
        };
        Ok([GAMMA * LAST[1], 0.3, LAST[0], LAST[1]].into_iter().enumerate().map(reading).collect::<Vec<_>>())
    })
}

/// One state, in which the last action pays `gain` more than the others. The second state is never
/// entered: an observation of one number invites faults of shape that are not this probe's concern.
fn one_armed(actions: usize, base: f64, gain: f64) -> World {
    World::new(2, [0], ActionSpace::Discrete(actions), move |Move { action, .. }| {
        (base + gain * f64::from(action[0] as usize + 1 == actions), Next::End)
    })
}

pub fn clip(variant: &Variant) -> Paper {
    let expected = 0.5 * (1.0 + variant.declared.clip_range.unwrap_or(0.0));
    Paper::new(one_armed(2, -1.0, 2.0), variant, move |interview: &mut Interview| {
        let learned = interview.rows(Method::Probabilities)?[0][1];
        // Momentum carries a correct policy somewhat past the clip.
        let reading = Reading::near("the better action's probability", expected, learned, (1.0 - expected) / 2.0);
        Ok(vec![Reading { low: Some(0.25 + expected / 2.0), ..reading }])
    })
}

fn normalised(variant: &Variant, base: f64, gain: f64) -> Paper {
    Paper::new(one_armed(8, base, gain), variant, |interview: &mut Interview| {
        let learned = interview.rows(Method::Probabilities)?[0][7];
        Ok(vec![Reading { high: None, ..Reading::near("the best action's probability", 1.0, learned, 0.3) }])
    })
}

/// Unless they are scaled, these advantages drown in the optimiser's ε.
pub fn scale(variant: &Variant) -> Paper {
    normalised(variant, 0.0, 1e-6)
}

/// The critic takes long to reach 100. Until then only centring shows the difference.
pub fn offset(variant: &Variant) -> Paper {
    normalised(variant, 100.0, 0.01)
}

pub fn smoothing(variant: &Variant) -> Paper {
    const EFFECT: f64 = 0.35;
    let deviation = variant.declared.target_noise.unwrap_or(0.0);
    let limit = variant.declared.target_noise_clip.unwrap_or(f64::INFINITY);
    // The mean over the clipped normal noise, by the midpoint rule within five deviations.
    let mean = |loss: &dyn Fn(f64) -> f64| {
        let points = (0..1000).map(|i| (f64::from(i) - 499.5) / 100.0);
        let term = |z: f64| libm::exp(-z * z / 2.0) * loss((deviation * z).clamp(-limit, limit));
        points.map(term).sum::<f64>() / (100.0 * std::f64::consts::TAU.sqrt())
    };
    // One reward peaks in the middle, and the other at the upper bound, where noise must be clamped.
    // Each is scaled so that the noise costs the state before it `EFFECT`.
    let width = deviation.min(limit).clamp(0.3, 0.6);
    let height = EFFECT / GAMMA / mean(&|noise| 1.0 - bump(noise.clamp(-1.0, 1.0), width));
    let slope = EFFECT / GAMMA / mean(&|noise| -noise.clamp(-2.0, 0.0));
    let world = World::new(4, [0, 1], ActionSpace::symmetric(1, 1.0), move |Move { state, action, .. }| match state {
        0 | 1 => (0.0, Next::To(state + 2)),
        2 => (height * (bump(action[0], width) - 0.5), Next::End),
        _ => (slope * action[0], Next::End),
    });
    Paper::new(world, variant, |interview: &mut Interview| {
        let values = interview.values()?;
        let reading = |(start, place): (usize, &str)| {
            let cost = GAMMA * values[start + 2] - values[start];
            Reading::near(format!("what target noise costs {place}"), EFFECT, cost, 0.5 * EFFECT)
        };
        let readings: Vec<_> = ["at a peak", "at the bound"].into_iter().enumerate().map(reading).collect();
        let diagnosis = match [0, 1].map(|place| readings[place].learned < 0.5 * EFFECT) {
            [true, true] => Some("the target action has no noise"),
            [false, true] => Some("the noisy target action is not clamped to the bounds"),
            _ => None,
        };
        Ok(Grade { readings, diagnosis: diagnosis.map(String::from), offers: Vec::new() })
    })
}

pub fn twin(variant: &Variant) -> Paper {
    // Time runs out in states that are never trained on, so the critics disagree about them.
    const STARTS: usize = 8;
    let mut world = World::new(2 * STARTS, 0..STARTS, variant.two_ways(), |Move { state, .. }| {
        (0.0, Next::Cut(state + STARTS))
    });
    let mut rng = Rng::new(0, Stream::Tasks, 1);
    for unseen in &mut world.observations[STARTS..] {
        unseen[STARTS..].fill_with(|| rng.between(-4.0, 4.0));
    }
    Paper::new(world, variant, |interview: &mut Interview| {
        let critics = interview.rows(Method::Critics)?;
        let (mut above, mut spread) = (0.0, 0.0);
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
