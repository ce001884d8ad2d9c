//! The settings of a neural surrogate's training.

use super::Examples;
use super::training::{Minibatches, Scaler};
use falter_nn::{Matrix, Mlp};

/// A Bayesian network's prediction averages this many sampled networks.
pub const SAMPLES: usize = 30;

#[derive(Clone, Debug)]
pub struct Schedule {
    pub hidden: Vec<usize>,
    pub rate: f32,
    pub batch: usize,
    pub epochs: usize,
    /// Bounds the cost of a fit, however many examples there are.
    pub max_steps: usize,
    /// Whether inputs are scaled by their range and not their deviation, which would magnify a
    /// rare value until the network knew each example by it.
    pub scales_by_range: bool,
    /// Whether half of each minibatch is drawn by the size of the targets.
    pub seeks_targets: bool,
    /// How fast all the weights of an input shrink together, so that one of no use drops out.
    pub lasso: f32,
    /// A Bayesian network's weight on its prior, and how many networks it draws.
    pub prior_weight: f32,
    pub samples: usize,
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            hidden: vec![64, 64],
            rate: 0.005,
            batch: 128,
            epochs: 150,
            max_steps: 600,
            scales_by_range: false,
            seeks_targets: false,
            lasso: 0.0,
            prior_weight: 1.0,
            samples: SAMPLES,
        }
    }
}

impl Schedule {
    /// The whole prior would outweigh a few dozen new failures, and leave the prediction flat.
    pub(super) fn of_a_guide() -> Self {
        Self {
            batch: 64,
            max_steps: 400,
            scales_by_range: true,
            seeks_targets: true,
            lasso: 0.2,
            prior_weight: 0.003,
            samples: 10,
            ..Self::default()
        }
    }

    pub(super) fn scaler(&self, inputs: &Matrix) -> Scaler {
        if self.scales_by_range { Scaler::fit_range(inputs) } else { Scaler::fit(inputs) }
    }

    pub(super) fn minibatches<'a>(
        &self,
        examples: &'a Examples,
        scaled: &'a Matrix,
    ) -> Minibatches<'a> {
        let batches = Minibatches::new(examples, scaled, self.batch);
        if self.seeks_targets { batches.seeking_targets() } else { batches }
    }

    /// One proximal step of the group lasso, whose groups are the first layer's rows.
    pub(super) fn shrink_inputs(&self, network: &mut Mlp, rate: f32) {
        if self.lasso == 0.0 {
            return;
        }
        let weights = &mut network.layers[0].weights;
        for input in 0..weights.rows() {
            let row = weights.row_mut(input);
            let size = (row.iter().map(|w| w * w).sum::<f32>() / row.len() as f32).sqrt();
            let kept = (1.0 - self.lasso * rate / size.max(1e-9)).max(0.0);
            row.iter_mut().for_each(|weight| *weight *= kept);
        }
    }

    pub fn widths(&self, inputs: usize) -> Vec<usize> {
        [&[inputs.max(1)], &self.hidden[..], &[1]].concat()
    }

    /// The learning rate. It falls to 0 over the second half, so that the last step adds no noise.
    pub fn rate_at(&self, step: usize, steps: usize) -> f32 {
        self.rate * (2.0 * (steps - step) as f32 / steps as f32).min(1.0)
    }

    pub fn steps(&self, examples: usize) -> usize {
        (self.epochs * examples.div_ceil(self.batch)).min(self.max_steps)
    }
}
