//! Whether two quantities go together.

use crate::{Interval, deviation, mean};
use falter_core::Rate;
use falter_nn::vectorised;
use serde::{Deserialize, Serialize};
use statrs::distribution::{Binomial, DiscreteCDF};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Correlation {
    pub pearson: f64,
    pub spearman: f64,
}

impl Correlation {
    /// `None` where either is constant.
    pub fn of(first: &[f64], second: &[f64]) -> Option<Self> {
        let varies = |sample: &[f64]| sample.iter().any(|&value| value != sample[0]);
        (varies(first) && varies(second)).then(|| Self {
            pearson: pearson(first, second),
            spearman: pearson(&ranks(first), &ranks(second)),
        })
    }
}

fn pearson(first: &[f64], second: &[f64]) -> f64 {
    let (a, b) = (mean(first), mean(second));
    let products: f64 = first.iter().zip(second).map(|(x, y)| (x - a) * (y - b)).sum();
    (products / (first.len() - 1) as f64 / (deviation(first) * deviation(second))).clamp(-1.0, 1.0)
}

/// From 1 for the least. Equal values share the mean of their ranks.
pub fn ranks(sample: &[f64]) -> Vec<f64> {
    let mut order: Vec<(f64, usize)> = sample.iter().copied().zip(0..).collect();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut ranks, mut below) = (vec![0.0; sample.len()], 0.0);
    for equal in order.chunk_by(|a, b| a.0 == b.0) {
        let count = equal.len() as f64;
        equal.iter().for_each(|&(_, place)| ranks[place] = below + 0.5 * (count + 1.0));
        below += count;
    }
    ranks
}

/// How often a positive has the higher value, beside a negative. The interval is Wilson's, at DeLong's
/// variance. For each positive, `fill` writes its value and the negative's in each of its pairs.
pub fn auc(
    positives: usize,
    negatives: usize,
    mut fill: impl FnMut(usize, &mut [f32], &mut [f32]),
) -> Interval {
    let (mut of_positives, mut of_negatives) = (vec![0; positives], vec![0; negatives]);
    let (mut own, mut rivals) = (vec![0.0; negatives], vec![0.0; negatives]);
    for (positive, halves) in of_positives.iter_mut().enumerate() {
        fill(positive, &mut own, &mut rivals);
        *halves = vectorised(
            #[inline(always)]
            || {
                let mut sum = 0;
                for (total, (a, b)) in of_negatives.iter_mut().zip(own.iter().zip(&rivals)) {
                    let won = i32::from(a > b) + i32::from(a >= b);
                    sum += won;
                    *total += won;
                }
                sum
            },
        );
    }
    let shares = |halves: &[i32], rivals: usize| -> Vec<f64> {
        halves.iter().map(|&won| f64::from(won) / (2 * rivals) as f64).collect()
    };
    let sides = [shares(&of_positives, negatives), shares(&of_negatives, positives)];
    let variance: f64 = sides.iter().map(|side| deviation(side).powi(2) / side.len() as f64).sum();
    let (area, fewer) = (mean(&sides[0]), positives.min(negatives) as f64);
    // A clean sweep has no variance, but is no certainty.
    let trials = if variance > 0.0 { area * (1.0 - area) / variance } else { fewer };
    let Rate { low, high, .. } = Rate::wilson(area, trials);
    Interval { mean: area, low, high }
}

/// McNemar's exact two-sided p, from the pairs in which only the first, or only the second, failed.
pub fn mcnemar(only_first: u64, only_second: u64) -> f64 {
    let tail = Binomial::new(0.5, only_first + only_second)
        .map(|fair| fair.cdf(only_first.min(only_second)));
    (2.0 * tail.unwrap_or(1.0)).min(1.0)
}
