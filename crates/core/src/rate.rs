//! A failure rate with its uncertainty.

use serde::{Deserialize, Serialize};
use std::fmt;

/// The normal distribution's 97.5% quantile.
const Z: f64 = 1.959_963_984_540_054;

/// A share of independent trials, with Wilson's 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rate {
    pub probability: f64,
    pub low: f64,
    pub high: f64,
}

impl Rate {
    /// `None` with no trials.
    pub fn of(hits: u64, trials: u64) -> Option<Self> {
        (trials > 0).then(|| Self::wilson(hits as f64 / trials as f64, trials as f64))
    }

    /// For an estimate that is as certain as a share of `n` independent trials.
    pub fn wilson(probability: f64, n: f64) -> Self {
        let k = probability * n;
        let centre = (k + 0.5 * Z * Z) / (n + Z * Z);
        let reach = Z / (n + Z * Z) * (k * (n - k) / n + 0.25 * Z * Z).sqrt();
        let low = if probability == 0.0 { 0.0 } else { centre - reach };
        let high = if probability == 1.0 { 1.0 } else { centre + reach };
        Self { probability, low, high }
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let decimals =
            (1.0 - (100.0 * (self.high - self.low)).log10().floor()).clamp(0.0, 9.0) as usize;
        let [middle, low, high] =
            [self.probability, self.low, self.high].map(|share| 100.0 * share);
        write!(f, "{middle:.decimals$}% (95% interval {low:.decimals$}% to {high:.decimals$}%)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Newcombe (1998), table II, method 3.
    #[test]
    fn intervals_match_the_published_examples() {
        for (hits, trials, low, high) in
            [(81, 263, 0.2553, 0.3662), (15, 148, 0.0624, 0.1605), (0, 20, 0.0, 0.1611)]
        {
            let rate = Rate::of(hits, trials).unwrap();
            assert!((rate.low - low).abs() < 1e-4 && (rate.high - high).abs() < 1e-4, "{rate:?}");
        }
        assert_eq!(Rate::of(0, 0), None);
    }
}
