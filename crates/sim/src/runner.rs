//! Runs many episodes side by side, so that the policy's matrix products stay large.

use crate::{Environment, Lane};
use falter_agent::{Memory, Policy, Workspace};
use falter_core::{Judge, Result, Rollout, Runner, Space, Trial};
use falter_coverage::{Meter, Plan, action_class, pack, unpack};
use rayon::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Episodes in flight on one thread. More would push a layer's activations out of the cache.
const LANES: usize = 96;

pub struct NativeRunner {
    pub environment: &'static Environment,
    pub space: Space,
    pub policy: Policy,
    pub judge: Judge,
    pub pool: Arc<rayon::ThreadPool>,
    /// Failures always keep their trajectories.
    pub record_passes: bool,
    pub coverage: Option<Arc<Plan>>,
}

impl Runner for NativeRunner {
    fn run(&mut self, trials: &[Trial]) -> Result<Vec<Rollout>> {
        let (threads, next) = (self.pool.current_num_threads(), AtomicUsize::new(0));
        let lanes = trials.len().div_ceil(threads).min(LANES);
        let shares = (0..threads).into_par_iter().map(|_| self.drive(trials, &next, lanes));
        let shares: Vec<_> = self.pool.install(|| shares.collect());
        let mut rollouts = vec![Rollout::default(); trials.len()];
        for (index, rollout) in shares.into_iter().flatten() {
            rollouts[index] = rollout;
        }
        Ok(rollouts)
    }

    fn width(&self) -> usize {
        LANES * self.pool.current_num_threads()
    }

    fn layers(&self) -> Result<Vec<usize>> {
        Ok(self.policy.layers().to_vec())
    }

    fn watch(&mut self, plan: &[u8]) -> Result<()> {
        self.coverage = Some(Arc::new(unpack(plan)?));
        Ok(())
    }
}

impl NativeRunner {
    /// Takes trials from the shared queue until none is left, refilling each lane as it ends.
    fn drive(
        &self,
        trials: &[Trial],
        next: &AtomicUsize,
        capacity: usize,
    ) -> Vec<(usize, Rollout)> {
        let (observation_size, action_size) =
            (self.policy.observation_size(), self.policy.action_size());
        let mut observations = vec![0.0; capacity * observation_size];
        let mut actions = vec![0.0; capacity * action_size];
        let (mut lanes, mut memories): (Vec<(usize, Lane)>, Vec<Memory>) = Default::default();
        let (mut workspace, mut finished) = (Workspace::default(), Vec::new());
        let (mut meter, mut trails) = (self.coverage.clone().map(Meter::new), Vec::new());
        loop {
            while lanes.len() < capacity && next.load(Ordering::Relaxed) < trials.len() {
                let index = next.fetch_add(1, Ordering::Relaxed);
                if let Some(trial) = trials.get(index) {
                    lanes.push((index, Lane::new(self.environment, &trial.scenario)));
                    memories.push(self.policy.begin(trial.seed));
                    trails.extend(meter.as_ref().map(Meter::begin));
                }
            }
            if lanes.is_empty() {
                return finished;
            }
            for ((_, lane), out) in
                lanes.iter().zip(observations.chunks_exact_mut(observation_size))
            {
                lane.simulation.observe(out);
            }
            self.policy.act(&observations, &mut memories, &mut actions, &mut workspace);
            if let Some(meter) = &mut meter {
                meter.observe(&workspace.activations(), &mut trails, |lane| {
                    action_class(
                        self.policy.action_space(),
                        &actions[lane * action_size..][..action_size],
                    )
                });
            }
            // Backwards, so that a lane moved into a gap has already stepped.
            for position in (0..lanes.len()).rev() {
                let (index, lane) = &mut lanes[position];
                let action = &actions[position * action_size..][..action_size];
                let mut rollout = if action.iter().any(|value| value.is_nan()) {
                    Rollout::broken("the agent's action is not a number")
                } else {
                    lane.step(action);
                    if !lane.is_over() {
                        continue;
                    }
                    self.conclude(&trials[*index], lane)
                };
                if let Some(meter) = &mut meter {
                    let trail = trails.swap_remove(position);
                    rollout.coverage = pack(&meter.finish(trail, trails.is_empty()));
                }
                finished.push((*index, rollout));
                lanes.swap_remove(position);
                memories.swap_remove(position);
            }
        }
    }

    fn conclude(&self, trial: &Trial, lane: &Lane) -> Rollout {
        let mut rollout = lane.rollout(self.judge.has_condition());
        self.judge.judge(&self.space, trial, &mut rollout);
        rollout.trajectory = (rollout.failed() || self.record_passes).then(|| lane.trajectory());
        rollout
    }
}
