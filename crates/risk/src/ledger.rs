//! Adds up the episodes that count, and concludes from them.

use crate::interval::{Weights, Z, plain_bound};
use falter_causes::Cause;
use falter_core::{Rate, Verdict};
use serde::{Deserialize, Serialize};

/// With fewer counted failures than this, their weights say too little of those not seen.
const FEW_FAILURES: u64 = 10;
/// A known failure this many times heavier than any counted one lies where the rounds hardly went.
const UNVISITED: f64 = 3.0;
/// Where the risk is this many times the heaviest weight's part, the rounds reach everywhere often
/// enough to meet any cause that matters, and the estimate does not rest on the search.
const SELF_SUFFICIENT: f64 = 5.0;
/// The allowance for a missed cause is at most this share of the estimate.
const LARGEST_MISSED_SHARE: f64 = 0.5;

/// What a finished [`crate::RiskSampler`] has found.
pub struct Assessment {
    pub rate: Rate,
    /// The episodes that the estimate rests on, and the failures among them.
    pub episodes: u64,
    pub failures: u64,
    /// How many episodes plain Monte Carlo would need for an interval as narrow.
    pub worth: f64,
    /// The upper end if each error had been a failure. `None` where no counted episode broke.
    pub high_with_errors: Option<f64>,
    /// From the largest share down.
    pub causes: Vec<CauseShare>,
    /// The failures that no cause explains.
    pub unexplained: Share,
}

/// A part of the risk.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Share {
    /// From 0 to 1. The shares of an estimate add up to 1, unless no counted episode failed.
    pub share: f64,
    /// The probability of failing in this way, with its 95% interval.
    pub risk: PartialRisk,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PartialRisk {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CauseShare {
    #[serde(flatten)]
    pub cause: Cause,
    #[serde(flatten)]
    pub part: Share,
}

/// What the interval has to allow for, besides the counted failures.
pub struct Doubts {
    /// Whether a region could fail with no margin to show the way to it.
    pub is_blind: bool,
    /// The largest weight that the last round would have given to any failure known by then.
    pub heaviest_known: f64,
    /// The relative variance of the measured acceptance of the constraints.
    pub relative_variance: f64,
}

#[derive(Default)]
pub struct Ledger {
    counted: u64,
    judged: u64,
    /// The weight of the counted episodes that had no verdict.
    unjudged_weight: f64,
    /// The largest weight of any counted episode, which is about that of a plain draw.
    heaviest: f64,
    is_tilted: bool,
    failures: Weights,
    failures_and_errors: Weights,
    by_cause: Vec<Weights>,
    unexplained: Weights,
}

impl Ledger {
    /// `cause` is the place, in the list of causes, of the one that explains it if it failed.
    pub fn add(&mut self, weight: f64, verdict: Verdict, cause: Option<usize>) {
        self.counted += 1;
        self.is_tilted |= weight != 1.0;
        self.heaviest = self.heaviest.max(weight);
        match verdict {
            Verdict::Pass | Verdict::Fail => self.judged += 1,
            Verdict::Error | Verdict::Unjudged => self.unjudged_weight += weight,
        }
        if matches!(verdict, Verdict::Fail | Verdict::Error) {
            self.failures_and_errors.add(weight);
        }
        if verdict != Verdict::Fail {
            return;
        }
        self.failures.add(weight);
        let Some(cause) = cause else { return self.unexplained.add(weight) };
        self.by_cause.resize(self.by_cause.len().max(cause + 1), Weights::default());
        self.by_cause[cause].add(weight);
    }

    /// `None` if no counted episode had a verdict.
    pub fn assess(&self, causes: Vec<Cause>, doubts: &Doubts) -> Option<Assessment> {
        let episodes = (self.counted as f64 - self.unjudged_weight).max(self.failures.sum).max(1.0);
        let rate = self.rate(&self.failures, episodes, doubts);
        let has_errors = self.failures_and_errors.count > self.failures.count;
        let at_worst = self.rate(&self.failures_and_errors, self.counted as f64, doubts);
        let variance = self.failures.variance(episodes) / episodes;
        let worth = match self.is_tilted && variance > 0.0 && self.failures.count >= FEW_FAILURES {
            true => {
                let shown = ((rate.high - rate.low) / (2.0 * Z)).powi(2) * episodes;
                episodes * rate.probability * (1.0 - rate.probability) / variance.max(shown)
            }
            false => episodes / self.heaviest,
        };
        let part = |own: &Weights| {
            let part = own.rate(episodes, own.typical(), doubts.relative_variance);
            let high = if own.count == 0 { rate.high } else { part.high.min(rate.high) };
            let share = if own.count == 0 { 0.0 } else { own.sum / self.failures.sum };
            Share { share, risk: PartialRisk { estimate: part.probability, low: part.low, high } }
        };
        let with_share = |(place, cause): (usize, Cause)| CauseShare {
            cause,
            part: part(&self.by_cause.get(place).copied().unwrap_or_default()),
        };
        let mut causes: Vec<CauseShare> = causes.into_iter().enumerate().map(with_share).collect();
        causes.sort_by(|a, b| b.part.share.total_cmp(&a.part.share));
        (self.judged > 0).then(|| Assessment {
            rate,
            episodes: self.judged,
            failures: self.failures.count,
            worth,
            high_with_errors: has_errors.then_some(at_worst.high.max(rate.high)),
            causes,
            unexplained: part(&self.unexplained),
        })
    }

    fn rate(&self, failures: &Weights, episodes: f64, doubts: &Doubts) -> Rate {
        if !self.is_tilted {
            let rate = Rate::wilson(failures.sum / episodes, episodes);
            return Rate { high: plain_bound(failures.count, episodes as u64), ..rate };
        }
        if failures.sum >= SELF_SUFFICIENT * self.heaviest {
            let probability = failures.sum / episodes;
            let shared = doubts.relative_variance * probability * probability;
            let variance = failures.variance(episodes) / (episodes * episodes) + shared;
            let worth = probability * (1.0 - probability) / variance;
            return Rate::wilson(probability, if worth.is_normal() { worth } else { episodes });
        }
        let unseen = if doubts.is_blind || failures.count < FEW_FAILURES {
            self.heaviest
        } else if doubts.heaviest_known > UNVISITED * failures.largest {
            doubts.heaviest_known
        } else {
            failures.typical()
        };
        let rate = failures.rate(episodes, unseen, doubts.relative_variance);
        let missed = self.missed_share() * rate.probability;
        // No missed cause is larger than the plain draws allow, which is about 3.7 of their weights.
        let allowed = failures.rate(episodes, self.heaviest, doubts.relative_variance).high;
        Rate { high: (rate.high + missed).min(allowed.max(rate.high)), ..rate }
    }

    /// The share of the estimate that one more cause would add, if it were like those found.
    ///
    /// The counted failures say nothing of a cause that the search missed, and their own interval
    /// is so narrow that any such cause would put the truth outside it. The sum of the squared
    /// shares is the share of the cause that a random failure belongs to.
    fn missed_share(&self) -> f64 {
        let parts = self.by_cause.iter().chain([&self.unexplained]);
        let typical: f64 = parts.map(|part| (part.sum / self.failures.sum).powi(2)).sum();
        typical.min(LARGEST_MISSED_SHARE)
    }
}
