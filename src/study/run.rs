//! One method with one seed, and what a study keeps of it.

use crate::job::campaign::ERRORS_AT_START;
use crate::method::{Ground, Method};
use falter_core::{Episode, Error, Request, Result, Runner, Thinned, Trajectory};
use falter_store::Tally;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::time::{Duration, Instant};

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

impl Run {
    /// `signals` are the places in a state that a path keeps; all of them if it is empty.
    pub fn play(
        method: &Method,
        seed: u64,
        budget: u64,
        signals: &[usize],
        ground: &Ground,
        runner: &mut dyn Runner,
    ) -> Result<Self> {
        let started = Instant::now();
        let (mut strategy, mut tally) = (method.start(ground, seed)?, Tally::default());
        let (mut failures, mut discoveries, mut kept) =
            (Vec::new(), Vec::new(), Thinned::new(MAX_KEPT));
        while tally.episodes < budget {
            let limit = (budget - tally.episodes) as usize;
            // With no clock to heed, batches may be as large as a strategy likes.
            let request = Request {
                first_index: tally.episodes,
                limit,
                time_left: None,
                trial_cost: Some(Duration::from_millis(1)),
            };
            let mut trials = strategy.ask(&request, runner)?;
            trials.truncate(limit);
            let mut episodes = Vec::new();
            for (rollout, trial) in runner.run(&trials)?.into_iter().zip(trials) {
                let episode = Episode { index: tally.episodes, trial, rollout };
                discoveries.extend(
                    tally.add(episode.trial.purpose, &episode.rollout).then_some(episode.index),
                );
                if episode.rollout.failed() {
                    kept.try_offer(|| Ok(Failure::of(&episode, signals, ground)))?;
                    failures.push(episode.index);
                }
                episodes.push(episode);
            }
            strategy.tell(&episodes);
            if let Some((_, message)) = tally
                .first_error
                .as_ref()
                .filter(|_| tally.all_broke() && tally.errors >= budget.min(ERRORS_AT_START))
            {
                return Err(Error::every_episode_broke(message));
            }
        }
        let (errors, unjudged, seconds) =
            (tally.errors, tally.unjudged, started.elapsed().as_secs_f64());
        Ok(Self { errors, unjudged, seconds, failures, discoveries, kept: kept.items })
    }
}

impl Failure {
    fn of(Episode { trial, rollout, .. }: &Episode, signals: &[usize], ground: &Ground) -> Self {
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
            scenario: ground.space.to_json(&trial.scenario),
            seed: trial.seed,
            kind: rollout.kind.clone(),
            input: match ground.space.is_only_a_seed() {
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
