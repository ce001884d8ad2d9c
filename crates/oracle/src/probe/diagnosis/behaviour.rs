//! What the actions of a training say about why a policy went wrong.

use super::fault::Fault;
use crate::probe::grading::Reading;
use crate::probe::record::{Visit, average, centre_and_spread, during, share, taken_in};

const EARLY: std::ops::Range<f64> = 0.0..0.05;
const LATE: std::ops::Range<f64> = 0.75..1.0;

/// Whether nearly every action in the first half is the one last taken in the same state.
pub fn never_varies(visits: &[Visit]) -> bool {
    let taken = taken_in(during(visits, 0.2..0.5), 0, 0);
    let first = taken_in(during(visits, EARLY), 0, 0);
    let changes = |taken: &[f64]| average(taken.windows(2).map(|two| f64::from(two[0] != two[1])));
    changes(&taken).max(changes(&first)) < 0.08
}

/// Whether the late actions in a world of one state differ clearly from the early ones.
pub fn has_moved(visits: &[Visit], continuous: bool) -> bool {
    let moved = |part: usize| {
        let [early, late] = [EARLY, LATE].map(|when| taken_in(during(visits, when), 0, part));
        if continuous {
            let ((before, spread), (after, _)) =
                (centre_and_spread(&early), centre_and_spread(&late));
            (after - before).abs() > 0.6 * spread
        } else {
            late.iter().take(32).any(|&choice| {
                share(&late, |taken| taken == choice) > share(&early, |taken| taken == choice) + 0.2
            })
        }
    };
    (0..visits[0].action.len()).any(moved)
}

/// How strongly the actions of one-step episodes depend on how the previous episode began, in
/// standard deviations of what chance gives. Starts are drawn independently, so only a memory
/// that outlives its episode can make them depend on it.
pub fn dependence_on_last_episode(visits: &[Visit], states: usize) -> f64 {
    let mut chi_square = 0.0;
    for state in 0..states {
        let taken = taken_in(visits, state, 0);
        let mean = average(taken.iter().copied());
        let variance = average(taken.iter().map(|action| (action - mean).powi(2))).max(1e-12);
        for previous in 0..states {
            let after = |visit: &&Visit| (visit.state, visit.previous_start) == (state, previous);
            let gaps: Vec<_> =
                visits.iter().filter(after).map(|visit| visit.action[0] - mean).collect();
            chi_square += gaps.len() as f64 * average(gaps).powi(2) / variance;
        }
    }
    let freedom = (states * (states - 1)) as f64;
    (chi_square - freedom) / (2.0 * freedom).sqrt()
}

/// The suspects where a bandit's choices are not `best`.
pub fn in_choices(visits: &[Visit], best: &[usize]) -> &'static [Fault] {
    let shares = |when: std::ops::Range<f64>| -> Vec<f64> {
        let of_best = |(state, &best): (usize, &usize)| {
            share(&taken_in(during(visits, when.clone()), state, 0), |taken| taken == best as f64)
        };
        best.iter().enumerate().map(of_best).collect()
    };
    let (early, late) = (shares(0.0..0.25), shares(LATE));
    // The root mean square change, in standard errors of a difference between two shares near 1/3.
    let standard_error = (2.0 * (2.0 / 9.0) * (4 * best.len()) as f64 / visits.len() as f64).sqrt();
    let change =
        average(early.iter().zip(&late).map(|(a, b)| (a - b).powi(2))).sqrt() / standard_error;
    let stays_undecided = late.iter().all(|share| (0.15..0.55).contains(share));
    if never_varies(visits) {
        &[Fault::NoExploration]
    } else if late.iter().all(|&share| share > 0.6) {
        &[Fault::ActDiffersFromTraining]
    } else if late.iter().all(|&share| share < 0.12) {
        &[Fault::PolicyWrongSign]
    } else if stays_undecided && change < 1.5 {
        &[Fault::PolicyDoesNotLearn]
    } else if stays_undecided && change < 2.0 {
        &[Fault::PolicyDoesNotLearn, Fault::WrongActionsCredited]
    } else {
        &[Fault::WrongActionsCredited]
    }
}

/// The suspects where a bandit's real actions miss. There is one reading for each state.
pub fn in_aim(visits: &[Visit], readings: &[Reading]) -> &'static [Fault] {
    let centre = |when, state| centre_and_spread(&taken_in(during(visits, when), state, 0)).0;
    let all = |holds: &dyn Fn(usize, &Reading) -> bool| {
        readings.iter().enumerate().all(|(state, reading)| holds(state, reading))
    };
    let is_whole = |visit: &Visit| visit.action[0].fract() == 0.0;
    if visits.iter().all(is_whole) && visits.iter().any(|visit| visit.action[0] == 0.0) {
        &[Fault::ActionsRounded]
    } else if never_varies(visits) {
        &[Fault::NoExploration]
    } else if all(&|state, reading| (centre(LATE, state) - reading.expected).abs() < 0.1) {
        &[Fault::ActDiffersFromTraining]
    } else if all(&|_, reading| reading.learned * reading.expected.signum() < -0.7) {
        &[Fault::PolicyWrongSign]
    } else if all(&|state, reading| {
        reading.learned.abs() < 0.5
            && [0.2..0.5, LATE]
                .iter()
                .all(|when| (centre(when.clone(), state) - reading.learned).abs() < 0.07)
    }) {
        &[Fault::PolicyDoesNotLearn, Fault::StoredActionsAltered]
    } else {
        &[Fault::StoredActionsAltered, Fault::WrongLogProbability, Fault::WrongActionsCredited]
    }
}
