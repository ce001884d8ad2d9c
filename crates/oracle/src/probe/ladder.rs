//! When a probe counts. A miss is tried again for longer and on new seeds.

use super::paper::{Grade, Reading};
use crate::Verdict;
use serde::{Deserialize, Serialize};

/// How many times the first try's steps each rung has. The first has one seed, and the rest two.
pub const EFFORTS: [u64; 4] = [1, 3, 9, 27];
/// The error of a training that gave NaN, and the most that any is given.
const MAX_ERROR: f64 = 1000.0;
/// An agent that has learned nothing is no further off. Past this, training has run away.
const UNTRAINED_ERROR: f64 = 13.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    pub steps: u64,
    pub seed: u64,
    /// The largest miss, in units of what is allowed.
    pub error: f64,
    pub readings: Vec<Reading>,
    pub diagnosis: Option<String>,
}

impl Attempt {
    pub(super) fn new(steps: u64, seed: u64, Grade { readings, diagnosis, .. }: Grade) -> Self {
        let error = readings.iter().map(Reading::error).reduce(f64::max).unwrap_or(MAX_ERROR);
        Self {
            steps,
            seed,
            error: error.min(MAX_ERROR),
            readings,
            diagnosis: diagnosis.filter(|_| error > 1.0),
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
pub enum Pace {
    Declared,
    /// Unknown, but a slow trainer would show as values that still move.
    Visible,
    Unknown,
}

/// A probe passes at the first try, or else once it has held twice. The verdict after these rungs, or `None` if another is needed.
pub fn verdict(rungs: &[Vec<Attempt>], pace: Pace) -> Option<Verdict> {
    let (last, earlier) = rungs.split_last()?;
    let held = rungs.iter().flatten().filter(|attempt| attempt.holds()).count();
    if held >= rungs.len().min(2) {
        return Some(Verdict::Pass);
    }
    let before = earlier.last()?;
    let errors = |rung: &[Attempt]| rung.iter().map(|attempt| attempt.error).collect::<Vec<_>>();
    let was = errors(before).into_iter().fold(f64::MAX, f64::min);
    let now = errors(last).into_iter().fold(0.0, f64::max);
    // A trainer that has said how long it needs must gain more to be given longer.
    let gain = if matches!(pace, Pace::Declared) { 0.4 } else { 0.15 };
    let is_improving = was < UNTRAINED_ERROR && now < was - (gain * was).max(0.4);
    let is_settled = match pace {
        Pace::Declared => true,
        _ if now >= MAX_ERROR => true,
        Pace::Visible => last.iter().all(|attempt| attempt.agrees_with(&before[0])),
        Pace::Unknown => false,
    };
    match rungs.len() {
        2 => (is_settled && !is_improving && held == 0).then_some(Verdict::Fail),
        3 if is_improving => None,
        _ if is_improving || held > 0 => Some(Verdict::Inconclusive),
        _ => Some(Verdict::Fail),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(learned: &[&[f64]], pace: Pace) -> Option<Verdict> {
        let attempt =
            |&value: &f64| Attempt::new(1, 0, vec![Reading::near("V", 1.0, value, 0.1)].into());
        verdict(
            &learned.iter().map(|rung| rung.iter().map(attempt).collect()).collect::<Vec<_>>(),
            pace,
        )
    }

    #[test]
    fn one_miss_is_never_a_failure() {
        assert_eq!(after(&[&[0.0]], Pace::Declared), None);
        assert_eq!(after(&[&[0.0], &[1.0, 0.95]], Pace::Declared), Some(Verdict::Pass));
    }

    #[test]
    fn a_trainer_of_unknown_pace_gets_longer_unless_its_answer_stands_still() {
        assert_eq!(after(&[&[0.5], &[0.5, 0.5]], Pace::Visible), Some(Verdict::Fail));
        assert_eq!(after(&[&[0.0], &[0.0, 0.0]], Pace::Visible), None);
        assert_eq!(after(&[&[0.0], &[0.0, 0.0]], Pace::Declared), Some(Verdict::Fail));
        assert_eq!(after(&[&[0.0], &[0.0, 0.0], &[0.0, 0.0]], Pace::Unknown), Some(Verdict::Fail));
    }

    #[test]
    fn steady_progress_and_seeds_that_disagree_are_inconclusive() {
        let slow: [&[f64]; 4] = [&[0.0], &[0.2, 0.2], &[0.5, 0.5], &[0.8, 0.8]];
        assert_eq!(after(&slow[..3], Pace::Unknown), None);
        assert_eq!(after(&slow, Pace::Unknown), Some(Verdict::Inconclusive));
        assert_eq!(
            after(&[&[0.0], &[1.0, 0.0], &[0.0, 0.0]], Pace::Declared),
            Some(Verdict::Inconclusive)
        );
        assert_eq!(after(&[&[0.0], &[1.0, 0.0], &[0.0, 1.0]], Pace::Declared), Some(Verdict::Pass));
    }
}
