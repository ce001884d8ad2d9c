//! Probes of the critic. No action matters in them, so the true values hold for any policy.

use super::grading::{Answers, FULL_ENTROPY, Grade, ProbeTask, Reading, Variant};
use super::world::{GAMMA, Move, Next, World};

const TOLERANCE: f64 = 0.18;
const SQUARED: f64 = GAMMA * GAMMA;

/// A state's name, its value, and the discounted number of steps that follow it.
type Truth = (&'static str, f64, f64);
/// A fault, and the values that a trainer with it learns.
type Signature = (&'static str, Vec<f64>);

/// Reads V in the first states of a world, one for each truth.
fn valued(
    world: World,
    variant: &Variant,
    truths: Vec<Truth>,
    faults: Vec<Signature>,
) -> ProbeTask {
    let allowance = variant.entropy_allowance();
    ProbeTask::new(world, variant, move |answers: &mut Answers| {
        let learned = answers.values()?;
        let fit = |values: &[f64]| with_entropy(values, &truths, &learned, allowance);
        let (miss, expected) = fit(&truths.iter().map(|truth| truth.1).collect::<Vec<_>>());
        let nearest = faults
            .iter()
            .map(|(fault, values)| (fit(values).0, fault))
            .filter(|&(distance, _)| distance < (0.6 * miss).min(0.35))
            .min_by(|a, b| a.0.total_cmp(&b.0));
        let reading = |(state, truth): (usize, &Truth)| {
            Reading::near(format!("V({})", truth.0), expected[state], learned[state], TOLERANCE)
        };
        Ok(Grade {
            readings: truths.iter().enumerate().map(reading).collect(),
            diagnosis: nearest.map(|(_, fault)| fault.to_string()),
            offers: Vec::new(),
        })
    })
}

/// Adds to `values` the entropy bonus that brings them nearest to `learned`, and gives the largest
/// gap that is left. A Q value holds the bonus of later steps, and a soft V its own step's too.
fn with_entropy(
    values: &[f64],
    truths: &[Truth],
    learned: &[f64],
    allowance: f64,
) -> (f64, Vec<f64>) {
    const GRID: u32 = 400;
    let shifted = |(bonus, own): (f64, f64)| {
        let shifted: Vec<f64> = values
            .iter()
            .zip(truths)
            .map(|(value, truth)| value + bonus * (truth.2 + own))
            .collect();
        (shifted.iter().zip(learned).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max), shifted)
    };
    let plain = shifted((0.0, 0.0));
    if plain.0 <= TOLERANCE / 2.0 {
        return plain;
    }
    let bonuses = (1..=GRID).map(|step| allowance * f64::from(step) / f64::from(GRID));
    bonuses
        .flat_map(|bonus| [(bonus, 0.0), (bonus, 1.0)])
        .map(shifted)
        .fold(plain, |best, other| if other.0 < best.0 { other } else { best })
}

pub fn value(variant: &Variant) -> ProbeTask {
    // The rewards sum to 0, so that a fault at episode ends leaves them alone.
    let states = [("pays 1", 1.0), ("pays -1", -1.0), ("pays 0.5", 0.5), ("pays -0.5", -0.5)];
    let world = World::lanes(&[&[1.0], &[-1.0], &[0.5], &[-0.5]], variant.two_ways());
    let scaled = |factor: f64| states.iter().map(|state| factor * state.1).collect();
    let faults = vec![
        (
            "the critic does not learn the reward: it is never stepped, has no loss, or its target lacks the reward",
            scaled(0.0),
        ),
        (
            "the values are half the rewards, as when the target is the advantage and not the return",
            scaled(0.5),
        ),
        ("the values have the wrong sign", scaled(-1.0)),
    ];
    let truths = states.iter().map(|&(name, reward)| (name, reward, 0.0)).collect();
    let mut task = valued(world, variant, truths, faults);
    task.finds_methods = true;
    task
}

pub fn chain(variant: &Variant) -> ProbeTask {
    const REWARDS: [f64; 6] = [0.0, 0.0, 1.0, 1.0, -1.0, 0.0];
    let mut world = World::lanes(&[&REWARDS[..3], &REWARDS[3..]], variant.two_ways());
    world.shown_at_end = Some(0);
    // The values under a discount for each of a lane's steps. `first` is how often the last step
    // looks on to the first lane's start, and not to the second's.
    let solved = |discounts: [f64; 3], first: f64| {
        let mut values = [0.0; 6];
        for _ in 0..200 {
            let start = first * values[0] + (1.0 - first) * values[3];
            values = std::array::from_fn(|state| {
                let next = if state % 3 == 2 { start } else { values[state + 1] };
                REWARDS[state] + discounts[state % 3] * next
            });
        }
        values.to_vec()
    };
    let (no_mask, early) = (
        "the target bootstraps past the end of an episode: the terminal mask is missing",
        "episode flags are off by one: the mask cuts a step early, and not at the end",
    );
    let faults = vec![
        ("the target has no discount", solved([1.0, 1.0, 0.0], 0.5)),
        ("the target is discounted twice", solved([SQUARED, SQUARED, 0.0], 0.5)),
        (
            "the target is the reward alone: it does not bootstrap, or the target network is never updated",
            REWARDS.to_vec(),
        ),
        (no_mask, solved([GAMMA; 3], 0.5)),
        (no_mask, solved([GAMMA; 3], 1.0)),
        (early, solved([GAMMA, 0.0, GAMMA], 0.5)),
        ("the terminal mask is inverted", solved([0.0, 0.0, GAMMA], 1.0)),
    ];
    let names = [
        "two steps before 1",
        "one step before 1",
        "pays 1 and ends",
        "pays 1, then -1",
        "pays -1, then 0",
        "pays 0 and ends",
    ];
    let values = solved([GAMMA, GAMMA, 0.0], 0.5);
    let later = [GAMMA + SQUARED, GAMMA, 0.0];
    let truths = (0..6).map(|state| (names[state], values[state], later[state % 3])).collect();
    valued(world, variant, truths, faults)
}

pub fn truncation(variant: &Variant) -> ProbeTask {
    // Both starts cost 1, so they are worth far less than the state at which time runs out.
    let world = World::new(4, [2, 3], variant.two_ways(), |Move { state, .. }| match state {
        0 => (0.0, Next::Cut(1)),
        1 => (1.0, Next::End),
        start => (-1.0, Next::To(start - 2)),
    });
    let mean_start = (GAMMA - 2.0) / (2.0 - SQUARED);
    let faults = vec![
        ("time-outs are treated as terminal: a truncated step does not bootstrap", vec![0.0, 1.0]),
        (
            "a truncated step bootstraps from the reset observation, not from the final one",
            vec![GAMMA * mean_start, 1.0],
        ),
    ];
    let truths = vec![("cut off one step before 1", GAMMA, GAMMA), ("pays 1 and ends", 1.0, 0.0)];
    valued(world, variant, truths, faults)
}

pub fn cycle(variant: &Variant) -> ProbeTask {
    const REWARDS: [f64; 2] = [1.0, -0.4];
    let world = World::new(2, [0], variant.two_ways(), |Move { state, .. }| {
        (REWARDS[state], Next::To(1 - state))
    });
    let value = |state: usize| (REWARDS[state] + GAMMA * REWARDS[1 - state]) / (1.0 - SQUARED);
    let later = GAMMA / (1.0 - GAMMA);
    valued(
        world,
        variant,
        vec![("pays 1", value(0), later), ("pays -0.4", value(1), later)],
        Vec::new(),
    )
}

/// Half of what the first `count` states are worth more than the next `count`, on average.
fn contrast(values: &[f64], count: usize) -> f64 {
    let sum = |part: &[f64]| part.iter().sum::<f64>();
    (sum(&values[..count]) - sum(&values[count..2 * count])) / (2 * count) as f64
}

pub fn trace(variant: &Variant) -> ProbeTask {
    // The two middle states look alike, so V is 0 there and only the trace carries ±1 to the starts.
    let mut world = World::new(4, [0, 1], variant.two_ways(), |Move { state, .. }| match state {
        0 | 1 => (0.0, Next::To(state + 2)),
        2 => (1.0, Next::End),
        _ => (-1.0, Next::End),
    });
    world.observations[3] = world.observations[2].clone();
    let expected = GAMMA * variant.declared.gae_lambda.unwrap_or(0.0);
    ProbeTask::new(world, variant, move |answers: &mut Answers| {
        let learned = contrast(&answers.values()?, 1);
        let reading = Reading::near("V(start before ±1), in size", expected, learned, 0.11);
        // The end of a rollout may cut up to a third of the traces.
        let readings = vec![Reading { low: Some(expected / 1.5 - 0.11), ..reading }];
        let diagnosis = match learned {
            ..0.15 => Some(
                "no later error reaches the advantage: it is the one-step error, or the loop runs forwards",
            ),
            _ if (learned - GAMMA).abs() < 0.1 => Some("the trace decays as if λ were 1"),
            _ => None,
        };
        Ok(Grade { readings, diagnosis: diagnosis.map(String::from), offers: Vec::new() })
    })
}

pub fn leak(variant: &Variant) -> ProbeTask {
    // Four states on each side average out the noise of a critic that never settles.
    let world = World::new(8, 0..8, variant.two_ways(), |Move { previous_start, .. }| {
        (if previous_start < 4 { 1.0 } else { -1.0 }, Next::End)
    });
    ProbeTask::new(world, variant, |answers: &mut Answers| {
        let name = "the share of the next episode's reward in V";
        Ok(vec![Reading {
            low: None,
            ..Reading::near(name, 0.0, contrast(&answers.values()?, 4), 0.3)
        }])
    })
}

pub fn entropy(variant: &Variant) -> ProbeTask {
    let weight = variant.declared.entropy_weight().unwrap_or(0.0) / variant.reward_scale();
    let expected = weight * FULL_ENTROPY * (GAMMA + SQUARED);
    ProbeTask::new(
        World::lanes(&[&[0.0; 3]], variant.two_ways()),
        variant,
        move |answers: &mut Answers| {
            let values = answers.values()?;
            let name = "what two more steps without reward are worth";
            Ok(vec![Reading::near(
                name,
                expected,
                values[0] - values[2],
                (0.3 * expected).max(0.12),
            )])
        },
    )
}
