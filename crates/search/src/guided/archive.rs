//! What the guided strategy remembers. A batch reads a bounded part of it.

use super::coding;
use super::combinations::{Catalogue, Combination};
use falter_core::{Episode, PastEpisode, Rng, Scenario, Space, Verdict};
use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

/// How many of the latest failures, and of the latest passes, are kept.
const RECENT: usize = 2048;
/// How many of each kind's latest failures are kept.
const EXEMPLARS: usize = 3;
/// How many of the episodes with the lowest margins are kept.
const NEAR_MISSES: usize = 48;
/// How many passes the search may spend on closing in on a failure.
const PATIENCE: usize = 80;
/// The history loses weight by a factor of e with this many of the run's own failures.
const HISTORY_FADES: f32 = 100.0;
const PAST_FAILURES: usize = 768;
const PAST_PASSES: usize = 8192;

pub struct Known {
    /// `None` in the history.
    pub index: Option<u64>,
    pub scenario: Scenario,
    pub code: Vec<f32>,
    pub margin: Option<f64>,
    pub kind: Option<usize>,
    pub was_bred: bool,
    /// How much it says about today's agent, from 0 to 1.
    pub relevance: f32,
}

pub struct Kind {
    pub combination: Combination,
    pub count: u32,
    pub exemplars: VecDeque<Arc<Known>>,
    /// Episodes made from its exemplars, less a credit for each that found a new kind.
    pub tries: f32,
}

#[derive(Default)]
pub struct Archive {
    pub kinds: Vec<Kind>,
    pub catalogue: Catalogue,
    pub failure_count: u64,
    /// Whether every failure is worth the same.
    pub ignores_kinds: bool,
    /// A moving average of the share of failures whose kind was already known.
    pub staleness: f32,
    kind_numbers: HashMap<String, usize>,
    /// The kind of each exemplar, by its episode's index.
    parents: HashMap<u64, usize>,
    pub failures: VecDeque<Arc<Known>>,
    pub passes: VecDeque<Arc<Known>>,
    /// The lowest margin first.
    pub near_misses: Vec<Arc<Known>>,
    pub past_failures: Vec<Arc<Known>>,
    pub past_passes: Vec<Arc<Known>>,
    /// Fingerprints of the scenarios run.
    pub tried: HashSet<u64>,
}

impl Archive {
    pub fn with_history(space: &Space, history: &[PastEpisode], rng: &mut Rng) -> Self {
        let latest = history.iter().filter_map(|past| past.progress).fold(0.0, f64::max);
        // An agent early in training fails everywhere, which says little about the finished one.
        let relevance = |past: &PastEpisode| match past.progress {
            Some(progress) if latest > 0.0 => (1.5 * progress / latest).clamp(0.0, 1.0).powi(2),
            _ => 1.0,
        };
        let mut keep = |failed: bool, most: usize| {
            let mut kept: Vec<_> = history
                .iter()
                .filter(|past| past.failed == failed && relevance(past) > 0.04)
                .collect();
            let known = |past: &&PastEpisode| {
                let (scenario, code) = (past.scenario.clone(), coding::code(space, &past.scenario));
                Arc::new(Known {
                    index: None,
                    scenario,
                    code,
                    margin: None,
                    kind: None,
                    was_bred: false,
                    relevance: relevance(past) as f32,
                })
            };
            rng.choose(&mut kept, most).iter().map(known).collect()
        };
        Self {
            past_failures: keep(true, PAST_FAILURES),
            past_passes: keep(false, PAST_PASSES),
            ..Self::default()
        }
    }

    /// Whether low margins go with failures. A return says nothing where the rule ignores it.
    pub fn margins_help(&self) -> bool {
        let margins = |episodes: &VecDeque<Arc<Known>>| {
            let latest: Vec<f64> =
                episodes.iter().rev().take(64).filter_map(|known| known.margin).collect();
            latest.iter().sum::<f64>() / latest.len() as f64
        };
        self.failures.is_empty() || margins(&self.failures) < margins(&self.passes)
    }

    pub fn has_failures(&self) -> bool {
        !self.failures.is_empty() || !self.past_failures.is_empty()
    }

    /// How much the history still counts, from 1 down, as the run's own failures come in.
    pub fn history_weight(&self) -> f32 {
        libm::expf(-(self.failure_count as f32) / HISTORY_FADES)
    }

    /// While there are few kinds: passes that were near a failure, and have led to none.
    /// Keeping away from them gets the search out of a local minimum of the margin.
    pub fn dead_ends(&self) -> impl Iterator<Item = &Known> {
        let settled = self.passes.iter().rev().skip(PATIENCE);
        settled
            .filter(|known| known.was_bred)
            .take(512usize.saturating_sub(16 * self.kinds.len()))
            .map(Arc::as_ref)
    }

    pub fn add(&mut self, episode: &Episode, code: Vec<f32>) {
        let Episode { index, trial, rollout } = episode;
        self.tried.insert(trial.scenario.fingerprint());
        let kinds_before = self.kinds.len();
        let kind = rollout.kind.as_deref().map(|name| self.kind_number(name));
        if let Some(&parent) = trial.parent.and_then(|parent| self.parents.get(&parent)) {
            let is_new = self.kinds.len() > kinds_before;
            let tries = &mut self.kinds[parent].tries;
            *tries = if is_new { 0.5 * *tries } else { *tries + 1.0 };
        }
        if rollout.verdict == Verdict::Error {
            return;
        }
        let (scenario, margin) = (trial.scenario.clone(), rollout.margin);
        let known = Arc::new(Known {
            index: Some(*index),
            scenario,
            code,
            margin,
            kind,
            was_bred: trial.parent.is_some(),
            relevance: 1.0,
        });
        let Some(kind) = kind else {
            if margin.is_some() {
                let place = self.near_misses.partition_point(|other| other.margin <= margin);
                self.near_misses.insert(place, known.clone());
                self.near_misses.truncate(NEAR_MISSES);
            }
            push_bounded(&mut self.passes, known, RECENT);
            return;
        };
        self.kinds[kind].count += 1;
        self.failure_count += 1;
        self.staleness += (f32::from(self.kinds[kind].count > 1) - self.staleness) / 32.0;
        self.parents.insert(*index, kind);
        if let Some(dropped) =
            push_bounded(&mut self.kinds[kind].exemplars, known.clone(), EXEMPLARS)
        {
            self.parents.remove(&dropped.index.unwrap_or_default());
        }
        push_bounded(&mut self.failures, known, RECENT);
    }

    fn kind_number(&mut self, name: &str) -> usize {
        self.kind_numbers.get(name).copied().unwrap_or_else(|| {
            self.kind_numbers.insert(name.into(), self.kinds.len());
            let combination = self.catalogue.add(name);
            self.kinds.push(Kind { combination, count: 0, exemplars: VecDeque::new(), tries: 0.0 });
            self.kinds.len() - 1
        })
    }

    /// At most `most` kinds: all of them, or else a random sample.
    pub fn some_kinds(&self, most: usize, rng: &mut Rng) -> Vec<&Kind> {
        match self.kinds.len() <= most {
            true => self.kinds.iter().collect(),
            false => (0..most).map(|_| rng.pick(&self.kinds)).collect(),
        }
    }

    /// At most `most` failures: first some of each kind, then the latest.
    pub fn some_failures(&self, most: usize, rng: &mut Rng) -> Vec<&Known> {
        let (kinds, mut seen) = (self.some_kinds(most, rng), HashSet::new());
        let of_each_kind = (0..EXEMPLARS)
            .flat_map(|rank| kinds.iter().filter_map(move |kind| kind.exemplars.get(rank)));
        let all = of_each_kind.chain(self.failures.iter().rev());
        all.filter(|known| seen.insert(known.index)).take(most).map(Arc::as_ref).collect()
    }

    /// How often a failure's kind has been seen.
    pub fn count(&self, failure: &Known) -> f32 {
        failure
            .kind
            .filter(|_| !self.ignores_kinds)
            .map_or(1.0, |kind| self.kinds[kind].count as f32)
    }
}

fn push_bounded<T>(items: &mut VecDeque<T>, item: T, most: usize) -> Option<T> {
    items.push_back(item);
    if items.len() > most { items.pop_front() } else { None }
}
