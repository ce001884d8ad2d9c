//! How far a scenario lies from the known failures, in the directions that change a failure's kind.

use super::archive::Known;
use falter_nn::{Dense, Frozen, Matrix};
use std::collections::BTreeMap;

pub struct Novelty {
    /// Multiplies a code to give its place. Numbers that tell kinds apart count for more.
    scales: Vec<f32>,
    /// Maps a place p to |f|² − 2·p·f for each known failure f.
    products: Frozen,
}

impl Novelty {
    pub fn new(failures: &[&Known], dead_ends: &[&Known], weights: &[f32]) -> Self {
        let (within, overall) = spreads(failures, weights.len());
        // Fisher's ratio, bounded where a number is constant within every kind.
        let telling = |j: usize| {
            libm::powf((overall[j] + 1e-3) / (within[j] + 0.05 * overall[j] + 1e-3), 1.5)
        };
        let total: f32 = (0..weights.len()).map(|j| weights[j] * telling(j)).sum();
        let scales: Vec<f32> = (0..weights.len())
            .map(|j| (weights[j] * telling(j) / total.max(1e-9)).sqrt())
            .collect();
        let failures = [failures, dead_ends].concat();
        let place = |f: usize, j: usize| failures[f].code.get(j).map_or(0.0, |x| x * scales[j]);
        let products = Dense {
            weights: Matrix::from_fn(scales.len(), failures.len(), |j, f| -2.0 * place(f, j)),
            bias: Matrix::from_fn(1, failures.len(), |_, f| {
                (0..scales.len()).map(|j| place(f, j) * place(f, j)).sum()
            }),
        };

        Self { scales, products: Frozen::new(products) }
    }

    pub fn places(&self, codes: &[&[f32]]) -> Matrix {
        let mut places = super::lessons::matrix(codes, self.scales.len());
        for row in 0..places.rows() {
            places.row_mut(row).iter_mut().zip(&self.scales).for_each(|(x, scale)| *x *= scale);
        }
        places
    }

    /// For each place, the squared distance to the nearest known failure, from 0 to about 1.
    pub fn distances(&self, places: &Matrix) -> Vec<f32> {
        let mut products = Matrix::default();
        self.products.forward(places, false, &mut products);
        let distance = |row: usize| {
            // Sixteen running minima let the compiler use vector instructions.
            let mut least = [f32::MAX; 16];
            for chunk in products.row(row).chunks(16) {
                least
                    .iter_mut()
                    .zip(chunk)
                    .for_each(|(least, &x)| *least = if x < *least { x } else { *least });
            }
            let own: f32 = places.row(row).iter().map(|x| x * x).sum();
            (own + least.into_iter().fold(f32::MAX, f32::min)).clamp(0.0, 1.0)
        };
        (0..places.rows()).map(distance).collect()
    }
}

/// Each number's variance within a kind, and over all failures.
fn spreads(failures: &[&Known], width: usize) -> (Vec<f32>, Vec<f32>) {
    let squares = |group: &[&Known], j: usize| {
        let values = || group.iter().map(move |known| known.code.get(j).copied().unwrap_or(0.0));
        let mean = values().sum::<f32>() / group.len().max(1) as f32;
        values().map(|x| (x - mean) * (x - mean)).sum::<f32>()
    };
    let mut kinds: BTreeMap<_, Vec<&Known>> = BTreeMap::new();
    failures.iter().for_each(|known| kinds.entry(known.kind).or_default().push(known));
    let overall: Vec<f32> =
        (0..width).map(|j| squares(failures, j) / failures.len().max(1) as f32).collect();
    // Two imagined pairs with the overall spread keep a few real ones from deciding.
    let freedom = (failures.len() - kinds.len()) as f32;
    let within = (0..width).map(|j| {
        (kinds.values().map(|kind| squares(kind, j)).sum::<f32>() + 2.0 * overall[j])
            / (freedom + 2.0)
    });
    (within.collect(), overall)
}
