//! What the neural surrogates share: scaled inputs, minibatches and the cross-entropy gradient.

use super::Examples;
use falter_core::Rng;
use falter_nn::{Matrix, Mlp, Tape, sigmoid};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Schedule {
    pub hidden: Vec<usize>,
    pub rate: f32,
    pub batch: usize,
    pub epochs: usize,
    /// Bounds the cost of a fit, however many examples there are.
    pub max_steps: usize,
}

impl Default for Schedule {
    fn default() -> Self {
        Self { hidden: vec![64, 64], rate: 0.005, batch: 128, epochs: 150, max_steps: 600 }
    }
}

impl Schedule {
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

/// Gives each input mean 0 and variance 1.
#[derive(Clone, Serialize, Deserialize)]
pub struct Scaler(pub Vec<(f32, f32)>);

impl Scaler {
    /// One that changes nothing.
    pub fn identity(inputs: usize) -> Self {
        Self(vec![(0.0, 1.0); inputs])
    }

    pub fn fit(inputs: &Matrix) -> Self {
        let moments = |column: usize| {
            let values = || (0..inputs.rows()).map(move |row| f64::from(inputs.row(row)[column]));
            let mean = values().sum::<f64>() / inputs.rows() as f64;
            let variance =
                values().map(|x| (x - mean) * (x - mean)).sum::<f64>() / inputs.rows() as f64;
            (mean as f32, if variance > 1e-24 { variance.sqrt().recip() as f32 } else { 0.0 })
        };
        Self((0..inputs.columns()).map(moments).collect())
    }

    pub fn apply(&self, inputs: &Matrix) -> Matrix {
        let scaled = |row, column: usize| {
            self.0.get(column).map_or(0.0, |(mean, scale)| (inputs.row(row)[column] - mean) * scale)
        };
        Matrix::from_fn(inputs.rows(), self.0.len().max(1), scaled)
    }
}

/// Walks through the examples in shuffled minibatches.
pub struct Minibatches<'a> {
    examples: &'a Examples,
    scaled: &'a Matrix,
    size: usize,
    order: Vec<usize>,
    /// The part of `order` that is the current minibatch.
    batch: std::ops::Range<usize>,
    mean_weight: f32,
    inputs: Matrix,
    tape: Tape,
}

impl<'a> Minibatches<'a> {
    pub fn new(examples: &'a Examples, scaled: &'a Matrix, size: usize) -> Self {
        let count = examples.targets.len();
        let mean_weight = examples.weights.iter().sum::<f32>() / count as f32;
        let (inputs, tape) = Default::default();
        Self {
            examples,
            scaled,
            size,
            order: (0..count).collect(),
            batch: count..count,
            mean_weight,
            inputs,
            tape,
        }
    }

    pub fn count(&self) -> usize {
        self.order.len()
    }

    /// Moves on to the next minibatch.
    pub fn advance(&mut self, rng: &mut Rng) {
        if self.batch.end == self.order.len() {
            rng.shuffle(&mut self.order);
            self.batch.end = 0;
        }
        self.batch = self.batch.end..self.order.len().min(self.batch.end + self.size);
        self.inputs.reshape(self.batch.len(), self.scaled.columns());
        for (place, &row) in self.order[self.batch.clone()].iter().enumerate() {
            self.inputs.row_mut(place).copy_from_slice(self.scaled.row(row));
        }
    }

    pub fn inputs(&self) -> &Matrix {
        &self.inputs
    }

    /// The gradient of the minibatch's mean weighted cross-entropy, at its logits.
    pub fn slopes(&self, logits: &Matrix) -> Matrix {
        let rows = &self.order[self.batch.clone()];
        Matrix::from_fn(rows.len(), 1, |place, _| {
            let share = self.examples.weights[rows[place]] / (self.mean_weight * rows.len() as f32);
            share * (sigmoid(logits.row(place)[0]) - self.examples.targets[rows[place]])
        })
    }

    /// Writes that loss's gradient on the next minibatch.
    pub fn gradient(&mut self, network: &Mlp, gradient: &mut Mlp, rng: &mut Rng) {
        self.advance(rng);
        let mut tape = std::mem::take(&mut self.tape);
        let slopes = self.slopes(network.forward(&self.inputs, &mut tape));
        network.backward(&self.inputs, &slopes, &mut tape, gradient);
        self.tape = tape;
    }
}
