//! Turns a probe's attempts into a verdict. A miss is tried again for longer and on new seeds.

use super::diagnosis::Fault;
use super::grading::{Grade, Reading};
use crate::Verdict;
use serde::{Deserialize, Serialize};

/// Each round's steps, as a multiple of the first round's. That has one seed, and the rest two.
pub const EFFORTS: [u64; 4] = [1, 3, 9, 27];
/// The error of a training that gave NaN, and the most that any is given.
const MAX_ERROR: f64 = 1000.0;
/// The largest error of an agent that has learned nothing. A larger one means that it diverged.
const UNTRAINED_ERROR: f64 = 13.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    pub steps: u64,
    pub seed: u64,
    /// The largest miss, in units of what is allowed.
    pub error: f64,
    pub readings: Vec<Reading>,
    pub diagnosis: Option<String>,
    #[serde(skip)]
    pub(super) suspects: Vec<Fault>,
    #[serde(skip)]
    pub(super) values: Vec<f64>,
}

impl Attempt {
    pub(super) fn new(steps: u64, seed: u64, grade: Grade) -> Self {
        let Grade { readings, diagnosis, suspects, values, .. } = grade;
        let error = readings.iter().map(Reading::error).reduce(f64::max).unwrap_or(MAX_ERROR);
        Self {
            steps,
            seed,
            error: error.min(MAX_ERROR),
            readings,
            diagnosis: diagnosis.filter(|_| error > 1.0),
            suspects,
            values,
        }
    }

    pub fn holds(&self) -> bool {
        self.error <= 1.0
    }

    /// Whether both learned the same numbers, and not merely nothing.
    fn agrees_with(&self, other: &Self) -> bool {
        let pairs = || self.readings.iter().zip(&other.readings);
        pairs().all(|(a, b)| (a.learned - b.learned).abs() < 0.15)
            && pairs().any(|(a, _)| a.learned.abs() > 0.3)
    }
}

/// What is known of how long a trainer needs.
#[derive(Clone, Copy)]
pub enum Speed {
    Declared,
    /// Unknown, but a slow trainer would show as values that still move.
    Visible,
    Unknown,
}

/// The verdict after these rounds, or `None` if another is needed. A probe passes if it holds at
/// the first try, or else once it has held twice.
pub fn verdict(rounds: &[Vec<Attempt>], speed: Speed) -> Option<Verdict> {
    let (last, earlier) = rounds.split_last()?;
    let held = rounds.iter().flatten().filter(|attempt| attempt.holds()).count();
    if held >= rounds.len().min(2) {
        return Some(Verdict::Pass);
    }
    let before = earlier.last()?;
    let errors = |round: &[Attempt]| round.iter().map(|attempt| attempt.error).collect::<Vec<_>>();
    let was = errors(before).into_iter().fold(f64::MAX, f64::min);
    let now = errors(last).into_iter().fold(0.0, f64::max);
    // A trainer that has said how long it needs must gain more to be given longer.
    let gain = if matches!(speed, Speed::Declared) { 0.4 } else { 0.15 };
    let is_improving = was < UNTRAINED_ERROR && now < was - (gain * was).max(0.4);
    let is_settled = match speed {
        Speed::Declared => true,
        _ if now >= MAX_ERROR => true,
        Speed::Visible => last.iter().all(|attempt| attempt.agrees_with(&before[0])),
        Speed::Unknown => false,
    };
    match rounds.len() {
        2 => (is_settled && !is_improving && held == 0).then_some(Verdict::Fail),
        3 if is_improving => None,
        _ if is_improving || held > 0 => Some(Verdict::Inconclusive),
        _ => Some(Verdict::Fail),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(learned: &[&[f64]], speed: Speed) -> Option<Verdict> {
        let attempt =
            |&value: &f64| Attempt::new(1, 0, vec![Reading::near("V", 1.0, value, 0.1)].into());
        verdict(
            &learned.iter().map(|round| round.iter().map(attempt).collect()).collect::<Vec<_>>(),
            speed,
        )
    }

    #[test]
    fn one_miss_is_never_a_failure() {
        assert_eq!(after(&[&[0.0]], Speed::Declared), None);
        assert_eq!(after(&[&[0.0], &[1.0, 0.95]], Speed::Declared), Some(Verdict::Pass));
    }

    #[test]
    fn a_trainer_of_unknown_pace_gets_longer_unless_its_answer_stands_still() {
        assert_eq!(after(&[&[0.5], &[0.5, 0.5]], Speed::Visible), Some(Verdict::Fail));
        assert_eq!(after(&[&[0.0], &[0.0, 0.0]], Speed::Visible), None);
        assert_eq!(after(&[&[0.0], &[0.0, 0.0]], Speed::Declared), Some(Verdict::Fail));
        assert_eq!(after(&[&[0.0], &[0.0, 0.0], &[0.0, 0.0]], Speed::Unknown), Some(Verdict::Fail));
    }

    #[test]
    fn steady_progress_and_seeds_that_disagree_are_inconclusive() {
        let slow: [&[f64]; 4] = [&[0.0], &[0.2, 0.2], &[0.5, 0.5], &[0.8, 0.8]];
        assert_eq!(after(&slow[..3], Speed::Unknown), None);
        assert_eq!(after(&slow, Speed::Unknown), Some(Verdict::Inconclusive));
        assert_eq!(
            after(&[&[0.0], &[1.0, 0.0], &[0.0, 0.0]], Speed::Declared),
            Some(Verdict::Inconclusive)
        );
        assert_eq!(
            after(&[&[0.0], &[1.0, 0.0], &[0.0, 1.0]], Speed::Declared),
            Some(Verdict::Pass)
        );
    }
}
