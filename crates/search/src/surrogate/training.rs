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
            samples: super::bayesian::SAMPLES,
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
        Minibatches { draws: self.seeks_targets.then(|| Draws::of(examples)), ..batches }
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

/// Each input's centre, and the factor on its distance from that.
#[derive(Clone, Serialize, Deserialize)]
pub struct Scaler(pub Vec<(f32, f32)>);

impl Scaler {
    /// One that changes nothing.
    pub fn identity(inputs: usize) -> Self {
        Self(vec![(0.0, 1.0); inputs])
    }

    /// Gives each input mean 0 and a range of 1.
    fn fit_range(inputs: &Matrix) -> Self {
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
