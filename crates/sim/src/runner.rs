//! Runs many episodes side by side, so that the policy's matrix products stay large.

use crate::{Environment, Lane};
use falter_agent::{Memory, Policy, Workspace};
use falter_core::{
    FailureRule, Hooks, Judge, Result, Rollout, Runner, Space, StepHook, Transition, Trial,
};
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
    /// Whatever acts or watches at each step.
    pub hooks: Option<Arc<dyn Hooks>>,
}

/// An episode in flight.
struct Playing<'a> {
    /// The position of its trial in the batch.
    index: usize,
    lane: Lane,
    hook: Option<Box<dyn StepHook + 'a>>,
    /// Whether its row of the batch already has the observation, from when the hook watched it.
    has_observed: bool,
}

impl Playing<'_> {
    /// Writes what the agent sees.
    fn observe(&mut self, observation: &mut [f64]) {
        if !self.has_observed {
            self.lane.simulation.observe(observation);
        }
        if let Some(hook) = &mut self.hook {
            hook.change_observation(observation);
        }
    }

    /// Takes one step. The agent has acted on `observation`, so that may be overwritten.
    #[inline]
    fn step(&mut self, action: &mut [f32], observation: &mut [f64]) {
        let Some(hook) = &mut self.hook else {
            self.lane.step(action);
            return;
        };
        hook.change_action(action);
        let reward = self.lane.step(action);
        let simulation = &self.lane.simulation;
        self.has_observed = hook.reads_observations();
        if self.has_observed {
            simulation.observe(observation);
        }
        hook.watch(&Transition { observation, reward, supplied: simulation.state(), info: &[] });
    }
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

    fn equip(&mut self, rule: &FailureRule, hooks: Arc<dyn Hooks>) -> Result<()> {
        self.judge = self.judge.with_hooks(rule)?;
        self.hooks = Some(hooks);
        Ok(())
    }

    fn judge(&self) -> Option<&Judge> {
        Some(&self.judge)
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
        let mut lanes: Vec<Playing> = Vec::new();
        let mut memories: Vec<Memory> = Vec::new();
        let (mut workspace, mut finished) = (Workspace::default(), Vec::new());
        let (mut meter, mut trails) = (self.coverage.clone().map(Meter::new), Vec::new());
        loop {
            while lanes.len() < capacity && next.load(Ordering::Relaxed) < trials.len() {
                let index = next.fetch_add(1, Ordering::Relaxed);
                if let Some(trial) = trials.get(index) {
                    let lane = Lane::new(self.environment, &trial.scenario);
                    let hook = self.hooks.as_ref().map(|hooks| hooks.begin(trial));
                    lanes.push(Playing { index, lane, hook, has_observed: false });
                    memories.push(self.policy.begin(trial.seed));
                    trails.extend(meter.as_ref().map(Meter::begin));
                }
            }
            if lanes.is_empty() {
                return finished;
            }
            for (playing, out) in
                lanes.iter_mut().zip(observations.chunks_exact_mut(observation_size))
            {
                playing.observe(out);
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
                let playing = &mut lanes[position];
                let observation =
                    &mut observations[position * observation_size..][..observation_size];
                let action = &mut actions[position * action_size..][..action_size];
                let mut rollout = if action.iter().any(|value| value.is_nan()) {
                    let mut broken = Rollout::broken("the agent's action is not a number");
                    self.judge.judge(&self.space, &trials[playing.index], &mut broken);
                    broken
                } else {
                    playing.step(action, observation);
                    if !playing.lane.is_over() {
                        continue;
                    }
                    self.conclude(&trials[playing.index], playing)
                };
                if let Some(meter) = &mut meter {
                    let trail = trails.swap_remove(position);
                    rollout.coverage = pack(&meter.finish(trail, trails.is_empty()));
                }
                finished.push((playing.index, rollout));
                lanes.swap_remove(position);
                if let Some(moved) = lanes.get_mut(position) {
                    moved.has_observed = false;
                }
                memories.swap_remove(position);
            }
        }
    }

    fn conclude(&self, trial: &Trial, playing: &mut Playing) -> Rollout {
        let mut rollout = playing.lane.rollout(self.judge.has_condition());
        if let Some(hook) = &mut playing.hook {
            hook.finish(&mut rollout);
        }
        self.judge.judge(&self.space, trial, &mut rollout);
        if rollout.failed() || self.record_passes {
            let mut trajectory = playing.lane.trajectory();
            trajectory.signals =
                playing.hook.as_ref().and_then(|hook| hook.signals()).map(Box::new);
            rollout.trajectory = Some(trajectory);
        }
        rollout
    }
}
