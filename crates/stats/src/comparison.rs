//! Whether one method's values tend to exceed another's.

use serde::{Deserialize, Serialize};

/// As in SciPy, the test is exact with no ties and a sample of up to this size.
const EXACT: usize = 8;
/// Beside a larger sample, the counts would overflow.
const MAX_EXACT: usize = 50_000;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Comparison {
    /// Mann and Whitney's U, of the first sample.
    pub u: f64,
    pub p_value: f64,
    /// One-sided, for the first sample being greater.
    pub p_greater: f64,
    /// Vargha and Delaney's Â₁₂: how often a value of the first beats one of the second.
    pub a12: f64,
}

impl Comparison {
    /// statrs 0.19 has this test, but its exact p is wrong where one sample wins every pair, and its
    /// normal one is 0 below 1e-16.
    pub fn of(first: &[f64], second: &[f64]) -> Self {
        let mut all: Vec<_> =
            first.iter().map(|&x| (x, true)).chain(second.iter().map(|&x| (x, false))).collect();
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut u, mut seconds_below, mut ties) = (0.0, 0.0, 0.0);
        for equal in all.chunk_by(|a, b| a.0 == b.0) {
            let (count, firsts) =
                (equal.len() as f64, equal.iter().filter(|entry| entry.1).count() as f64);
            u += firsts * (seconds_below + (count - firsts) / 2.0);
            seconds_below += count - firsts;
            ties += count.powi(3) - count;
        }
        let (small, large) = (first.len().min(second.len()), first.len().max(second.len()));
        let (pairs, n) = ((small * large) as f64, all.len() as f64);
        let counts =
            (small <= EXACT && large <= MAX_EXACT && ties == 0.0).then(|| orderings(small, large));
        let variance = pairs / 12.0 * (n + 1.0 - ties / (n * (n - 1.0)));
        let at_least = |u: f64| match &counts {
            Some(counts) => counts[u as usize..].iter().sum::<f64>() / counts.iter().sum::<f64>(),
            // Where all values are equal, there is no evidence.
            None if variance <= 0.0 => 1.0,
            None => libm::erfc((u - pairs / 2.0 - 0.5) / (2.0 * variance).sqrt()) / 2.0,
        };
        Self {
            u,
            p_value: (2.0 * at_least(u.max(pairs - u))).min(1.0),
            p_greater: at_least(u),
            a12: u / pairs,
        }
    }
}

/// How many orderings of two samples give each U: the coefficients of the Gaussian binomial
/// Π (1 − q^(large + i)) / (1 − q^i).
fn orderings(small: usize, large: usize) -> Vec<f64> {
    let mut counts = vec![0i128; small * large + 1];
    counts[0] = 1;
    for i in 1..=small {
        (large + i..counts.len()).rev().for_each(|u| counts[u] -= counts[u - large - i]);
        (i..counts.len()).for_each(|u| counts[u] += counts[u - i]);
    }
    counts.into_iter().map(|count| count as f64).collect()
}

/// Holm's correction of a family of p-values, in their given order.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let (mut corrected, mut highest) = (vec![0.0; p_values.len()], 0.0f64);
    for (rank, &place) in order.iter().enumerate() {
        highest = highest.max((p_values.len() - rank) as f64 * p_values[place]);
        corrected[place] = highest.min(1.0);
    }
    corrected
}
