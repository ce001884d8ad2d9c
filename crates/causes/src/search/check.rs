//! Whether fresh episodes inside a zone fail clearly more often than those outside every cause.

use super::slant::Plane;
use super::zone::Zone;
use serde::{Deserialize, Serialize};
use statrs::function::beta::ln_beta;
use statrs::function::factorial::ln_binomial;

/// A rate is clearly higher only if chance would give it less often than this. The second is for a
/// background that fails too, where chance offers many candidates and each is looked at repeatedly.
const SIGNIFICANCE: [f64; 2] = [0.01, 0.001];

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Count {
    pub failures: u32,
    pub episodes: u32,
}

impl Count {
    pub fn add(&mut self, failed: bool) {
        self.failures += u32::from(failed);
        self.episodes += 1;
    }

    pub fn rate(self) -> f64 {
        f64::from(self.failures) / f64::from(self.episodes.max(1))
    }

    /// The chance of this many failures or more, if these episodes failed as the background's do.
    /// That rate is itself uncertain, so this is a beta-binomial tail, from Jeffreys' prior.
    pub fn p_value(self, background: Self) -> f64 {
        let failed = f64::from(background.failures) + 0.5;
        let passed = f64::from(background.episodes - background.failures) + 0.5;
        let chance_of = |failures: u32| {
            let passes = self.episodes - failures;
            let ways = ln_binomial(self.episodes.into(), failures.into());
            let both = ln_beta(failed + f64::from(failures), passed + f64::from(passes));
            libm::exp(ways + both - ln_beta(failed, passed))
        };
        (self.failures..=self.episodes).map(chance_of).sum()
    }

    /// Whether the rate is higher by more than chance, and by enough to matter.
    pub fn is_clearly_above(self, background: Self) -> bool {
        let usual = background.rate();
        self.failures >= 3
            && self.rate() >= (2.0 * usual).min(usual + 0.4 * (1.0 - usual))
            && self.p_value(background)
                < SIGNIFICANCE[usize::from(background.failures >= 2 && usual > 0.03)]
    }
}

/// Episodes drawn in a zone that was fixed before the first of them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Check {
    pub zone: Zone,
    pub plane: Option<Plane>,
    pub count: Count,
    /// How many episodes it has wanted. Some may have broken, or been impossible to draw.
    pub wanted: u32,
    /// Whether it was begun at the end of the budget, where there is no room for another.
    pub is_last: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tail_matches_its_closed_form() {
        // After 0 failures in 10, the rate is Beta(0.5, 10.5), and E[p²] = (0.5 × 1.5) / (11 × 12).
        let background = Count { failures: 0, episodes: 10 };
        let tail = |failures| Count { failures, episodes: 2 }.p_value(background);
        assert!((tail(2) - 0.75 / 132.0).abs() < 1e-12);
        assert!((tail(0) - 1.0).abs() < 1e-12);
    }
}
