//! The MLP, and the deep ensemble (Lakshminarayanan, Pritzel and Blundell, 2017).

use super::Schedule;
use super::training::Scaler;
use super::{Examples, Prediction, Surrogate};
use falter_core::{Rng, Stream};
use falter_nn::{Adam, Dense, Matrix, Mlp, Tape, sigmoid};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub const ENSEMBLE: u64 = 5;
const WEIGHT_DECAY: f32 = 0.3;

/// Networks whose probabilities are averaged.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Saved", into = "Saved")]
pub struct Committee {
    pub scaler: Scaler,
    pub networks: Vec<Mlp>,
}

/// A committee in a file. A layer is its rows of weights, and then its bias.
#[derive(Serialize, Deserialize)]
struct Saved {
    scaler: Scaler,
    networks: Vec<Vec<Vec<Vec<f32>>>>,
}

impl From<Committee> for Saved {
    fn from(Committee { scaler, networks }: Committee) -> Self {
        let rows = |layer: &Dense| {
            (0..layer.inputs())
                .map(|row| layer.weights.row(row))
                .chain([layer.bias.row(0)])
                .map(<[f32]>::to_vec)
                .collect()
        };
        Self {
            scaler,
            networks: networks
                .iter()
                .map(|network| network.layers.iter().map(rows).collect())
                .collect(),
        }
    }
}

impl From<Saved> for Committee {
    fn from(Saved { scaler, networks }: Saved) -> Self {
        let layer = |rows: &Vec<Vec<f32>>| match rows.split_last() {
            Some((bias, weights)) if weights.iter().all(|row| row.len() == bias.len()) => Dense {
                weights: Matrix::from_fn(weights.len(), bias.len(), |row, column| {
                    weights[row][column]
                }),
                bias: Matrix::from_fn(1, bias.len(), |_, column| bias[column]),
            },
            // `reads` refuses this.
            _ => Dense::zeros(0, 0),
        };
        Self {
            scaler,
            networks: networks
                .iter()
                .map(|layers| Mlp { layers: layers.iter().map(layer).collect() })
                .collect(),
        }
    }
}

impl Committee {
    /// Whether each network leads from this many numbers to one.
    pub fn reads(&self, inputs: usize) -> bool {
        let is_sound = |network: &Mlp| {
            let follows = |width: usize, layer: &Dense| {
                (width > 0 && layer.inputs() == width).then(|| layer.outputs())
            };
            !network.layers.is_empty() && network.layers.iter().try_fold(inputs, follows) == Some(1)
        };
        self.scaler.0.len() == inputs
            && !self.networks.is_empty()
            && self.networks.iter().all(is_sound)
    }
}

pub fn fit(examples: &Examples, schedule: &Schedule, members: u64, seed: u64) -> Committee {
    let scaler = schedule.scaler(&examples.inputs);
    let (scaled, widths) =
        (scaler.apply(&examples.inputs), schedule.widths(examples.inputs.columns()));
    let train = |member| {
        let mut rng = Rng::new(seed, Stream::Surrogate, member);
        let (mut network, mut gradient) =
            (Mlp::random(&widths, || rng.unit() as f32), Mlp::zeros(&widths));
        let (mut adam, mut batches) =
            (Adam::new(&network, schedule.rate), schedule.minibatches(examples, &scaled));
        adam.weight_decay = WEIGHT_DECAY;
        let steps = schedule.steps(scaled.rows());
        for step in 0..steps {
            adam.rate = schedule.rate_at(step, steps);
            batches.gradient(&network, &mut gradient, &mut rng);
            adam.step(&mut network, &gradient);
            schedule.shrink_inputs(&mut network, adam.rate);
        }
        network
    };
    Committee { networks: (0..members).into_par_iter().map(train).collect(), scaler }
}

impl Surrogate for Committee {
    fn gradients(&self, inputs: &Matrix) -> Option<Matrix> {
        let (scaled, mut tape) = (self.scaler.apply(inputs), Tape::default());
        let mut sums = Matrix::zeros(inputs.rows(), scaled.columns());
        for network in &self.networks {
            let logits = network.forward(&scaled, &mut tape);
            let at_logits = Matrix::from_fn(inputs.rows(), 1, |row, _| {
                sigmoid(logits.row(row)[0]) * sigmoid(-logits.row(row)[0])
                    / self.networks.len() as f32
            });
            let slopes = network.input_gradient(&at_logits, &mut tape);
            for row in 0..inputs.rows() {
                for ((sum, slope), (_, scale)) in
                    sums.row_mut(row).iter_mut().zip(slopes.row(row)).zip(&self.scaler.0)
                {
                    *sum += slope * scale;
                }
            }
        }
        Some(sums)
    }

    fn predict(&self, inputs: &Matrix) -> Vec<Prediction> {
        let (scaled, mut tape) = (self.scaler.apply(inputs), Tape::default());
        let mut moments = vec![(0.0, 0.0); inputs.rows()];
        for network in &self.networks {
            let logits = network.forward(&scaled, &mut tape);
            for (row, (sum, square)) in moments.iter_mut().enumerate() {
                let probability = f64::from(sigmoid(logits.row(row)[0]));
                *sum += probability;
                *square += probability * probability;
            }
        }
        let count = self.networks.len() as f64;
        let summarise = |(sum, square): (f64, f64)| Prediction {
            probability: (sum / count) as f32,
            uncertainty: (count > 1.0)
                .then(|| ((square - sum * sum / count).max(0.0) / count).sqrt() as f32),
        };
        moments.into_iter().map(summarise).collect()
    }
}
