//! Summaries of one sample, which must not be empty.

use falter_core::{Rng, Stream};
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

const RESAMPLES: usize = 10_000;

/// A mean with its 95% interval.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Interval {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

pub fn mean(sample: &[f64]) -> f64 {
    sample.iter().sum::<f64>() / sample.len() as f64
}

/// The standard deviation, over n − 1. It is 0 for one value.
pub fn deviation(sample: &[f64]) -> f64 {
    let centre = mean(sample);
    let squares: f64 = sample.iter().map(|value| (value - centre).powi(2)).sum();
    (squares / (sample.len() - 1).max(1) as f64).sqrt()
}

/// Interpolates between neighbours, as NumPy does.
fn quantiles<const N: usize>(mut sample: Vec<f64>, shares: [f64; N]) -> [f64; N] {
    sample.sort_by(f64::total_cmp);
    shares.map(|share| {
        let place = share * (sample.len() - 1) as f64;
        let (below, above) = (sample[place as usize], sample[place.ceil() as usize]);
        below + (above - below) * place.fract()
    })
}

/// The least value, the three quartiles and the greatest.
pub fn five_numbers(sample: &[f64]) -> [f64; 5] {
    quantiles(sample.to_vec(), [0.0, 0.25, 0.5, 0.75, 1.0])
}

/// The percentile bootstrap.
pub fn bootstrap(sample: &[f64], seed: u64) -> Interval {
    let mut rng = Rng::new(seed, Stream::Statistics, 0);
    let resampled = |_| sample.iter().map(|_| rng.pick(sample)).sum::<f64>() / sample.len() as f64;
    let [low, high] = quantiles((0..RESAMPLES).map(resampled).collect(), [0.025, 0.975]);
    Interval { mean: mean(sample), low, high }
}

/// Student's interval, for samples too small to bootstrap.
pub fn student(sample: &[f64]) -> Interval {
    let (mean, count) = (mean(sample), sample.len() as f64);
    let factor = StudentsT::new(0.0, 1.0, count - 1.0).map_or(0.0, |t| t.inverse_cdf(0.975));
    let reach = factor * deviation(sample) / count.sqrt();
    Interval { mean, low: mean - reach, high: mean + reach }
}
