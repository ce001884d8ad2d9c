//! The failure probability, from episodes whose sampling weights are known.

use crate::proposal::LEAST_DENSITY;
use falter_core::{Rate, Verdict};

/// With fewer failures than this, their weights say too little about the variance.
pub const FEW_FAILURES: u64 = 20;

#[derive(Clone, Default)]
pub struct Estimator {
    /// Weighted episodes, less the weight of those that had no verdict.
    episodes: f64,
    judged: u64,
    failures: u64,
    /// The failures' weights, and their squares.
    sums: (f64, f64),
    is_tilted: bool,
}

pub struct Estimate {
    pub rate: Rate,
    /// The episodes that it rests on, and the failures among them.
    pub episodes: u64,
    pub failures: u64,
    /// How many episodes plain Monte Carlo would need for an interval as narrow.
    pub worth: f64,
}

impl Estimator {
    /// An episode with no weight adds nothing.
    pub fn add(&mut self, weight: Option<f64>, verdict: Verdict) {
        let Some(weight) = weight else { return };
        let is_judged = verdict.is_judged();
        self.is_tilted |= weight != 1.0;
        self.episodes += if is_judged { 1.0 } else { 1.0 - weight };
        self.judged += u64::from(is_judged);
        if verdict == Verdict::Fail {
            self.failures += 1;
            self.sums = (self.sums.0 + weight, self.sums.1 + weight * weight);
        }
    }

    /// The mean of weight × failed, with Wilson's interval at its variance. With no failure, the
    /// bound counts only the mass that every scenario is sure to have been given.
    pub fn estimate(&self) -> Option<Estimate> {
        let count = self.episodes.max(self.sums.0).max(1.0);
        let probability = self.sums.0 / count;
        let variance = self.sums.1 / count - probability * probability;
        let worth = match self.is_tilted {
            false => count,
            true if variance > 0.0 && probability < 1.0 => {
                count * probability * (1.0 - probability) / variance
            }
            true => count * LEAST_DENSITY,
        };
        let (episodes, failures) = (self.judged, self.failures);
        let worth = if failures < FEW_FAILURES { worth.min(count) } else { worth };
        (episodes > 0).then(|| Estimate {
            rate: Rate::wilson(probability, worth),
            episodes,
            failures,
            worth,
        })
    }
}
