//! How often each scenario is run, given its place u among random ones: 0 for the likeliest to fail,
//! and 1 for the least.
//!
//! q(u) = min(ratio, scale · u^−tilt)
//!
//! Only ranks are read, so a surrogate need not be calibrated, and every decade of rarity gets a share.

use falter_core::Rng;

/// The steepest tilt, and so the least that q can be anywhere.
pub const MAX_TILT: f64 = 0.85;
pub const LEAST_DENSITY: f64 = 1.0 - MAX_TILT;

pub struct Proposal {
    tilt: f64,
    /// Candidates for each episode. None is run twice, so this bounds q.
    ratio: f64,
    scale: f64,
}

/// The least x in 0 to `high` for which a test holds that holds for all above.
fn bisect(mut high: f64, holds: impl Fn(f64) -> bool) -> f64 {
    let mut low = 0.0;
    for _ in 0..60 {
        let middle = 0.5 * (low + high);
        *(if holds(middle) { &mut high } else { &mut low }) = middle;
    }
    high
}

impl Proposal {
    pub fn new(tilt: f64, ratio: usize) -> Self {
        let ratio = ratio as f64;
        let scale = bisect(1.0, |scale| Self { tilt, ratio, scale }.mass_below(1.0) >= 1.0);
        Self { tilt, ratio, scale }
    }

    pub fn density(&self, place: f64) -> f64 {
        self.ratio.min(self.scale * libm::pow(place, -self.tilt))
    }

    fn mass_below(&self, place: f64) -> f64 {
        let knee = libm::pow(self.scale / self.ratio, self.tilt.recip()).min(place);
        let rise = |u: f64| self.scale * libm::pow(u, 1.0 - self.tilt) / (1.0 - self.tilt);
        self.ratio * knee + rise(place) - rise(knee)
    }

    /// A systematic sample of `count` of `count × ratio` ranks, each with its exact weight.
    pub fn draw(&self, count: usize, rng: &mut Rng) -> Vec<(usize, f64)> {
        let (all, offset) = (count as f64 * self.ratio, rng.unit());
        let pick = |number: usize| {
            let mass = (number as f64 + offset) / count as f64;
            let rank =
                (all * bisect(1.0, |place| self.mass_below(place) > mass)).floor().min(all - 1.0);
            let own = self.mass_below((rank + 1.0) / all) - self.mass_below(rank / all);
            (rank as usize, 1.0 / (all * own))
        };
        (0..count).map(pick).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use falter_core::Stream;

    #[test]
    fn every_rank_is_reached_and_counts_once_on_average() {
        for tilt in [0.1, 0.5, MAX_TILT] {
            let (proposal, mut totals) = (Proposal::new(tilt, 8), [0.0; 32]);
            let mut rng = Rng::new(0, Stream::Checks, 0);
            for _ in 0..4000 {
                for (rank, weight) in proposal.draw(4, &mut rng) {
                    assert!(weight <= 1.0 / LEAST_DENSITY);
                    totals[rank] += weight * 8.0 / 4000.0;
                }
            }
            assert!(totals.iter().all(|total| (total - 1.0).abs() < 0.25), "{totals:?}");
        }
    }
}
