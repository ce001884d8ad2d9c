//! The episodes that the search learns from. It holds a bounded number, and follows from the
//! episodes told and nothing else, so no checkpoint has to store it.

use super::axes::Axes;
use falter_core::{Episode, Scenario, Verdict};
use serde_json::Value;

/// With this many samples, every second one of the older half is forgotten.
const CAPACITY: usize = 4000;
/// Of a large batch, it keeps this many leading episodes, which are those with a part in an
/// investigation. Of the rest it keeps as many again: failures, and then the lowest margins.
pub const KEPT_OF_A_BATCH: usize = 128;
/// The overall margin, and those of this many rules less one.
const MOST_MARGINS: usize = 9;

pub struct Sample {
    /// How many episodes were told before it.
    pub id: u64,
    /// Its episode's index in the run.
    pub index: u64,
    pub scenario: Scenario,
    pub start: Vec<f32>,
    pub point: Vec<f64>,
    pub seed: u64,
    pub failed: bool,
    /// The overall margin, and then each rule's.
    margins: Vec<Option<f64>>,
    /// Whether it was made without copying another episode, and so is evidence of its own.
    pub is_fresh: bool,
}

impl Sample {
    /// Channel 0 is the overall margin, and each rule has one of the others.
    pub fn margin(&self, channel: usize) -> Option<f64> {
        self.margins.get(channel).copied().flatten()
    }
}

#[derive(Default)]
pub struct Memory {
    /// In the order told.
    pub samples: Vec<Sample>,
    /// How many episodes it has been told.
    pub told: u64,
    /// How many of those had a verdict.
    pub judged: u64,
    rules: Vec<String>,
}

impl Memory {
    pub fn channels(&self) -> usize {
        1 + self.rules.len()
    }

    pub fn get(&self, id: u64) -> Option<&Sample> {
        let place = self.samples.binary_search_by_key(&id, |sample| sample.id).ok()?;
        Some(&self.samples[place])
    }

    /// The samples from this id on.
    pub fn since(&self, id: u64) -> &[Sample] {
        &self.samples[self.samples.partition_point(|sample| sample.id < id)..]
    }

    pub fn add(&mut self, episodes: &[Episode], axes: &Axes) {
        if self.samples.len() >= CAPACITY {
            let older = self.samples.len() / 2;
            let mut places = 0..;
            self.samples.retain(|_| places.next().is_some_and(|at| at >= older || at % 2 == 0));
        }
        let room = (CAPACITY / 2).saturating_sub(self.samples.len()).max(2 * KEPT_OF_A_BATCH);
        for place in worth_keeping(episodes, room) {
            let Episode { index, trial, rollout } = &episodes[place];
            let mut margins = vec![rollout.margin];
            margins.extend(self.rule_margins(rollout.notes.get("margins")));
            self.samples.push(Sample {
                id: self.told + place as u64,
                index: *index,
                scenario: trial.scenario.clone(),
                start: rollout.start.clone(),
                point: axes.point(&trial.scenario, &rollout.start),
                seed: trial.seed,
                failed: rollout.failed(),
                margins,
                is_fresh: trial.parent.is_none() && trial.repeat == 0,
            });
        }
        self.told += episodes.len() as u64;
        self.judged += episodes.iter().filter(|one| one.rollout.verdict.is_judged()).count() as u64;
    }

    /// Places every sample on new axes.
    pub fn project(&mut self, axes: &Axes) {
        for sample in &mut self.samples {
            sample.point = axes.point(&sample.scenario, &sample.start);
        }
    }

    fn rule_margins(&mut self, by_name: Option<&Value>) -> Vec<Option<f64>> {
        let Some(by_name) = by_name.and_then(Value::as_object) else { return Vec::new() };
        for name in by_name.keys() {
            if self.channels() < MOST_MARGINS && !self.rules.contains(name) {
                self.rules.push(name.clone());
            }
        }
        self.rules.iter().map(|name| by_name.get(name)?.as_f64()).collect()
    }
}

/// The places, in order, of at most `room` episodes. An error says nothing about the agent.
fn worth_keeping(episodes: &[Episode], room: usize) -> Vec<usize> {
    let rollout = |place: usize| &episodes[place].rollout;
    let mut places: Vec<usize> =
        (0..episodes.len()).filter(|&place| rollout(place).verdict != Verdict::Error).collect();
    if places.len() <= room {
        return places;
    }
    places.retain(|&place| episodes[place].trial.repeat == 0);
    let rest = places.split_off(KEPT_OF_A_BATCH.min(places.len()));
    let (failures, mut passes): (Vec<usize>, Vec<usize>) =
        rest.into_iter().partition(|&place| rollout(place).failed());
    let each = (room - places.len()) / 2;
    let margin = |place: usize| rollout(place).margin.unwrap_or(f64::INFINITY);
    passes.sort_by(|&a, &b| margin(a).total_cmp(&margin(b)));
    places.extend(failures.iter().step_by(failures.len().div_ceil(each).max(1)));
    places.extend(passes.iter().take(each));
    places.sort_unstable();
    places
}
