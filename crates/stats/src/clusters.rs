//! Diversity as Biagiola and Tonella (2024) measure it: by clusters of the pooled failures.

use falter_core::{Rng, Stream};
use serde::{Deserialize, Serialize};

/// A larger k must beat the accepted one's silhouette by this factor.
const GAIN: f64 = 1.2;
const MAX_K: usize = 30;
const STARTS: usize = 5;
const ROUNDS: usize = 100;
/// Clusters are found from at most this many points, and the rest join the nearest.
const MAX_POINTS: usize = 500;

pub struct Clusters {
    pub count: usize,
    pub labels: Vec<usize>,
    pub silhouette: f64,
}

/// Percentages: of the clusters reached, and of the greatest possible entropy over them.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Diversity {
    pub coverage: f64,
    pub entropy: f64,
}

fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

fn nearest(point: &[f64], centres: &[Vec<f64>]) -> (usize, f64) {
    let distances = centres.iter().map(|centre| squared_distance(point, centre)).enumerate();
    distances.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
}

/// Lloyd's algorithm from a k-means++ start. It gives the inertia and the centres.
fn k_means(points: &[&[f64]], k: usize, rng: &mut Rng) -> (f64, Vec<Vec<f64>>) {
    let (mut centres, mut gaps) = (vec![rng.pick(points).to_vec()], vec![f64::MAX; points.len()]);
    while centres.len() < k {
        for (gap, point) in gaps.iter_mut().zip(points) {
            *gap = gap.min(squared_distance(point, &centres[centres.len() - 1]));
        }
        centres.push(points[rng.weighted(&Rng::totals(gaps.iter().copied()))].to_vec());
    }
    let mut assigned = Vec::new();
    for _ in 0..ROUNDS {
        let before = std::mem::replace(
            &mut assigned,
            points.iter().map(|point| nearest(point, &centres)).collect(),
        );
        if before.iter().map(|pair| pair.0).eq(assigned.iter().map(|pair| pair.0)) {
            break;
        }
        let mut sizes = vec![0.0; k];
        for (point, &(label, _)) in points.iter().zip(&assigned) {
            sizes[label] += 1.0;
            // A running mean, which the first member resets.
            centres[label]
                .iter_mut()
                .zip(*point)
                .for_each(|(centre, x)| *centre += (x - *centre) / sizes[label]);
        }
    }
    (assigned.iter().map(|pair| pair.1).sum(), centres)
}

/// The mean silhouette. A point alone in its cluster scores 0.
fn silhouette(distances: &[Vec<f64>], labels: &[usize], k: usize) -> f64 {
    let score = |(row, &own): (&Vec<f64>, &usize)| {
        let mut totals = vec![(0.0, 0.0); k];
        for (distance, &label) in row.iter().zip(labels) {
            totals[label] = (totals[label].0 + distance, totals[label].1 + 1.0);
        }
        let (sum, size) = std::mem::take(&mut totals[own]);
        let (inside, outside) = (
            sum / (size - 1.0),
            totals.iter().map(|(sum, size)| sum / size).fold(f64::MAX, f64::min),
        );
        if size > 1.0 { (outside - inside) / outside.max(inside) } else { 0.0 }
    };
    distances.iter().zip(labels).map(score).sum::<f64>() / labels.len() as f64
}

impl Clusters {
    /// Points must be equally long. Too few different ones to split make one cluster.
    pub fn of(all: &[Vec<f64>], seed: u64) -> Self {
        let mut rng = Rng::new(seed, Stream::Statistics, 1);
        let mut points: Vec<&[f64]> = all.iter().map(Vec::as_slice).collect();
        let points = &*rng.choose(&mut points, MAX_POINTS);
        let distances: Vec<Vec<f64>> = points
            .iter()
            .map(|a| points.iter().map(|b| squared_distance(a, b).sqrt()).collect())
            .collect();
        let different = (0..points.len()).filter(|&i| !distances[i][..i].contains(&0.0)).count();
        let mut accepted: Option<(f64, Vec<Vec<f64>>)> = None;
        for k in 2..=MAX_K.min(different).min(points.len().saturating_sub(1)) {
            let starts = (0..STARTS).map(|_| k_means(points, k, &mut rng));
            let (_, centres) = starts.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
            let labels: Vec<_> = points.iter().map(|point| nearest(point, &centres).0).collect();
            let score = silhouette(&distances, &labels, k);
            if accepted.as_ref().is_none_or(|(best, _)| score >= GAIN * best && score > *best) {
                accepted = Some((score, centres));
            }
        }
        let (silhouette, centres) = accepted.unwrap_or_default();
        Self {
            count: centres.len().max(1),
            labels: all.iter().map(|point| nearest(point, &centres).0).collect(),
            silhouette,
        }
    }

    /// The diversity of the method whose failures are these points.
    pub fn diversity(&self, members: std::ops::Range<usize>) -> Diversity {
        let mut shares = vec![0.0; self.count];
        self.labels[members.clone()]
            .iter()
            .for_each(|&label| shares[label] += 1.0 / members.len() as f64);
        shares.retain(|&share| share > 0.0);
        let entropy: f64 = shares.iter().map(|&share| -share * libm::log(share)).sum();
        Diversity {
            coverage: 100.0 * shares.len() as f64 / self.count as f64,
            entropy: if shares.len() > 1 {
                100.0 * entropy / libm::log(self.count as f64)
            } else {
                0.0
            },
        }
    }
}
