//! From a network's outputs to an action.

use falter_core::{ActionSpace, Result, Rng, refuse};
use falter_nn::{Activation, Matrix, exp};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Head {
    pub space: ActionSpace,
    pub reading: Reading,
    /// `None` for the deterministic action.
    pub noise: Option<Noise>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reading {
    /// Scores of discrete actions, or real actions to be clipped to their bounds.
    Direct,
    /// This many quantiles of each action's value, quantile by quantile.
    Quantiles(usize),
    /// Real actions within ±1, to be stretched to their bounds.
    Rescaled,
    /// The same after a tanh.
    Squashed,
    /// The probability of each binary action.
    Probabilities,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Noise {
    /// The outputs are logits.
    Logits,
    /// Gaussian, with these log standard deviations.
    Fixed(Vec<f32>),
    /// Gaussian; the outputs' second half holds the log standard deviations.
    Predicted,
}

impl Head {
    /// Checks that a network with this many outputs fits.
    pub fn check(&self, outputs: usize) -> Result<()> {
        let plain = match &self.space {
            ActionSpace::Discrete(count) => *count,
            ActionSpace::MultiDiscrete(counts) => counts.iter().sum(),
            other => other.size(),
        };
        let needed = match (self.reading, &self.noise) {
            (Reading::Quantiles(quantiles), _) => plain * quantiles,
            (_, Some(Noise::Predicted)) => 2 * plain,
            (_, Some(Noise::Fixed(logs))) if logs.len() != plain => {
                refuse!("`log_std` has the wrong size")
            }
            _ => plain,
        };
        if outputs != needed {
            refuse!(
                "the network has {outputs} outputs, but the actions {} need {needed}",
                self.space
            );
        }
        Ok(())
    }

    /// Whether outputs must pass through [`Self::adjust`] before [`Self::decide`] reads them.
    pub fn adjusts_outputs(&self) -> bool {
        self.noise.is_some() || matches!(self.reading, Reading::Quantiles(_))
    }

    /// Adds one episode's noise to its outputs, and sums any quantiles into the first.
    pub fn adjust(&self, outputs: &mut [f32], rng: Option<&mut Rng>) {
        if let (Some(noise), Some(rng)) = (&self.noise, rng) {
            self.perturb(noise, outputs, rng);
        }
        if let ActionSpace::Discrete(count) = self.space {
            let (scores, later_quantiles) = outputs.split_at_mut(count);
            for quantile in later_quantiles.chunks_exact(count.max(1)) {
                scores.iter_mut().zip(quantile).for_each(|(sum, value)| *sum += value);
            }
        }
    }

    /// Writes an action for each row. It holds NaN if the outputs do.
    pub fn decide(&self, outputs: &Matrix, actions: &mut [f32]) {
        let size = self.space.size();
        let actions = &mut actions[..outputs.rows() * size];
        let rows = outputs.padded().chunks_exact(outputs.stride().max(1));
        let pairs = rows.zip(actions.chunks_exact_mut(size));
        match &self.space {
            // With its length known, the commonest choice needs no loop.
            ActionSpace::Discrete(2) => pairs.for_each(|(row, action)| action[0] = best(&row[..2])),
            ActionSpace::Discrete(count) => {
                pairs.for_each(|(row, action)| action[0] = best(&row[..*count]));
            }
            ActionSpace::MultiDiscrete(counts) => {
                for (row, action) in pairs {
                    let mut first = 0;
                    for (action, &count) in action.iter_mut().zip(counts) {
                        *action = best(&row[first..first + count]);
                        first += count;
                    }
                }
            }
            ActionSpace::MultiBinary(_) => {
                let even_odds = if self.reading == Reading::Probabilities { 0.5 } else { 0.0 };
                for (row, action) in pairs {
                    for (action, output) in action.iter_mut().zip(row) {
                        *action = best(&[even_odds, *output]);
                    }
                }
            }
            ActionSpace::Box { low, high } => {
                pairs.for_each(|(row, action)| action.copy_from_slice(&row[..size]));
                if self.reading == Reading::Squashed {
                    Activation::Tanh.apply(actions);
                }
                for action in actions.chunks_exact_mut(size) {
                    for (action, (&low, &high)) in action.iter_mut().zip(low.iter().zip(high)) {
                        *action = match self.reading {
                            Reading::Direct => action.clamp(low, high),
                            _ => low + 0.5 * (*action + 1.0) * (high - low),
                        };
                    }
                }
            }
        }
    }

    fn perturb(&self, noise: &Noise, outputs: &mut [f32], rng: &mut Rng) {
        match noise {
            // The largest of logit + Gumbel noise is a draw from the softmax.
            Noise::Logits => {
                let mut gumbel = || -libm::log(-libm::log(rng.unit().max(1e-300))) as f32;
                let binary = matches!(self.space, ActionSpace::MultiBinary(_));
                for logit in outputs {
                    *logit += if binary { gumbel() - gumbel() } else { gumbel() };
                }
            }
            Noise::Fixed(logs) => {
                outputs
                    .iter_mut()
                    .zip(logs)
                    .for_each(|(mean, &log)| *mean += exp(log) * rng.normal() as f32);
            }
            Noise::Predicted => {
                let (means, logs) = outputs.split_at_mut(outputs.len() / 2);
                for (mean, log) in means.iter_mut().zip(logs) {
                    // Stable-Baselines3's LOG_STD_MIN and LOG_STD_MAX.
                    *mean += exp(log.clamp(-20.0, 2.0)) * rng.normal() as f32;
                }
            }
        }
    }

    pub fn describe(&self) -> String {
        let how = match (self.reading, &self.space) {
            (Reading::Quantiles(count), _) => format!("the best mean of {count} quantiles"),
            (Reading::Squashed, _) => "tanh, then stretched to the bounds".into(),
            (Reading::Rescaled, _) => "stretched from ±1 to the bounds".into(),
            (_, ActionSpace::Box { .. }) => "clipped to the bounds".into(),
            _ => "the best score".into(),
        };
        if self.noise.is_some() { format!("with sampled noise: {how}") } else { how }
    }
}

/// The index of the first largest score.
#[inline]
fn best(scores: &[f32]) -> f32 {
    let (mut best, mut top, mut poisoned) = (0, f32::NEG_INFINITY, false);
    for (index, &score) in scores.iter().enumerate() {
        best = std::hint::select_unpredictable(score > top, index as u32, best);
        top = top.max(score);
        poisoned |= score.is_nan();
    }
    if poisoned { f32::NAN } else { best as f32 }
}
