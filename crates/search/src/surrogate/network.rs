//! The MLP, and the deep ensemble (Lakshminarayanan, Pritzel and Blundell, 2017).

use super::training::{Minibatches, Scaler, Schedule};
use super::{Examples, Prediction, Surrogate};
use falter_core::{Rng, Stream};
use falter_nn::{Adam, Matrix, Mlp, Tape, sigmoid};
use rayon::prelude::*;

pub const ENSEMBLE: u64 = 5;
const WEIGHT_DECAY: f32 = 0.3;

/// Networks whose probabilities are averaged.
pub struct Committee {
    pub scaler: Scaler,
    pub networks: Vec<Mlp>,
}

pub fn fit(examples: &Examples, schedule: &Schedule, members: u64, seed: u64) -> Committee {
    let scaler = Scaler::fit(&examples.inputs);
    let (scaled, widths) =
        (scaler.apply(&examples.inputs), schedule.widths(examples.inputs.columns()));
    let train = |member| {
        let mut rng = Rng::new(seed, Stream::Surrogate, member);
        let (mut network, mut gradient) =
            (Mlp::random(&widths, || rng.unit() as f32), Mlp::zeros(&widths));
        let (mut adam, mut batches) = (
            Adam::new(&network, schedule.rate),
            Minibatches::new(examples, &scaled, schedule.batch),
        );
        adam.weight_decay = WEIGHT_DECAY;
        let steps = schedule.steps(scaled.rows());
        for step in 0..steps {
            adam.rate = schedule.rate_at(step, steps);
            batches.gradient(&network, &mut gradient, &mut rng);
            adam.step(&mut network, &gradient);
        }
        network
    };
    Committee { networks: (0..members).into_par_iter().map(train).collect(), scaler }
}

impl Surrogate for Committee {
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
