//! How well predicted probabilities of failure match what happened. Both classes must be present.

use serde::{Deserialize, Serialize};

/// Bins of equal width, for calibration.
const BINS: usize = 10;
/// Keeps one confident miss from making the loss infinite.
const LEAST_PROBABILITY: f64 = 1e-4;

/// The first four count a probability of 0.5 or more as a predicted failure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Metrics {
    pub accuracy: f64,
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
    pub auc: f64,
    pub average_precision: f64,
    pub log_loss: f64,
    pub brier: f64,
    /// The mean gap between a bin's probability and its failure rate, weighted by its size.
    pub calibration_error: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Curves {
    /// The false and the true positive rate, at each threshold from the highest.
    pub roc: Vec<[f64; 2]>,
    /// Recall and precision, at the same thresholds.
    pub precision_recall: Vec<[f64; 2]>,
    /// Each filled bin's mean probability, failure rate and share of the rows.
    pub reliability: Vec<[f64; 3]>,
}

impl Curves {
    pub fn of(probabilities: &[f64], failed: &[bool]) -> Self {
        let mut rows: Vec<_> = probabilities.iter().copied().zip(failed.iter().copied()).collect();
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        let failures = |rows: &[(f64, bool)]| rows.iter().filter(|row| row.1).count() as f64;
        let (all, positives) = (rows.len() as f64, failures(&rows));
        let (mut roc, mut precision_recall, mut hits, mut flagged) =
            (vec![[0.0; 2]], Vec::new(), 0.0, 0.0);
        for tied in rows.chunk_by(|a, b| a.0 == b.0) {
            hits += failures(tied);
            flagged += tied.len() as f64;
            roc.push([(flagged - hits) / (all - positives), hits / positives]);
            precision_recall.push([hits / positives, hits / flagged]);
        }
        // A bin holds its upper edge.
        let bin = |probability: f64| (probability * BINS as f64).ceil().max(1.0);
        let summary = |rows: &[(f64, bool)]| {
            let count = rows.len() as f64;
            [rows.iter().map(|row| row.0).sum::<f64>() / count, failures(rows) / count, count / all]
        };
        let reliability = rows.chunk_by(|a, b| bin(a.0) == bin(b.0)).rev().map(summary).collect();
        Self { roc, precision_recall, reliability }
    }
}

impl Metrics {
    pub const NAMES: [&str; 9] = [
        "Accuracy",
        "Precision",
        "Recall",
        "F1",
        "AUC",
        "Average precision",
        "Log loss",
        "Brier",
        "Calibration error",
    ];

    pub fn of(probabilities: &[f64], failed: &[bool]) -> Self {
        let (curves, count) = (Curves::of(probabilities, failed), failed.len() as f64);
        let mean = |term: &dyn Fn(f64, f64) -> f64| {
            probabilities
                .iter()
                .zip(failed)
                .map(|(&p, &failed)| term(p, failed.into()))
                .sum::<f64>()
                / count
        };
        let (hits, flagged) =
            (mean(&|p, y| f64::from(p >= 0.5) * y), mean(&|p, _| f64::from(p >= 0.5)));
        let positives = mean(&|_, y| y);
        let steps = curves.precision_recall.iter().zip(&curves.roc);
        Self {
            accuracy: 1.0 - (flagged - hits) - (positives - hits),
            precision: if hits > 0.0 { hits / flagged } else { 0.0 },
            recall: hits / positives,
            f1: 2.0 * hits / (flagged + positives),
            auc: curves
                .roc
                .windows(2)
                .map(|pair| (pair[1][0] - pair[0][0]) * (pair[1][1] + pair[0][1]) / 2.0)
                .sum(),
            average_precision: steps
                .map(|([recall, precision], before)| (recall - before[1]) * precision)
                .sum(),
            log_loss: mean(&|p, y| -libm::log((1.0 - (p - y).abs()).max(LEAST_PROBABILITY))),
            brier: mean(&|p, y| (p - y).powi(2)),
            calibration_error: curves
                .reliability
                .iter()
                .map(|[p, rate, share]| share * (p - rate).abs())
                .sum(),
        }
    }

    /// In the order of [`Self::NAMES`].
    pub fn values(&self) -> [f64; 9] {
        let Self {
            accuracy,
            precision,
            recall,
            f1,
            auc,
            average_precision,
            log_loss,
            brier,
            calibration_error,
        } = *self;
        [
            accuracy,
            precision,
            recall,
            f1,
            auc,
            average_precision,
            log_loss,
            brier,
            calibration_error,
        ]
    }
}
