//! Intervals for a probability, from weighted failures and from plain ones.

use falter_core::Rate;
use statrs::distribution::{Beta, ContinuousCDF};

/// The normal distribution's 97.5% quantile.
pub const Z: f64 = 1.959_963_984_540_054;

/// Clopper and Pearson's upper bound from independent random episodes. It is the upper end of a
/// 95% interval, and assumes nothing else.
pub fn plain_bound(failures: u64, episodes: u64) -> f64 {
    let distribution = Beta::new(failures as f64 + 1.0, episodes.saturating_sub(failures) as f64);
    distribution.map_or(1.0, |own| own.inverse_cdf(0.975))
}

/// The weights of some failures.
#[derive(Clone, Copy, Default)]
pub struct Weights {
    pub count: u64,
    pub sum: f64,
    pub squares: f64,
    cubes: f64,
    pub largest: f64,
}

impl Weights {
    pub fn add(&mut self, weight: f64) {
        self.count += 1;
        self.sum += weight;
        self.squares += weight * weight;
        self.cubes += weight * weight * weight;
        self.largest = self.largest.max(weight);
    }

    /// The weight of the failures that make most of the variance.
    pub fn typical(&self) -> f64 {
        if self.squares > 0.0 { self.cubes / self.squares } else { 0.0 }
    }

    /// The variance of the weights' sum, where they came from so many episodes.
    pub fn variance(&self, episodes: f64) -> f64 {
        (self.squares - self.sum * self.sum / episodes).max(0.0)
    }

    /// The mean of weight × failed, with Fay and Feuer's (1997) gamma interval for a weighted count.
    /// Its upper end allows for one more failure, of the weight `unseen`.
    ///
    /// `relative_variance` is that of a factor which all the weights share.
    pub fn rate(&self, episodes: f64, unseen: f64, relative_variance: f64) -> Rate {
        let variance = self.variance(episodes) + relative_variance * self.sum * self.sum;
        let low = gamma_quantile(self.sum, variance, -Z);
        let high = gamma_quantile(self.sum + unseen, variance + unseen * unseen, Z);
        let [probability, low, high] = [self.sum, low, high].map(|sum| (sum / episodes).min(1.0));
        Rate { probability, low, high }
    }
}

/// Wilson and Hilferty's form, at a normal score.
fn gamma_quantile(mean: f64, variance: f64, score: f64) -> f64 {
    if mean == 0.0 {
        return 0.0;
    }
    let spread = variance / (9.0 * mean * mean);
    mean * (1.0 - spread + score * spread.sqrt()).max(0.0).powi(3)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Newcombe (1998), table II, method 5.
    #[test]
    fn the_plain_bound_matches_the_published_examples() {
        for (failures, episodes, high) in [(81, 263, 0.3676), (15, 148, 0.1617), (0, 20, 0.1684)] {
            assert!((plain_bound(failures, episodes) - high).abs() < 1e-4);
        }
        assert!((plain_bound(0, 1_000_000) / 3.6889e-6 - 1.0).abs() < 1e-3);
        assert_eq!([plain_bound(0, 0), plain_bound(5, 5)], [1.0, 1.0]);
    }

    /// With equal weights it is the exact interval of a Poisson count, which for 10 is 4.795 to 18.39.
    #[test]
    fn equal_weights_give_poissons_interval() {
        let mut weights = Weights::default();
        (0..10).for_each(|_| weights.add(1.0));
        let rate = weights.rate(1e6, 1.0, 0.0);
        assert!((rate.low * 1e6 - 4.795).abs() < 0.02 && (rate.high * 1e6 - 18.39).abs() < 0.02);
    }
}
