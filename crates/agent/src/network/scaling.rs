//! What a network does to each input on its own, before it mixes them: its built-in normaliser.

use super::{INPUT, Network, Operation, Stage};
use falter_nn::Activation;

/// Each input x becomes clip((x − mean) / spread, low, high).
#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    pub mean: Vec<f64>,
    pub spread: Vec<f64>,
    pub low: Vec<f64>,
    pub high: Vec<f64>,
}

impl Scaling {
    pub fn identity(size: usize) -> Self {
        Self {
            mean: vec![0.0; size],
            spread: vec![1.0; size],
            low: vec![f64::NEG_INFINITY; size],
            high: vec![f64::INFINITY; size],
        }
    }

    /// Whether it centres the inputs, as a normaliser does and a fixed scale does not.
    pub fn shifts(&self) -> bool {
        self.mean.iter().any(|&mean| mean != 0.0)
    }

    pub fn scales(&self) -> bool {
        self.spread.iter().any(|&spread| spread != 1.0)
    }

    pub fn clips(&self) -> bool {
        self.low.iter().chain(&self.high).any(|bound| bound.is_finite())
    }

    pub fn apply(&self, observation: &[f64]) -> Vec<f64> {
        let scaled = |(i, x): (usize, &f64)| {
            ((x - self.mean[i]) / self.spread[i]).max(self.low[i]).min(self.high[i])
        };
        observation.iter().enumerate().map(scaled).collect()
    }

    /// The observation that it turns into `scaled`, unless it clips that.
    pub fn undo(&self, scaled: &[f64]) -> Vec<f64> {
        scaled.iter().enumerate().map(|(i, y)| self.mean[i] + self.spread[i] * y).collect()
    }

    /// Follows the scaling of input `index` with y ↦ factor · y + shift.
    fn then_affine(&mut self, index: usize, factor: f64, shift: f64) {
        self.spread[index] /= factor;
        self.mean[index] -= shift * self.spread[index];
        let ends = [self.low[index], self.high[index]].map(|end| factor * end + shift);
        self.low[index] = ends[0].min(ends[1]);
        self.high[index] = ends[0].max(ends[1]);
    }

    fn then_clip(&mut self, index: usize, low: f64, high: f64) {
        // Exporters write the largest float for a side that has no bound.
        let widest = f64::from(f32::MAX);
        if low > -widest {
            self.low[index] = self.low[index].max(low);
        }
        if high < widest {
            self.high[index] = self.high[index].min(high);
        }
    }
}

impl Network {
    /// Follows `scaling`, which the inputs have already had, with the network's first steps.
    pub fn scaling_after(&self, mut scaling: Scaling) -> Scaling {
        for step in self.steps.iter().filter(|step| step.source == INPUT) {
            match &step.stage {
                // A gather names the input as its source whatever it reads.
                Stage::Gather(_) => {}
                _ if step.target != INPUT => break,
                Stage::Activation(Activation::Clip(low, high)) => {
                    for index in 0..self.inputs {
                        scaling.then_clip(index, f64::from(*low), f64::from(*high));
                    }
                }
                Stage::Constant(operation, constants) if *operation != Operation::Power => {
                    for (index, &constant) in (0..self.inputs).zip(constants.iter().cycle()) {
                        let constant = f64::from(constant);
                        match operation {
                            Operation::Add => scaling.then_affine(index, 1.0, constant),
                            Operation::Subtract => scaling.then_affine(index, 1.0, -constant),
                            Operation::Minimum => scaling.then_clip(index, f64::MIN, constant),
                            Operation::Maximum => scaling.then_clip(index, constant, f64::MAX),
                            // An input that is masked out has no spread to speak of.
                            _ if constant == 0.0 => {}
                            Operation::Multiply => scaling.then_affine(index, constant, 0.0),
                            _ => scaling.then_affine(index, 1.0 / constant, 0.0),
                        }
                    }
                }
                _ => break,
            }
        }
        scaling
    }
}
