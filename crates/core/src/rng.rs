//! Seeded random numbers. Every use has its own stream, so no result depends on thread order.

use rand::{Rng as _, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, StandardNormal};

/// What a stream is for. The numbers are part of what a seed means: never change them.
#[derive(Clone, Copy)]
pub enum Stream {
    Scenario = 1,
    EpisodeSeed = 2,
    Search = 3,
    Surrogate = 4,
    Actions = 5,
    Checks = 6,
    Memory = 7,
    Trainings = 8,
    Plants = 9,
    Tasks = 10,
    Split = 11,
    Statistics = 12,
    Reference = 13,
    Risk = 14,
    Rules = 15,
    Disturbances = 32,
}

#[derive(Clone, Debug)]
pub struct Rng(ChaCha8Rng);

impl Rng {
    pub fn new(seed: u64, stream: Stream, index: u64) -> Self {
        let mut key = [0; 32];
        for (bytes, part) in key.chunks_exact_mut(8).zip([seed, stream as u64, index]) {
            bytes.copy_from_slice(&part.to_le_bytes());
        }
        Self(ChaCha8Rng::from_seed(key))
    }

    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// Uniform in [0, 1).
    pub fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.unit()
    }

    /// Uniform in `0..count`.
    pub fn below(&mut self, count: usize) -> usize {
        ((u128::from(self.bits()) * count as u128) >> 64) as usize
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.unit() < probability
    }

    pub fn normal(&mut self) -> f64 {
        StandardNormal.sample(&mut self.0)
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// An index drawn in proportion to the weights whose running totals are given.
    pub fn weighted(&mut self, totals: &[f64]) -> usize {
        let point = self.unit() * totals[totals.len() - 1];
        totals.partition_point(|&total| total <= point).min(totals.len() - 1)
    }

    /// Moves a uniform sample of `count` items to the front, in random order.
    pub fn choose<'a, T>(&mut self, items: &'a mut [T], count: usize) -> &'a mut [T] {
        let count = count.min(items.len());
        for i in 0..count {
            items.swap(i, i + self.below(items.len() - i));
        }
        &mut items[..count]
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        self.choose(items, items.len());
    }

    /// Running totals, for [`Self::weighted`].
    pub fn totals(weights: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut total = 0.0;
        let add = |weight| {
            total += weight;
            total
        };
        weights.into_iter().map(add).collect()
    }
}

/// The seed of a run's episode. It has 31 bits, which every library and spreadsheet can hold.
pub fn episode_seed(run_seed: u64, index: u64) -> u64 {
    Rng::new(run_seed, Stream::EpisodeSeed, index).bits() >> 33
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A dependency's upgrade must not change what a stored seed means.
    #[test]
    fn streams_are_pinned() {
        let mut rng = Rng::new(7, Stream::Scenario, 3);
        assert_eq!(
            (rng.below(1000), rng.normal(), episode_seed(0, 0)),
            (317, 1.6849762061079556, 1560137269)
        );
    }

    #[test]
    fn weighted_draws_follow_the_weights() {
        let (mut rng, totals) = (Rng::new(0, Stream::Search, 0), Rng::totals([1.0, 0.0, 3.0]));
        let mut counts = [0i32; 3];
        (0..8000).for_each(|_| counts[rng.weighted(&totals)] += 1);
        assert_eq!(counts[1], 0);
        assert!((counts[0] - 2000).abs() < 150, "{counts:?}");
    }
}
