//! Whether one method's values tend to exceed another's.

use serde::{Deserialize, Serialize};
use statrs::stats_tests::Alternative;
use statrs::stats_tests::mannwhitneyu::{MannWhitneyUMethod, mannwhitneyu};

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
    pub fn of(first: &[f64], second: &[f64]) -> Self {
        let pairs = (first.len() * second.len()) as f64;
        let mut all = [first, second].concat();
        all.sort_by(f64::total_cmp);
        all.dedup();
        let normal = |alternative| {
            let method = MannWhitneyUMethod::AsymptoticInclContinuityCorrection;
            // Where all values are equal, there is no variance and no evidence.
            let tested = (all.len() > 1).then(|| mannwhitneyu(first, second, method, alternative));
            tested.and_then(Result::ok).unwrap_or((pairs / 2.0, 1.0))
        };
        let (u, mut p_value) = normal(Alternative::TwoSided);
        let mut p_greater = normal(Alternative::Greater).1;
        let (small, large) = (first.len().min(second.len()), first.len().max(second.len()));
        if small <= EXACT && large <= MAX_EXACT && all.len() == small + large {
            let counts = orderings(small, large);
            let at_least =
                |u: f64| counts[u as usize..].iter().sum::<f64>() / counts.iter().sum::<f64>();
            (p_value, p_greater) = ((2.0 * at_least(u.max(pairs - u))).min(1.0), at_least(u));
        }
        Self { u, p_value, p_greater, a12: u / pairs }
    }
}

/// How many orderings of two samples give each U: the coefficients of the Gaussian binomial
/// Π (1 − q^(large + i)) / (1 − q^i). statrs 0.19's exact test is wrong where one sample wins every pair.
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
