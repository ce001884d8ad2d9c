//! One method with one seed, and what a study keeps of it.

use falter_core::{Episode, Result, Space, Thinned, Trajectory};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashSet;

/// Diversity reads at most this many of a run's failures, evenly spaced.
const MAX_KEPT: usize = 250;

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub errors: u64,
    pub unjudged: u64,
    pub seconds: f64,
    /// The index of each failure, and of each kind's first.
    pub failures: Vec<u64>,
    pub discoveries: Vec<u64>,
    pub kept: Vec<Failure>,
}

#[derive(Serialize, Deserialize)]
pub struct Failure {
    scenario: Value,
    seed: u64,
    kind: Option<String>,
    /// The raw encoding.
    pub input: Vec<f64>,
    /// States, each with the step that it follows.
    pub path: Vec<(u32, Vec<f32>)>,
}

/// Builds a [`Run`] from its episodes as they come.
pub struct RunRecorder<'a> {
    space: &'a Space,
    /// The places in a state that a path keeps; all of them if it is empty.
    signals: &'a [usize],
    kinds: HashSet<Option<String>>,
    failures: Vec<u64>,
    discoveries: Vec<u64>,
    kept: Thinned<Failure>,
}

impl<'a> RunRecorder<'a> {
    pub fn new(space: &'a Space, signals: &'a [usize]) -> Self {
        Self {
            space,
            signals,
            kinds: HashSet::new(),
            failures: Vec::new(),
            discoveries: Vec::new(),
            kept: Thinned::new(MAX_KEPT),
        }
    }

    pub fn add(&mut self, episode: &Episode) -> Result<()> {
        if !episode.rollout.failed() {
            return Ok(());
        }
        self.failures.push(episode.index);
        if self.kinds.insert(episode.rollout.kind.clone()) {
            self.discoveries.push(episode.index);
        }
        self.kept.try_offer(|| Ok(Failure::of(episode, self.signals, self.space)))
    }

    pub fn finish(self, errors: u64, unjudged: u64, seconds: f64) -> Run {
        let Self { failures, discoveries, kept, .. } = self;
        Run { errors, unjudged, seconds, failures, discoveries, kept: kept.items }
    }
}

impl Failure {
    fn of(Episode { trial, rollout, .. }: &Episode, signals: &[usize], space: &Space) -> Self {
        let kept = |state: &[f32]| {
            let places = state
                .iter()
                .enumerate()
                .filter(|(place, _)| signals.is_empty() || signals.contains(place));
            places.map(|(_, &value)| if value.is_finite() { value } else { 0.0 }).collect()
        };
        let path = |trajectory: &Trajectory| {
            trajectory.steps.iter().copied().zip(trajectory.states().map(kept)).collect()
        };
        Self {
            scenario: space.to_json(&trial.scenario),
            seed: trial.seed,
            kind: rollout.kind.clone(),
            input: match space.is_only_a_seed() {
                true => rollout
                    .start
                    .iter()
                    .map(|&value| if value.is_finite() { value.into() } else { 0.0 })
                    .collect(),
                false => trial.scenario.0.clone(),
            },
            path: rollout.trajectory.as_ref().map(path).unwrap_or_default(),
        }
    }
}
