//! Sign-sign coverage (Sun et al., 2019). A neuron's sign is whether it is active.

use crate::sketch::{MAX_PATTERNS, Sketch};
use crate::{Plan, bits};
use serde::{Deserialize, Serialize};

/// For each layer but the last, its sign patterns. An entry holds the pattern, the next layer's
/// neurons that have been active with it, and those that have been inactive with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Signs(Vec<Sketch<Vec<u64>>>);

impl Signs {
    pub fn new(plan: &Plan) -> Self {
        Self(vec![Sketch::new(MAX_PATTERNS); plan.layers.len() - 1])
    }

    pub fn add(&mut self, plan: &Plan, active: &[u64]) {
        for (patterns, pair) in self.0.iter_mut().zip(plan.layers.windows(2)) {
            let (own, next) = (&active[pair[0].words.clone()], &active[pair[1].words.clone()]);
            let blank = || [own, &vec![0; 2 * next.len()]].concat();
            if let Some(entry) = patterns.entry(bits::hash(own.iter().copied()), blank) {
                let (on, off) = entry[own.len()..].split_at_mut(next.len());
                bits::unite(on, next);
                off.iter_mut().zip(next).for_each(|(off, active)| *off |= !active);
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            own.merge(other, |entry, more| bits::unite(entry, more));
        }
    }

    /// Whether patterns were left out, which makes the share a lower bound.
    pub fn is_partial(&self) -> bool {
        self.0.iter().any(|patterns| patterns.is_partial)
    }

    pub fn share(&self, plan: &Plan) -> f64 {
        let (mut covered, mut pairs) = (0, 0);
        for (patterns, pair) in self.0.iter().zip(plan.layers.windows(2)) {
            let (own, next) = (pair[0].words.len(), pair[1].words.len());
            let mut flipped = vec![0; pair[0].neurons.len() * next];
            for_each_neighbours(patterns, own, |neuron, a, b| {
                for (word, flips) in flipped[neuron * next..][..next].iter_mut().enumerate() {
                    let (on, off) = (own + word, own + next + word);
                    *flips |= a[on] & b[off] | a[off] & b[on];
                }
            });
            covered += u64::from(bits::count(&flipped));
            pairs += pair[0].neurons.len() * pair[1].neurons.len();
        }
        covered as f64 / pairs as f64
    }
}

/// Hands over each two entries whose patterns differ in one neuron, after that neuron.
fn for_each_neighbours(
    patterns: &Sketch<Vec<u64>>,
    words: usize,
    mut take: impl FnMut(usize, &[u64], &[u64]),
) {
    // Their counts of active neurons differ by one, and so do the XORs of their words by one bit.
    let key = |entry: &[u64]| {
        (bits::count(&entry[..words]), entry[..words].iter().fold(0, |all, word| all ^ word))
    };
    let mut sorted: Vec<_> = patterns.kept.values().map(|entry| (key(entry), entry)).collect();
    sorted.sort_unstable_by_key(|(key, _)| key.0);
    let groups: Vec<_> = sorted.chunk_by(|a, b| a.0.0 == b.0.0).collect();
    for pair in groups.windows(2) {
        for ((_, folded), a) in pair[0] {
            for (_, b) in pair[1].iter().filter(|(key, _)| (key.1 ^ folded).is_power_of_two()) {
                let apart: Vec<u64> = a[..words].iter().zip(*b).map(|(a, b)| a ^ b).collect();
                if bits::count(&apart) == 1 {
                    bits::members(&apart).for_each(|neuron| take(neuron, a, b));
                }
            }
        }
    }
}
