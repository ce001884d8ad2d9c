//! A Gaussian process of the margin near a descent, which also infers the few axes that move it.
//!
//! Two scenarios that agree on the right axes have the same margin, up to noise. The process on
//! those axes therefore explains the data far better than one that lacks an axis or has one too
//! many, and comparing their evidence works as group testing does, yet tolerates noise.

use super::axes::Axes;
use falter_core::Rng;
use nalgebra::{Cholesky, DMatrix, DVector, Dyn};

/// The kernel's length scales to choose from, in positions.
const LENGTHS: [f64; 3] = [0.1, 0.35, 1.2];
/// The noise's variances to choose from, as shares of the signal's.
const NOISES: [f64; 5] = [1e-7, 1e-4, 3e-3, 0.05, 0.5];
/// Before any evidence, about this many axes are expected to matter.
const EXPECTED_AXES: f64 = 3.0;
/// How many axes one sweep tries to add, which bounds its cost in a large space.
const MOST_TRIED: usize = 64;
const SWEEPS: usize = 3;

#[derive(Clone, Copy)]
struct Kernel {
    length: f64,
    noise: f64,
}

impl Kernel {
    /// An inverse multiquadric, which suits a cone as well as a bowl, and a constant for the mean.
    fn covariance(self, squared_distance: f64) -> f64 {
        1.0 + (1.0 + squared_distance / (self.length * self.length)).sqrt().recip()
    }
}

struct Fit {
    kernel: Kernel,
    factor: Cholesky<f64, Dyn>,
    weights: DVector<f64>,
    /// The signal's variance.
    variance: f64,
    /// The logarithm of the marginal likelihood, up to a constant.
    evidence: f64,
}

impl Fit {
    fn new(distances: &DMatrix<f64>, values: &DVector<f64>, kernel: Kernel) -> Option<Self> {
        let count = values.len();
        // The factorisation reads the lower triangle alone.
        let entry = |row: usize, column: usize| match row.cmp(&column) {
            std::cmp::Ordering::Less => 0.0,
            std::cmp::Ordering::Equal => kernel.covariance(0.0) + kernel.noise,
            std::cmp::Ordering::Greater => kernel.covariance(distances[(row, column)]),
        };
        let factor = DMatrix::from_fn(count, count, entry).cholesky()?;
        let weights = factor.solve(values);
        let variance = weights.dot(values).max(1e-300) / count as f64;
        let diagonal = factor.l_dirty().diagonal();
        let evidence = -0.5 * count as f64 * libm::log(variance) - libm::log(diagonal.product());
        Some(Self { kernel, factor, weights, variance, evidence })
    }

    fn best(distances: &DMatrix<f64>, values: &DVector<f64>) -> Option<Self> {
        let kernels =
            LENGTHS.iter().flat_map(|&length| NOISES.map(|noise| Kernel { length, noise }));
        let fits = kernels.filter_map(|kernel| Self::new(distances, values, kernel));
        fits.max_by(|a, b| a.evidence.total_cmp(&b.evidence))
    }
}

pub struct LocalModel<'a> {
    axes: &'a Axes,
    points: Vec<&'a [f64]>,
    mean: f64,
    fit: Fit,
    /// The axes that move the margin, in order.
    pub active: Vec<usize>,
}

impl<'a> LocalModel<'a> {
    /// Samples the active axes by Gibbs sweeps that start from `active`. `None` if the margins
    /// are all the same.
    pub fn fit(
        data: &[(&'a [f64], f64)],
        active: &[usize],
        axes: &'a Axes,
        rng: &mut Rng,
    ) -> Option<Self> {
        data.iter().find(|(_, margin)| *margin != data[0].1)?;
        let count = data.len();
        let mean = data.iter().map(|(_, margin)| margin).sum::<f64>() / count as f64;
        let values = DVector::from_iterator(count, data.iter().map(|(_, margin)| margin - mean));
        let along = |axis: usize| {
            DMatrix::from_fn(count, count, |a, b| match a > b {
                true => axes.list[axis].offset(data[a].0[axis], data[b].0[axis]).powi(2),
                false => 0.0,
            })
        };
        let varies = |axis: &usize| data.iter().any(|(point, _)| point[*axis] != data[0].0[*axis]);
        let mut varied: Vec<usize> = (0..axes.settable).filter(varies).collect();
        let mut active = active.to_vec();
        let mut distances = DMatrix::zeros(count, count);
        active.iter().for_each(|&axis| distances += along(axis));
        let mut fit = Fit::best(&distances, &values)?;
        let others = (axes.settable as f64 - EXPECTED_AXES).max(EXPECTED_AXES);
        let log_prior_odds = libm::log(EXPECTED_AXES / others);

        for sweep in 0..SWEEPS {
            let mut tried = rng.choose(&mut varied, MOST_TRIED).to_vec();
            tried.retain(|axis| !active.contains(axis));
            tried.extend(&active);
            let before = active.clone();
            for axis in tried {
                let sign = if active.contains(&axis) { -1.0 } else { 1.0 };
                let changed = (&distances + sign * along(axis)).map(|entry| entry.max(0.0));
                let Some(other) = Fit::new(&changed, &values, fit.kernel) else { continue };
                let log_odds = other.evidence - fit.evidence + sign * log_prior_odds;
                if rng.chance(1.0 / (1.0 + libm::exp(-log_odds))) {
                    active.retain(|&own| own != axis);
                    active.extend((sign > 0.0).then_some(axis));
                    distances = changed;
                    fit = other;
                }
            }
            if active == before && sweep > 0 {
                break;
            }
            fit = Fit::best(&distances, &values)?;
        }
        active.sort_unstable();
        Some(Self {
            axes,
            points: data.iter().map(|(point, _)| *point).collect(),
            mean,
            fit,
            active,
        })
    }

    /// The noise's standard deviation, in the margin's unit.
    pub fn noise(&self) -> f64 {
        (self.fit.kernel.noise * self.fit.variance).sqrt()
    }

    fn covariances(&self, point: &[f64]) -> DVector<f64> {
        let with = |other: &&[f64]| {
            let along =
                |&axis: &usize| self.axes.list[axis].offset(point[axis], other[axis]).powi(2);
            self.fit.kernel.covariance(self.active.iter().map(along).sum())
        };
        DVector::from_iterator(self.points.len(), self.points.iter().map(with))
    }

    pub fn expected(&self, point: &[f64]) -> f64 {
        self.mean + self.covariances(point).dot(&self.fit.weights)
    }

    /// The expected margin, less `daring` standard deviations.
    pub fn hoped(&self, point: &[f64], daring: f64) -> f64 {
        if daring == 0.0 {
            return self.expected(point);
        }
        let mut covariances = self.covariances(point);
        let expected = self.mean + covariances.dot(&self.fit.weights);
        self.fit.factor.l_dirty().solve_lower_triangular_mut(&mut covariances);
        let unknown = (self.fit.kernel.covariance(0.0) - covariances.norm_squared()).max(0.0);
        expected - daring * (unknown * self.fit.variance).sqrt()
    }
}
