//! The statistics behind a study, for `falter.stats`.

use crate::data::Data;
use crate::errors::raise;
use falter_core::{Result, refuse};
use falter_stats::{
    Clusters, Comparison, Correlation, Curves, Metrics, auc, bootstrap, holm, student,
};
use pyo3::prelude::*;
use serde_json::{Value, json};

/// One statistic of some samples.
#[pyfunction]
pub fn statistic(name: &str, samples: Vec<Vec<f64>>, seed: u64) -> PyResult<Data> {
    compute(name, &samples, seed).map(Data).map_err(raise)
}

fn compute(name: &str, samples: &[Vec<f64>], seed: u64) -> Result<Value> {
    if samples
        .iter()
        .any(|sample| sample.is_empty() || !sample.iter().all(|value| value.is_finite()))
    {
        refuse!("a sample is empty, or holds NaN or infinity");
    }
    let is_even = samples.iter().all(|sample| sample.len() == samples[0].len());
    Ok(match (name, samples) {
        ("compare", [first, second]) => json!(Comparison::of(first, second)),
        ("correlation", [first, second]) if is_even => json!(Correlation::of(first, second)),
        ("auc", [first, second]) => {
            json!(auc(first.len(), second.len(), |positive, own, rivals| {
                own.fill(first[positive] as f32);
                rivals.iter_mut().zip(second).for_each(|(rival, &value)| *rival = value as f32);
            }))
        }
        ("holm", [p_values]) => json!(holm(p_values)),
        ("bootstrap", [sample]) => json!(bootstrap(sample, seed)),
        ("student", [sample]) => json!(student(sample)),
        ("classifier", [probabilities, labels]) if is_even => {
            let failed: Vec<bool> = labels.iter().map(|&label| label != 0.0).collect();
            if failed.iter().all(|&label| label == failed[0]) {
                refuse!("the labels must hold both failures and passes");
            }
            let mut metrics = json!(Metrics::of(probabilities, &failed));
            metrics["curves"] = json!(Curves::of(probabilities, &failed));
            metrics
        }
        ("clusters", points) if is_even => {
            let clusters = Clusters::of(points, seed);
            let diversity = clusters.diversity(0..points.len());
            json!({"count": clusters.count, "labels": clusters.labels, "silhouette": clusters.silhouette, "entropy": diversity.entropy})
        }
        _ => refuse!("the samples must be equally long"),
    })
}
