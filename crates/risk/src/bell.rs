//! A Student's t distribution over the normal scores of some numbers.
//!
//! It follows a slanted edge, which a box cannot. Its tails are heavier than the space's own in
//! every direction, so no weight under it is unbounded.

use crate::level::level_of_score;
use crate::point::{Axis, Point};
use falter_core::Rng;
use nalgebra::{DMatrix, DVector};

/// The degrees of freedom.
const FREEDOM: usize = 6;
const LEAST_VARIANCE: f64 = 1e-14;
/// A direction with more variance than this is taken to be free, as it is in the space itself.
const FREE_VARIANCE: f64 = 0.6;
/// Keeps a density finite far out in the tails.
const LARGEST_LOG_DENSITY: f64 = 200.0;

#[derive(Clone)]
pub struct Bell {
    axes: Vec<Axis>,
    centre: DVector<f64>,
    /// The principal directions, as columns, and the scale along each.
    directions: DMatrix<f64>,
    scales: DVector<f64>,
}

impl Bell {
    /// Has the mean and the covariance of these points. The weights add up to 1.
    pub fn fit(axes: Vec<Axis>, points: &[&Point], weights: &[f64]) -> Self {
        let count = axes.len();
        let scores: Vec<DVector<f64>> = points.iter().map(|point| scores(&axes, point)).collect();
        let mut centre = DVector::zeros(count);
        for (score, &weight) in scores.iter().zip(weights) {
            centre.axpy(weight, score, 1.0);
        }
        let mut covariance = DMatrix::zeros(count, count);
        for (score, &weight) in scores.iter().zip(weights) {
            let offset = score - &centre;
            covariance.ger(weight, &offset, &offset, 1.0);
        }
        // Few points show correlations that are not there.
        let trust = 1.0 / (1.0 + count as f64 * weights.iter().map(|own| own * own).sum::<f64>());
        let diagonal = DMatrix::from_diagonal(&covariance.diagonal());
        let principal = (covariance * trust + diagonal * (1.0 - trust)).symmetric_eigen();
        let scale = |variance: f64| match variance {
            FREE_VARIANCE.. => variance.max(1.0).sqrt(),
            _ => variance.max(LEAST_VARIANCE).sqrt(),
        };
        let scales = principal.eigenvalues.map(scale);
        Self { axes, centre, directions: principal.eigenvectors, scales }
    }

    /// As wide as the space, and moved to these scores. Axes that would hardly move are left out.
    pub fn moved_to(axes: &[Axis], scores: &DVector<f64>) -> Self {
        let moved = axes.iter().cloned().zip(scores.iter().copied());
        let (axes, centre): (Vec<Axis>, Vec<f64>) =
            moved.filter(|(_, score)| score.abs() > 0.02 * scores.norm()).unzip();
        let directions = DMatrix::identity(axes.len(), axes.len());
        Self { scales: DVector::repeat(axes.len(), 1.0), centre: centre.into(), directions, axes }
    }

    /// Wider by this factor, in the directions in which it is narrower than the space.
    pub fn widened(&self, factor: f64) -> Self {
        Self { scales: self.scales.map(|own| (own * factor).min(own.max(1.0))), ..self.clone() }
    }

    /// Nearly as wide as the space in every direction, and with its centre at this share of its
    /// way out from the space's own.
    pub fn drawn_in(&self, share: f64) -> Self {
        let scales = self.scales.map(|own| own.clamp(FREE_VARIANCE, 1.0));
        Self { centre: &self.centre * share, scales, ..self.clone() }
    }

    /// Its density over that of the space's own distribution.
    pub fn density(&self, point: &Point) -> f64 {
        let scores = scores(&self.axes, point);
        let offset = self.directions.tr_mul(&(&scores - &self.centre)).component_div(&self.scales);
        let freedom = FREEDOM as f64;
        let half_count = 0.5 * self.axes.len() as f64;
        let power = 0.5 * freedom + half_count;
        // The powers of π in the two densities cancel.
        let constant = libm::lgamma(power)
            - libm::lgamma(0.5 * freedom)
            - half_count * libm::log(0.5 * freedom)
            - self.scales.iter().map(|&scale| libm::log(scale)).sum::<f64>();
        let own = -power * libm::log1p(offset.norm_squared() / freedom);
        libm::exp((constant + own + 0.5 * scores.norm_squared()).min(LARGEST_LOG_DENSITY))
    }

    /// Draws its numbers of the point again.
    pub fn impose(&self, point: &mut Point, rng: &mut Rng) {
        let chi_squared: f64 = (0..FREEDOM).map(|_| rng.normal().powi(2)).sum();
        let stretch = (FREEDOM as f64 / chi_squared).sqrt();
        let offset = self.scales.map(|scale| stretch * scale * rng.normal());
        let scores = &self.centre + &self.directions * offset;
        for (axis, &score) in self.axes.iter().zip(&scores) {
            axis.set(point, level_of_score(score));
        }
    }
}

pub fn scores(axes: &[Axis], point: &Point) -> DVector<f64> {
    DVector::from_iterator(axes.len(), axes.iter().map(|axis| axis.score(point)))
}
