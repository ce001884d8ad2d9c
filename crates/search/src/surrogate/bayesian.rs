//! Bayes by backprop (Blundell et al., 2015). Each parameter is N(μ, σ²), with the prior N(0, 1).

use super::network::Committee;
use super::training::Minibatches;
use super::{Examples, Schedule};
use falter_core::{Rng, Stream};
use falter_nn::{Adam, Mlp, exp};

const INITIAL_LOG_SIGMA: f32 = -4.0;
/// log σ has further to go than μ, so it learns this many times faster.
const SIGMA_HASTE: f32 = 2.0;

#[derive(Clone)]
struct Posterior {
    mean: Mlp,
    log_sigma: Mlp,
}

impl Posterior {
    fn sample(&self, network: &mut Mlp, rng: &mut Rng) {
        let sources = self.mean.parameters().zip(self.log_sigma.parameters());
        for (drawn, (mean, log_sigma)) in network.parameters_mut().zip(sources) {
            for row in 0..drawn.rows() {
                for (drawn, (mean, &log_sigma)) in
                    drawn.row_mut(row).iter_mut().zip(mean.row(row).iter().zip(log_sigma.row(row)))
                {
                    *drawn = mean + exp(log_sigma) * rng.normal() as f32;
                }
            }
        }
    }

    /// Turns the likelihood's gradient at a sampled network into the loss's gradients for μ and
    /// log σ. The loss adds KL = (μ² + σ² − 1)/2 − log σ, times `prior_share`.
    fn gradients(
        &self,
        sampled: &Mlp,
        prior_share: f32,
        of_mean: &mut Mlp,
        of_log_sigma: &mut Mlp,
    ) {
        let sources =
            self.mean.parameters().zip(self.log_sigma.parameters()).zip(sampled.parameters());
        for ((of_mean, of_log_sigma), ((mean, log_sigma), sampled)) in
            of_mean.parameters_mut().zip(of_log_sigma.parameters_mut()).zip(sources)
        {
            let outputs = of_mean.padded_mut().iter_mut().zip(of_log_sigma.padded_mut());
            let inputs = mean.padded().iter().zip(log_sigma.padded()).zip(sampled.padded());
            falter_nn::vectorised(
                #[inline(always)]
                || {
                    for ((of_mean, of_log_sigma), ((mean, log_sigma), sampled)) in
                        outputs.zip(inputs)
                    {
                        *of_log_sigma = *of_mean * (sampled - mean)
                            + prior_share * (exp(2.0 * log_sigma) - 1.0);
                        *of_mean += prior_share * mean;
                    }
                },
            );
        }
    }
}

/// A posterior in training.
#[derive(Clone)]
pub struct Variational {
    posterior: Posterior,
    /// Below 1, the posterior is a tempered one.
    prior_weight: f32,
    optimisers: [Adam; 2],
    /// Room for a sampled network, and the gradients of μ and log σ.
    scratch: [Mlp; 3],
}

impl Variational {
    pub fn new(widths: &[usize], rng: &mut Rng) -> Self {
        let zeros = Mlp::zeros(widths);
        let mut posterior =
            Posterior { mean: Mlp::random(widths, || rng.unit() as f32), log_sigma: zeros.clone() };
        posterior
            .log_sigma
            .parameters_mut()
            .for_each(|matrix| matrix.padded_mut().fill(INITIAL_LOG_SIGMA));
        Self {
            posterior,
            prior_weight: 1.0,
            optimisers: [0; 2].map(|_| Adam::new(&zeros, 0.0)),
            scratch: [0; 3].map(|_| zeros.clone()),
        }
    }

    /// Learns from the next minibatch, at these rates for μ and log σ.
    pub fn step(&mut self, batches: &mut Minibatches, rates: [f32; 2], rng: &mut Rng) {
        let ([mean_adam, sigma_adam], [sampled, of_mean, of_log_sigma]) =
            (&mut self.optimisers, &mut self.scratch);
        [mean_adam.rate, sigma_adam.rate] = rates;
        self.posterior.sample(sampled, rng);
        batches.gradient(sampled, of_mean, rng);
        let prior_share = self.prior_weight / batches.count() as f32;
        self.posterior.gradients(sampled, prior_share, of_mean, of_log_sigma);
        mean_adam.step(&mut self.posterior.mean, of_mean);
        sigma_adam.step(&mut self.posterior.log_sigma, of_log_sigma);
    }

    pub fn draw(&self, count: usize, rng: &mut Rng) -> Vec<Mlp> {
        let mut networks = vec![self.scratch[0].clone(); count];
        networks.iter_mut().for_each(|network| self.posterior.sample(network, rng));
        networks
    }
}

pub fn fit(examples: &Examples, schedule: &Schedule, seed: u64) -> Committee {
    let scaler = schedule.scaler(&examples.inputs);
    let (scaled, mut rng) = (scaler.apply(&examples.inputs), Rng::new(seed, Stream::Surrogate, 0));
    let mut variational = Variational::new(&schedule.widths(examples.inputs.columns()), &mut rng);
    variational.prior_weight = schedule.prior_weight;
    let mut batches = schedule.minibatches(examples, &scaled);
    // The prior guards against overfitting, so few examples get as many steps as many do.
    for step in 0..schedule.max_steps {
        let rate = schedule.rate_at(step, schedule.max_steps);
        variational.step(&mut batches, [rate, SIGMA_HASTE * rate], &mut rng);
        schedule.shrink_inputs(&mut variational.posterior.mean, rate);
    }
    Committee { networks: variational.draw(schedule.samples, &mut rng), scaler }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One weight with the likelihood loss w²/2, differentiated by hand.
    #[test]
    fn gradients_match_the_closed_form() {
        let with_weight = |weight: f32| {
            let mut network = Mlp::zeros(&[1, 1]);
            network.layers[0].weights.row_mut(0)[0] = weight;
            network
        };
        let (mean, sigma, noise, share) = (0.7, 0.5f32, -1.2, 0.1);
        let weight = mean + sigma * noise;
        let posterior = Posterior { mean: with_weight(mean), log_sigma: with_weight(sigma.ln()) };
        let (mut of_mean, mut of_log_sigma) = (with_weight(weight), with_weight(0.0));
        posterior.gradients(&with_weight(weight), share, &mut of_mean, &mut of_log_sigma);
        let read = |network: &Mlp| network.layers[0].weights.row(0)[0];
        assert!((read(&of_mean) - (weight + share * mean)).abs() < 1e-6);
        assert!(
            (read(&of_log_sigma) - (weight * noise * sigma + share * (sigma * sigma - 1.0))).abs()
                < 1e-6
        );
    }
}
