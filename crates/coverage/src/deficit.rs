//! The return deficit, which joins activations with reward. NC gives every neuron the weight 1/N.
//! The deficit weighs each by the return that reference episodes lost where it was active:
//!
//! deficit = Σ wⱼ · (share of steps with neuron j active − that share's reference mean)
//!
//! The weights are a ridge regression of −return on those shares.

use serde::{Deserialize, Serialize};

/// The penalty on |w|², in units of one neuron's mean sum of squares.
const RIDGE: f64 = 1.0;
const ITERATIONS: usize = 60;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Weights {
    weights: Vec<f32>,
    offset: f32,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add_scaled(sums: &mut [f64], factor: f64, terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
}

impl Weights {
    /// `episodes` holds each one's shares and return.
    pub fn fit(episodes: &[(&[f32], f64)]) -> Self {
        let Some((first, _)) = episodes.first() else { return Self::default() };
        let (width, count) = (first.len(), episodes.len() as f64);
        let mut rows: Vec<Vec<f64>> =
            episodes.iter().map(|(shares, _)| shares.iter().map(|&x| x.into()).collect()).collect();
        let mut means = vec![0.0; width];
        rows.iter().for_each(|row| add_scaled(&mut means, 1.0 / count, row));
        rows.iter_mut().for_each(|row| add_scaled(row, -1.0, &means));
        let penalty = RIDGE * rows.iter().map(|row| dot(row, row)).sum::<f64>() / width as f64;
        let usual = episodes.iter().map(|episode| episode.1).sum::<f64>() / count;

        // Conjugate gradients on (XᵀX + penalty)·w = Xᵀy.
        let (mut weights, mut residual) = (vec![0.0; width], vec![0.0; width]);
        for (row, (_, total)) in rows.iter().zip(episodes) {
            add_scaled(&mut residual, usual - total, row);
        }
        let (mut direction, mut error) = (residual.clone(), dot(&residual, &residual));
        let enough = (1e-12 * error).max(1e-18);
        for _ in 0..ITERATIONS {
            if error <= enough {
                break;
            }
            let mut image: Vec<f64> = direction.iter().map(|x| penalty * x).collect();
            rows.iter().for_each(|row| add_scaled(&mut image, dot(row, &direction), row));
            let step = error / dot(&direction, &image);
            add_scaled(&mut weights, step, &direction);
            add_scaled(&mut residual, -step, &image);
            let before = std::mem::replace(&mut error, dot(&residual, &residual));
            direction
                .iter_mut()
                .zip(&residual)
                .for_each(|(x, rest)| *x = rest + error / before * *x);
        }
        let offset = -dot(&weights, &means) as f32;
        Self { weights: weights.into_iter().map(|weight| weight as f32).collect(), offset }
    }

    pub fn deficit(&self, shares: &[f32]) -> f32 {
        self.offset + self.weights.iter().zip(shares).map(|(w, share)| w * share).sum::<f32>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_matches_the_closed_form_on_orthogonal_neurons() {
        let shares = [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]];
        let episodes: Vec<_> =
            shares.iter().map(|row| (&row[..], 5.0 - 8.0 * f64::from(row[0]))).collect();
        // Each neuron's sum of squares is 1, so the penalty shrinks the slope of 8 to this.
        let slope = (8.0 / (1.0 + RIDGE)) as f32;
        let fitted = Weights::fit(&episodes);
        assert!((fitted.deficit(&[1.0, 0.0]) - 0.5 * slope).abs() < 1e-6);
        assert!((fitted.deficit(&[0.0, 1.0]) + 0.5 * slope).abs() < 1e-6);
    }
}
