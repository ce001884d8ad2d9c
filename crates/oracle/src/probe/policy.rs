//! Probes of the policy. They read actions only, so they work without a critic.

use super::grading::{Answers, ProbeTask, Reading, Variant};
use super::world::{Move, Next, World};
use crate::agent::Method;
use falter_core::ActionSpace;

/// Reads the action in the first states of a world, one for each of `best`.
fn chosen(world: World, variant: &Variant, best: &'static [usize]) -> ProbeTask {
    let continuous = variant.continuous;
    ProbeTask::new(world, variant, move |answers: &mut Answers| {
        let actions = answers.rows(Method::Act)?;
        let reading = |(state, &best): (usize, &usize)| {
            let taken = choice(&actions[state], continuous) as f64;
            Reading::near(format!("the choice in state {state}"), best as f64, taken, 0.5)
        };
        Ok(best.iter().enumerate().map(reading).collect::<Vec<_>>())
    })
}

fn choice(action: &[f64], continuous: bool) -> usize {
    if continuous { usize::from(action[0] > 0.0) } else { action[0] as usize }
}

pub fn bandit(variant: &Variant) -> ProbeTask {
    const BEST: [usize; 5] = [2, 0, 1, 0, 2];
    let world = World::new(5, 0..5, ActionSpace::Discrete(3), |Move { state, action, .. }| {
        (if action[0] as usize == BEST[state] { 1.0 } else { -0.5 }, Next::End)
    });
    let mut task = chosen(world, variant, &BEST);
    task.repeats = true;
    task
}

/// 1 at no distance. Its long tails slope towards the top everywhere, and lose little to clipping.
fn bump(distance: f64, width: f64) -> f64 {
    1.0 / (1.0 + (distance / width).powi(2))
}

/// A bandit with real actions. `reach` is half the range of each.
fn aimed(
    variant: &Variant,
    actions: ActionSpace,
    reach: f64,
    best: &'static [&[f64]],
) -> ProbeTask {
    let world = World::new(2, 0..best.len(), actions, move |Move { state, action, .. }| {
        let parts =
            action.iter().zip(best[state]).map(|(taken, best)| bump(taken - best, 0.3 * reach));
        (2.0 * parts.sum::<f64>() / action.len() as f64 - 1.0, Next::End)
    });
    ProbeTask::new(world, variant, move |answers: &mut Answers| {
        let actions = answers.rows(Method::Act)?;
        let mut readings = Vec::new();
        for (state, best) in best.iter().enumerate() {
            for (part, (&best, &taken)) in best.iter().zip(&actions[state]).enumerate() {
                let name = format!("action[{part}] in state {state}");
                readings.push(Reading::near(name, best, taken, 0.2 * reach));
            }
        }
        Ok(readings)
    })
}

pub fn continuous_bandit(variant: &Variant) -> ProbeTask {
    let mut task = aimed(variant, ActionSpace::symmetric(1, 1.0), 1.0, &[&[0.4], &[-0.4]]);
    task.repeats = true;
    task
}

pub fn bounds(variant: &Variant) -> ProbeTask {
    aimed(variant, ActionSpace::Box { low: vec![-1.0; 2], high: vec![3.0; 2] }, 2.0, &[&[1.8, 0.2]])
}

/// A choice between two rows of rewards. The second action takes the better.
fn fork(variant: &Variant, better: &'static [f64], worse: &'static [f64]) -> ProbeTask {
    let continuous = variant.continuous;
    // After the start come the later steps of the better row, and then those of the worse.
    let states = better.len() + worse.len() - 1;
    let world =
        World::new(states, [0], variant.two_ways(), move |Move { state, action, .. }| {
            let is_better =
                if state == 0 { choice(action, continuous) == 1 } else { state < better.len() };
            let (row, first) = if is_better { (better, 1) } else { (worse, better.len()) };
            let place = if state == 0 { 0 } else { state + 1 - first };
            // A cost on large actions keeps a squashed policy from sticking at a bound.
            let cost = if continuous && state == 0 { 0.3 * action[0].powi(2) } else { 0.0 };
            (
                row[place] - cost,
                if place + 1 == row.len() { Next::End } else { Next::To(first + place) },
            )
        });
    chosen(world, variant, &[1])
}

/// Worth 0.34 against −0.34.
pub fn delay(variant: &Variant) -> ProbeTask {
    fork(variant, &[-0.3, 0.0, 1.0], &[0.3, 0.0, -1.0])
}

/// Worth 0.7 against 0.41, and without a discount 0.7 against 1.
pub fn haste(variant: &Variant) -> ProbeTask {
    fork(variant, &[0.7, 0.0, 0.0, 0.0, 0.0], &[0.0, 0.0, 0.0, 0.0, 1.0])
}

/// Worth 0.64 against 0.4, and where episodes run together 1.31 against 2.
pub fn ending(variant: &Variant) -> ProbeTask {
    fork(variant, &[0.0, 0.0, 1.0], &[0.4])
}

pub fn explore(variant: &Variant) -> ProbeTask {
    // Random steps seldom reach the last door. A wrong key pays a little, so greed keeps to it.
    const KEYS: [usize; 5] = [1, 2, 0, 2, 1];
    let world = World::new(5, [0], ActionSpace::Discrete(3), |Move { state, action, .. }| {
        match (action[0] as usize == KEYS[state], state + 1) {
            (false, _) => (0.2, Next::End),
            (true, 5) => (1.0, Next::End),
            (true, next) => (1.0, Next::To(next)),
        }
    });
    chosen(world, variant, &KEYS)
}
