//! Whether one method's values tend to exceed another's.

use serde::{Deserialize, Serialize};
use statrs::stats_tests::Alternative;
use statrs::stats_tests::mannwhitneyu::{MannWhitneyUMethod, mannwhitneyu};

/// Up to this size, samples without ties get the exact test.
const EXACT: usize = 8;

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
        let test = |alternative| {
            let method = match first.len().max(second.len()) {
                ..=EXACT => MannWhitneyUMethod::Automatic,
                _ => MannWhitneyUMethod::AsymptoticInclContinuityCorrection,
            };
            // Where all values are equal, there is no variance and no evidence.
            let is_varied = first.iter().chain(second).any(|value| Some(value) != first.first());
            is_varied
                .then(|| mannwhitneyu(first, second, method, alternative).ok())
                .flatten()
                .unwrap_or((pairs / 2.0, 1.0))
        };
        let ((u, p_value), (_, p_greater)) =
            (test(Alternative::TwoSided), test(Alternative::Greater));
        Self { u, p_value, p_greater, a12: u / pairs }
    }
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
