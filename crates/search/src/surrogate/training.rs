//! What the neural surrogates share: scaled inputs, minibatches and the cross-entropy gradient.

use super::Examples;
use falter_core::Rng;
use falter_nn::{Matrix, Mlp, Tape, sigmoid};
use serde::{Deserialize, Serialize};

/// Each input's centre, and the factor on its distance from that.
#[derive(Clone, Serialize, Deserialize)]
pub struct Scaler(pub Vec<(f32, f32)>);

impl Scaler {
    /// One that changes nothing.
    pub fn identity(inputs: usize) -> Self {
        Self(vec![(0.0, 1.0); inputs])
    }

    /// Gives each input mean 0 and a range of 1.
    pub fn fit_range(inputs: &Matrix) -> Self {
        let mut scaler = Self::fit(inputs);
        for (column, (_, scale)) in scaler.0.iter_mut().enumerate() {
            let values = || (0..inputs.rows()).map(|row| inputs.row(row)[column]);
            let range = values().fold(f32::MIN, f32::max) - values().fold(f32::MAX, f32::min);
            *scale = if range > 1e-12 { range.recip() } else { 0.0 };
        }
        scaler
    }

    /// Gives each input mean 0 and variance 1.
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

/// Importance sampling of examples, which leaves the expected gradient as it was.
struct Draws {
    /// How many times more often each example is drawn than its weight alone would have it.
    favour: Vec<f32>,
    totals: Vec<f64>,
}

impl Draws {
    fn of(Examples { targets, weights, .. }: &Examples) -> Self {
        let weighted = targets.iter().zip(weights).map(|(target, weight)| target * weight);
        let mean = (weighted.sum::<f32>() / weights.iter().sum::<f32>()).max(f32::MIN_POSITIVE);
        let favour: Vec<_> = targets.iter().map(|target| (target + mean) / (2.0 * mean)).collect();
        let chances = favour.iter().zip(weights).map(|(favour, weight)| f64::from(weight * favour));
        Self { totals: Rng::totals(chances), favour }
    }
}

/// Walks through the examples in shuffled minibatches, unless it has `draws` to take them by.
pub struct Minibatches<'a> {
    examples: &'a Examples,
    scaled: &'a Matrix,
    size: usize,
    order: Vec<usize>,
    /// The part of `order` that is the current minibatch.
    batch: std::ops::Range<usize>,
    mean_weight: f32,
    draws: Option<Draws>,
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
            draws: None,
            inputs,
            tape,
        }
    }

    /// Half of each minibatch is then drawn by the size of the targets.
    pub fn seeking_targets(self) -> Self {
        Self { draws: Some(Draws::of(self.examples)), ..self }
    }

    pub fn count(&self) -> usize {
        self.examples.targets.len()
    }

    /// Moves on to the next minibatch.
    pub fn advance(&mut self, rng: &mut Rng) {
        if let Some(draws) = &self.draws {
            self.order = (0..self.size).map(|_| rng.weighted(&draws.totals)).collect();
            self.batch.end = 0;
        } else if self.batch.end == self.order.len() {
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
            let share = match &self.draws {
                Some(draws) => (draws.favour[rows[place]] * rows.len() as f32).recip(),
                None => self.examples.weights[rows[place]] / (self.mean_weight * rows.len() as f32),
            };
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
