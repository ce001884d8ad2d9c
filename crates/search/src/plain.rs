//! Strategies that learn nothing. Their trials do not depend on how they are batched.

use falter_core::{
    Episode, Purpose, Request, Result, Rng, Runner, Scenario, Space, Strategy, Stream, Trial,
};
use rayon::ThreadPool;
use rayon::prelude::*;
use std::sync::Arc;

/// A batch aims to take this long, in seconds: little is lost with it, and its tail is short.
const BATCH_SECONDS: f64 = 0.4;
const MAX_BATCH: usize = 8192;

fn batch_size(request: &Request, runner: &dyn Runner) -> usize {
    let Some(cost) = request.trial_cost else { return runner.width().min(request.limit) };
    let trials_in = |seconds: f64| (seconds / cost.as_secs_f64().max(1e-9)) as usize;
    // Batches shrink towards the end, since nothing is played while the last one is stored.
    let largest = MAX_BATCH.min(request.limit / 2);
    let size = trials_in(BATCH_SECONDS).min(largest).max(8 * runner.width());
    let fitting =
        request.time_left.map_or(size, |left| trials_in(left.as_secs_f64()).max(runner.width()));
    size.min(fitting).min(request.limit)
}

/// Draws from the space's distribution.
pub struct Random {
    pub space: Space,
    pub seed: u64,
    pub pool: Arc<ThreadPool>,
}

impl Random {
    /// The run's random trial of that number.
    pub fn trial(space: &Space, seed: u64, number: u64) -> Result<Trial> {
        Ok(space.trial(Self::scenario(space, seed, number)?, seed, number, Purpose::Random))
    }

    pub fn scenario(space: &Space, seed: u64, number: u64) -> Result<Scenario> {
        space.sample(&mut Rng::new(seed, Stream::Scenario, number))
    }
}

impl Strategy for Random {
    fn ask(&mut self, request: &Request, runner: &mut dyn Runner) -> Result<Vec<Trial>> {
        let offsets = (0..batch_size(request, runner)).into_par_iter();
        let trials = offsets
            .map(|offset| Self::trial(&self.space, self.seed, request.first_index + offset as u64));
        self.pool.install(|| trials.collect())
    }

    fn tell(&mut self, _episodes: &[Episode]) -> Result<()> {
        Ok(())
    }
}

/// Hands out the given trials in order.
pub struct Listed(pub Vec<Trial>);

impl Strategy for Listed {
    fn ask(&mut self, request: &Request, runner: &mut dyn Runner) -> Result<Vec<Trial>> {
        let left = &self.0[request.first_index as usize..];
        Ok(left[..batch_size(request, runner).min(left.len())].to_vec())
    }

    fn tell(&mut self, _episodes: &[Episode]) -> Result<()> {
        Ok(())
    }
}
