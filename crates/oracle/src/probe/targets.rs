//! Probes of how an algorithm with Q values builds its target.

use super::answers::Answers;
use super::diagnosis::Fault;
use super::grading::{Grade, ProbeTask, Reading, Variant};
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
        let truths = [GAMMA * LAST[1], 0.3, LAST[0], LAST[1]];
        let readings: Vec<_> = truths.into_iter().enumerate().map(reading).collect();
        let knows_last_steps = readings[1..].iter().all(Reading::holds);
        let fault =
            if knows_last_steps { Fault::NotBestNextAction } else { Fault::WrongActionsCredited };
        Ok(Grade::suspecting(readings, &[fault]))
    })
}

/// What target noise costs the first of two steps.
const COST: f64 = 0.5;

/// Two steps. The second pays `reward`, scaled so that target noise around the `best` action costs
/// the first a known amount. Both take the action as if its bounds were ±1, though they are not.
fn smoothed(
    variant: &Variant,
    best: f64,
    reward: fn(f64) -> f64,
    suspects: fn(f64) -> &'static [Fault],
) -> ProbeTask {
    const MIDDLE: f64 = 1.0;
    const REACH: f64 = 2.0;
    let deviation = variant.declared.target_noise.unwrap_or(0.2);
    let limit = variant.declared.target_noise_clip.unwrap_or(f64::INFINITY);
    // The mean loss under the clipped normal noise, by the midpoint rule within five deviations.
    let term = |z: f64| {
        let action = (best + (deviation * z).clamp(-limit, limit)).clamp(-1.0, 1.0);
        libm::exp(-z * z / 2.0) * (reward(best) - reward(action))
    };
    let sum: f64 = (0..1000).map(|i| term((f64::from(i) - 499.5) / 100.0)).sum();
    let factor = COST / GAMMA / (sum / 100.0 / std::f64::consts::TAU.sqrt());
    let actions = ActionSpace::Box {
        low: vec![(MIDDLE - REACH) as f32],
        high: vec![(MIDDLE + REACH) as f32],
    };
    let world = World::new(2, [0], actions, move |Move { state, action, .. }| match state {
        0 => (0.0, Next::To(1)),
        _ => (factor * reward((action[0] - MIDDLE) / REACH), Next::End),
    });
    let peak = factor * reward(best);
    ProbeTask::new(world, variant, move |answers: &mut Answers| {
        let values = answers.values()?;
        let cost = GAMMA * values[1] - values[0];
        // An error that both values share would cancel in the cost, so one is read by itself too.
        let second = Reading::near("V(the second step)", peak, values[1], 0.25 * peak.max(1.0));
        let suspects = if second.holds() { suspects(cost / COST) } else { &[] };
        let cost = Reading::near("what target noise costs", COST, cost, 0.33 * COST);
        Ok(Grade::suspecting(vec![cost, second], suspects))
    })
}

pub fn smoothing(variant: &Variant) -> ProbeTask {
    smoothed(
        variant,
        0.0,
        |action| 0.5 - libm::hypot(0.2, action),
        |share_of_cost| match share_of_cost {
            ..0.2 => &[Fault::NoTargetNoise],
            _ => &[Fault::WrongTargetNoiseSize, Fault::TargetClampedWrongly],
        },
    )
}

/// Past the bound a critic goes on rising, so noise that is not clamped costs nothing.
pub fn clamp(variant: &Variant) -> ProbeTask {
    smoothed(
        variant,
        1.0,
        |action| action,
        |share_of_cost| match share_of_cost {
            ..1.0 => &[Fault::TargetNotClamped],
            _ => &[Fault::TargetClampedWrongly],
        },
    )
}

pub fn twin(variant: &Variant) -> ProbeTask {
    // Time runs out in states that are never trained on, so the critics disagree about them.
    const STARTS: usize = 8;
    let mut world =
        World::new(2 * STARTS, 0..STARTS, variant.two_ways(), |Move { state, .. }| {
            (0.0, Next::Cut(state + STARTS))
        });
    let mut rng = Rng::new(0, Stream::Tasks, 1);
    for unseen in &mut world.observations[STARTS..2 * STARTS] {
        unseen[STARTS..2 * STARTS].fill_with(|| rng.between(-4.0, 4.0));
    }
    ProbeTask::new(world, variant, |answers: &mut Answers| {
        let critics = answers.rows(Method::Critics)?;
        let mut above = 0.0;
        let mut spread = 0.0;
        for (start, unseen) in critics[..STARTS].iter().zip(&critics[STARTS..]) {
            let least = unseen.iter().copied().fold(f64::MAX, f64::min);
            above += start.iter().sum::<f64>() / start.len() as f64 - GAMMA * least;
            spread += GAMMA * (unseen.iter().copied().fold(f64::MIN, f64::max) - least);
        }
        let name = "the target's place from the lowest critic (0) to the highest (1)";
        let place = above / f64::max(spread, 0.05 * STARTS as f64);
        Ok(Grade::suspecting(
            vec![Reading::at_most(name, 0.0, place, 0.35)],
            &[Fault::NotLowestCritic],
        ))
    })
}
