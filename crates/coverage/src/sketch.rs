//! A bounded sample of distinct things: those with the smallest hashes. It depends on neither
//! their order nor how they were split between workers.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How many patterns TKNP keeps, and sign-sign coverage for each layer.
pub const MAX_PATTERNS: usize = 16_384;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sketch<T> {
    pub kept: BTreeMap<u64, T>,
    capacity: usize,
    /// Whether anything has been left out.
    pub is_partial: bool,
}

impl<T> Sketch<T> {
    pub fn new(capacity: usize) -> Self {
        Self { kept: BTreeMap::new(), capacity, is_partial: false }
    }

    /// The entry with this hash, if it is among the smallest.
    pub fn entry(&mut self, hash: u64, make: impl FnOnce() -> T) -> Option<&mut T> {
        if self.kept.len() == self.capacity {
            let is_beyond = self.kept.last_key_value().is_some_and(|(&last, _)| hash > last);
            if is_beyond || !self.kept.contains_key(&hash) {
                self.is_partial = true;
                if is_beyond {
                    return None;
                }
                self.kept.pop_last();
            }
        }
        Some(self.kept.entry(hash).or_insert_with(make))
    }

    /// `join` adds an entry to its twin.
    pub fn merge(&mut self, other: &Self, join: impl Fn(&mut T, &T))
    where
        T: Clone,
    {
        self.is_partial |= other.is_partial;
        for (&hash, entry) in &other.kept {
            match self.entry(hash, || entry.clone()) {
                Some(own) => join(own, entry),
                None => break,
            }
        }
    }

    /// How many distinct things there were. Once it is partial, this is an estimate with a standard
    /// error of 1/√capacity (Beyer et al., 2007).
    pub fn distinct(&self) -> f64 {
        match self.kept.last_key_value().filter(|_| self.is_partial) {
            Some((&last, _)) => {
                ((self.capacity - 1) as f64 * u64::MAX as f64 / last as f64).round()
            }
            None => self.kept.len() as f64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_is_exact_within_the_capacity_and_near_beyond_it() {
        let mut sketch = Sketch::new(MAX_PATTERNS);
        for number in 0..300_000 {
            sketch.entry(crate::bits::hash([number / 2]), || ());
            if number + 1 == 2 * MAX_PATTERNS as u64 {
                assert_eq!((sketch.distinct(), sketch.is_partial), (MAX_PATTERNS as f64, false));
            }
        }
        assert_eq!(sketch.kept.len(), MAX_PATTERNS);
        assert!((sketch.distinct() / 150_000.0 - 1.0).abs() < 0.03);
    }
}
