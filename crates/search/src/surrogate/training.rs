//! What the neural surrogates share: scaled inputs, minibatches and the cross-entropy gradient.

use super::Examples;
use falter_core::Rng;
use falter_nn::{Matrix, Mlp, Tape, sigmoid};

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
pub struct Scaler(Vec<(f32, f32)>);

impl Scaler {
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
    taken: usize,
    mean_weight: f32,
    inputs: Matrix,
    slopes: Matrix,
    tape: Tape,
}

impl<'a> Minibatches<'a> {
    pub fn new(examples: &'a Examples, scaled: &'a Matrix, size: usize) -> Self {
        let count = examples.targets.len();
        let mean_weight = examples.weights.iter().sum::<f32>() / count as f32;
        let (inputs, slopes, tape) = Default::default();
        Self {
            examples,
            scaled,
            size,
            order: (0..count).collect(),
            taken: count,
            mean_weight,
            inputs,
            slopes,
            tape,
        }
    }

    /// Writes the gradient of the mean weighted cross-entropy on the next minibatch.
    pub fn gradient(&mut self, network: &Mlp, gradient: &mut Mlp, rng: &mut Rng) {
        if self.taken == self.order.len() {
            rng.shuffle(&mut self.order);
            self.taken = 0;
        }
        let rows = &self.order[self.taken..self.order.len().min(self.taken + self.size)];
        self.taken += rows.len();
        self.inputs.reshape(rows.len(), self.scaled.columns());
        self.slopes.reshape(rows.len(), 1);
        for (place, &row) in rows.iter().enumerate() {
            self.inputs.row_mut(place).copy_from_slice(self.scaled.row(row));
        }
        let logits = network.forward(&self.inputs, &mut self.tape);
        for (place, &row) in rows.iter().enumerate() {
            let share = self.examples.weights[row] / (self.mean_weight * rows.len() as f32);
            self.slopes.row_mut(place)[0] =
                share * (sigmoid(logits.row(place)[0]) - self.examples.targets[row]);
        }
        network.backward(&self.inputs, &self.slopes, &mut self.tape, gradient);
    }
}
