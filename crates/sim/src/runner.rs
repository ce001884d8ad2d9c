//! Runs many episodes side by side, so that the policy's matrix products stay large.

use crate::{Environment, Lane};
use falter_agent::{Memory, Policy, Workspace};
use falter_core::{
    FailureRule, Hooks, Judge, Result, Rollout, Runner, Space, StepHook, Transition, Trial,
};
use falter_coverage::{Meter, Plan, action_class, unpack};
use rayon::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

/// Episodes in flight on one thread. More would push a layer's activations out of the cache. The
/// kernels take 6 or 8 rows at a time, and a row that is left over is slow.
const LANES: usize = 120;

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
}

impl Playing<'_> {
    /// Writes what the agent sees first.
    fn observe(&mut self, observation: &mut [f64]) {
        self.lane.simulation.observe(observation);
        if let Some(hook) = &mut self.hook {
            hook.change_observation(observation);
        }
    }

    /// Takes one step, and writes what the agent sees next. It says whether the episode is over.
    #[inline]
    fn step(&mut self, action: &mut [f32], observation: &mut [f64]) -> bool {
        let Some(hook) = &mut self.hook else {
            self.lane.step_and_observe(action, observation);
            return self.lane.is_over();
        };
        hook.change_action(action);
        let reward = self.lane.step_and_observe(action, observation);
        let supplied = self.lane.simulation.state();
        hook.watch(&Transition { observation, reward, supplied, info: &[] });
        if !self.lane.is_over() {
            hook.change_observation(observation);
        }
        self.lane.is_over()
    }
}

impl Runner for NativeRunner {
    fn run(&mut self, trials: &[Trial]) -> Result<Vec<Rollout>> {
        let (threads, next) = (self.pool.current_num_threads(), AtomicUsize::new(0));
        let lanes = trials.len().div_ceil(threads).min(LANES);
        let rollouts: Vec<_> = trials.iter().map(|_| OnceLock::new()).collect();
        let drive = |_| self.drive(trials, &next, lanes, &rollouts);
        self.pool.install(|| (0..threads).into_par_iter().for_each(drive));
        Ok(rollouts.into_iter().map(|slot| slot.into_inner().unwrap_or_default()).collect())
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
        rollouts: &[OnceLock<Rollout>],
    ) {
        let (observation_size, action_size) =
            (self.policy.observation_size(), self.policy.action_size());
        let mut observations = vec![0.0; capacity * observation_size];
        let mut actions = vec![0.0; capacity * action_size];
        let mut queue = std::iter::from_fn(|| {
            let index = next.fetch_add(1, Ordering::Relaxed);
            Some((index, trials.get(index)?))
        });
        let hook_for = |trial| self.hooks.as_ref().map(|hooks| hooks.begin(trial));
        let (mut lanes, mut memories): (Vec<Playing>, Vec<Memory>) = (Vec::new(), Vec::new());
        let (mut meter, mut trails) = (self.coverage.clone().map(Meter::new), Vec::new());
        let mut workspace = Workspace::default();
        let rows = observations.chunks_exact_mut(observation_size);
        for (observation, (index, trial)) in rows.zip(&mut queue) {
            let lane = Lane::new(self.environment, &trial.scenario);
            let mut playing = Playing { index, lane, hook: hook_for(trial) };
            playing.observe(observation);
            lanes.push(playing);
            memories.push(self.policy.begin(trial.seed));
            trails.extend(meter.as_ref().map(Meter::begin));
        }
        let mut ended = Vec::new();
        while !lanes.is_empty() {
            self.policy.act(&observations, &mut memories, &mut actions, &mut workspace);
            if let Some(meter) = &mut meter {
                meter.observe(&workspace.activations(), &mut trails, |lane| {
                    action_class(
                        self.policy.action_space(),
                        &actions[lane * action_size..][..action_size],
                    )
                });
            }
            let has_nan = actions.iter().fold(false, |found, value| found | value.is_nan());
            let rows = observations.chunks_exact_mut(observation_size);
            let rows = rows.zip(actions.chunks_exact_mut(action_size));
            for (position, (playing, (observation, action))) in
                lanes.iter_mut().zip(rows).enumerate()
            {
                let is_broken = has_nan && action.iter().any(|value| value.is_nan());
                if is_broken || playing.step(action, observation) {
                    ended.push((position, is_broken));
                }
            }
            // Backwards, so that a lane that is moved into a gap is one that goes on.
            for (position, is_broken) in ended.drain(..).rev() {
                let (is_last, playing) = (lanes.len() == 1, &mut lanes[position]);
                let trial = &trials[playing.index];
                let mut rollout =
                    if is_broken { self.broken(trial) } else { self.conclude(trial, playing) };
                if let Some(meter) = &mut meter {
                    rollout.coverage = meter.finish_packed(&mut trails[position], is_last);
                }
                rollouts[playing.index].get_or_init(|| rollout);
                let row = position * observation_size;
                if let Some((index, trial)) = queue.next() {
                    playing.lane.restart(self.environment, &trial.scenario);
                    (playing.index, playing.hook) = (index, hook_for(trial));
                    playing.observe(&mut observations[row..][..observation_size]);
                    memories[position] = self.policy.begin(trial.seed);
                } else {
                    lanes.swap_remove(position);
                    memories.swap_remove(position);
                    if meter.is_some() {
                        trails.swap_remove(position);
                    }
                    let last = lanes.len() * observation_size;
                    observations.copy_within(last..last + observation_size, row);
                }
            }
        }
    }

    fn broken(&self, trial: &Trial) -> Rollout {
        let mut rollout = Rollout::broken("the agent's action is not a number");
        self.judge.judge(&self.space, trial, &mut rollout);
        rollout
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
