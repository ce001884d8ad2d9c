//! Probes of the policy. They read actions only, so they work without a critic.

use super::answers::Answers;
use super::diagnosis::{Fault, behaviour};
use super::grading::{Grade, ProbeTask, Reading, Variant};
use super::world::{Move, Next, World};
use crate::agent::{Answer, Method};
use falter_core::ActionSpace;

/// Reads the action in the first states of a world, one for each of `best`.
fn choices(answers: &mut Answers, variant: &Variant, best: &[usize]) -> Answer<Vec<Reading>> {
    let actions = answers.rows(Method::Act)?;
    let reading = |(state, &best): (usize, &usize)| {
        let taken = variant.choice(&actions[state]) as f64;
        Reading::near(format!("the choice in state {state}"), best as f64, taken, 0.5)
    };
    Ok(best.iter().enumerate().map(reading).collect())
}

/// Adds a wrong reading if the same observations do not always get the same actions.
pub(super) fn with_determinism(answers: &mut Answers, mut grade: Grade) -> Answer<Grade> {
    const REPEATS: usize = 50;
    let first = answers.rows(Method::Act)?.concat();
    let mut changes = 0.0;
    for _ in 0..REPEATS {
        let again = answers.rows(Method::Act)?.concat();
        changes += f64::from(first.iter().zip(again).any(|(a, b)| (a - b).abs() > 1e-3));
    }
    if changes > 0.0 {
        let name = format!("calls of act, out of {REPEATS}, with another answer");
        grade.readings.push(Reading::near(name, 0.0, changes, 0.5));
        grade.suspects = vec![Fault::StillExplores];
    }
    Ok(grade)
}

/// Adds a wrong reading if, in a bandit's training, actions followed the previous episode. Such a
/// memory can stop all learning, and then no probe of memory would get far enough to show it.
pub(super) fn with_fresh_starts(answers: &Answers, variant: &Variant, mut grade: Grade) -> Grade {
    /// Chance gets past this in under one training in 10,000.
    const MOST: f64 = 9.0;
    let Some(visits) = answers.visits().filter(|_| variant.declared.recurrent) else {
        return grade;
    };
    let dependence = behaviour::dependence_on_last_episode(visits, answers.world.starts.len());
    if dependence > MOST {
        let name = "how far actions in training follow the last episode, in standard errors";
        grade.readings.push(Reading::at_most(name, 0.0, dependence, MOST));
        grade.suspects = vec![Fault::MemoryKeptInRollouts];
    }
    grade
}

pub fn gradients(variant: &Variant) -> ProbeTask {
    // Any task would do. In this one, no part of an agent is right from the start.
    let own = variant.clone();
    let world = World::new(2, 0..2, variant.two_ways(), move |Move { state, action, .. }| {
        (f64::from(own.choice(action) == state), Next::End)
    });
    ProbeTask::new(world, variant, |answers: &mut Answers| {
        /// Fewer steps than this could hold an old gradient by chance.
        const ENOUGH: u64 = 4;
        let watched = answers.optimisers.iter().filter(|steps| steps.seen >= ENOUGH);
        let shares = watched.map(|steps| steps.stale as f64 / steps.seen as f64);
        let Some(worst) = shares.reduce(f64::max) else {
            return Ok(Grade::unseen("no PyTorch optimiser was seen to step"));
        };
        let name = "the share of an optimiser's steps that still held the last gradient";
        let reading = Reading::at_most(name, 0.0, worst, 0.3);
        Ok(Grade::suspecting(vec![reading], &[Fault::GradientsKept]))
    })
}

pub fn bandit(variant: &Variant) -> ProbeTask {
    const BEST: [usize; 5] = [2, 0, 1, 0, 2];
    let world = World::new(5, 0..5, ActionSpace::Discrete(3), |Move { state, action, .. }| {
        (if action[0] as usize == BEST[state] { 1.0 } else { -0.5 }, Next::End)
    });
    let own = variant.clone();
    ProbeTask::new(world, variant, move |answers: &mut Answers| {
        let readings = choices(answers, &own, &BEST)?;
        let suspects = answers.visits().map(|visits| behaviour::in_choices(visits, &BEST));
        let grade = Grade::suspecting(readings, suspects.unwrap_or_default());
        let grade = with_fresh_starts(answers, &own, grade);
        with_determinism(answers, grade)
    })
}

/// A choice between two rows of rewards. The second action takes the better.
fn fork(
    variant: &Variant,
    better: &'static [f64],
    worse: &'static [f64],
    ends_show_start: bool,
    suspects: &'static [Fault],
) -> ProbeTask {
    let (for_rule, for_grading) = (variant.clone(), variant.clone());
    // After the start come the later steps of the better row, and then those of the worse.
    let states = better.len() + worse.len() - 1;
    let mut world =
        World::new(states, [0], variant.two_ways(), move |Move { state, action, .. }| {
            let is_better =
                if state == 0 { for_rule.choice(action) == 1 } else { state < better.len() };
            let (row, first) = if is_better { (better, 1) } else { (worse, better.len()) };
            let place = if state == 0 { 0 } else { state + 1 - first };
            // A cost on large actions keeps a squashed policy from sticking at a bound.
            let cost =
                if for_rule.continuous && state == 0 { 0.3 * action[0].powi(2) } else { 0.0 };
            (
                row[place] - cost,
                if place + 1 == row.len() { Next::End } else { Next::To(first + place) },
            )
        });
    if ends_show_start {
        world.shown_at_end = 0;
    }
    ProbeTask::new(world, variant, move |answers: &mut Answers| {
        Ok(Grade::suspecting(choices(answers, &for_grading, &[1])?, suspects))
    })
}

/// Worth 0.34 against −0.34.
pub fn delay(variant: &Variant) -> ProbeTask {
    fork(variant, &[-0.3, 0.0, 1.0], &[0.3, 0.0, -1.0], false, &[Fault::LaterRewardsLost])
}

/// Worth 0.7 against 0.41, and without a discount 0.7 against 1.
pub fn haste(variant: &Variant) -> ProbeTask {
    fork(
        variant,
        &[0.7, 0.0, 0.0, 0.0, 0.0],
        &[0.0, 0.0, 0.0, 0.0, 1.0],
        false,
        &[Fault::NoDiscount],
    )
}

/// Worth 0.64 against 0.4, and where episodes run together 1.31 against 2.
pub fn ending(variant: &Variant) -> ProbeTask {
    let suspects = &[Fault::NoMask, Fault::FlagsEarly, Fault::FlagsLate, Fault::LaterRewardsLost];
    // Episodes then run together whether a trainer goes on from the final observation or the reset.
    fork(variant, &[0.0, 0.0, 1.0], &[0.4], true, suspects)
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
    let own = variant.clone();
    ProbeTask::new(world, variant, move |answers: &mut Answers| {
        let readings = choices(answers, &own, &KEYS)?;
        let is_greedy = answers.visits().is_some_and(behaviour::never_varies);
        Ok(Grade::suspecting(readings, if is_greedy { &[Fault::NoExploration] } else { &[] }))
    })
}
