//! Bayes by backprop, an epoch at a time.

use super::{Native, Recipe};
use crate::surrogate::Examples;
use crate::surrogate::bayesian::Variational;
use crate::surrogate::network::Committee;
use crate::surrogate::schedule::SAMPLES;
use crate::surrogate::training::{Minibatches, Scaler};
use falter_core::{Rng, Stream};

/// Sampled networks behind the validation loss.
const ROUGH_SAMPLES: usize = 5;

#[derive(Clone)]
pub struct Student {
    fit: Variational,
    rate: f32,
    batch_size: usize,
    inputs: usize,
    /// Fixes the sampled networks, so that epochs are compared on the same noise.
    seed: u64,
}

impl Student {
    pub fn new(widths: &[usize], recipe: &Recipe, rng: &mut Rng) -> Self {
        let (rate, batch_size) = (recipe.rate as f32, recipe.batch_size);
        Self {
            fit: Variational::new(widths, rng),
            rate,
            batch_size,
            inputs: widths[0],
            seed: rng.bits(),
        }
    }
}

impl super::Student for Student {
    fn study_an_epoch(&mut self, examples: &Examples, rng: &mut Rng) {
        let mut batches = Minibatches::new(examples, &examples.inputs, self.batch_size);
        for _ in 0..examples.targets.len().div_ceil(self.batch_size) {
            self.fit.step(&mut batches, [self.rate; 2], rng);
        }
    }

    fn model(&self, last: bool) -> Native {
        let count = if last { SAMPLES } else { ROUGH_SAMPLES };
        let networks = self.fit.draw(count, &mut Rng::new(self.seed, Stream::Surrogate, 1));
        Native::Networks(Committee { scaler: Scaler::identity(self.inputs), networks })
    }
}
