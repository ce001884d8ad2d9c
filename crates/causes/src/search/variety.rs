//! The share of the budget that goes to the search for new kinds, [`Guided`].
//!
//! Where kinds are declared, it seeks those. Elsewhere, in a space of a few axes, it is told that a
//! failure's kind is its cell in a grid over them, and so spreads over all the places that fail.

use super::Settings;
use super::axes::Axes;
use falter_core::{Episode, PastEpisode, Request, Result, Runner, Strategy, Trial};
use falter_search::{Guided, GuidedSettings};
use rayon::ThreadPool;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::sync::Arc;

/// The grid has this many cells along each axis, and is used for up to this many axes.
const CELLS: f64 = 8.0;
const MOST_GRID_AXES: usize = 5;
/// Each declared kind that is found earns the search for kinds some episodes: the first number where
/// there are few kinds, and up to the second where there are many.
const EPISODES_PER_KIND: [f64; 2] = [4.0, 14.0];
/// The least and the greatest share of the budget that declared kinds get.
const KIND_SHARES: [f64; 2] = [0.1, 0.9];
/// Up to this many episodes, too few to isolate and check a cause, kinds may have them all.
const KINDS_ALONE: f64 = 64.0;

/// How many trials each search has had.
#[derive(Default, Serialize, Deserialize)]
pub struct Spent {
    kinds: u64,
    spread: u64,
    /// How many more the spreading search is owed.
    owed: f64,
    pub screened: u64,
}

pub struct Variety {
    /// Seeks new kinds, where they are declared.
    kinds: Option<Guided>,
    spread: Guided,
    kinds_found: HashSet<String>,
    has_grid: bool,
    is_only_a_seed: bool,
    /// Whether the user gave a history or a surrogate, which only these searches can use.
    is_informed: bool,
    has_history: bool,
    pub spent: Spent,
}

impl Variety {
    pub fn new(
        axes: &Axes,
        history: &[PastEpisode],
        settings: &Settings,
        pool: &Arc<ThreadPool>,
    ) -> Self {
        let guided = |seed: u64| {
            let own = GuidedSettings { seed, model: settings.model, batch: settings.batch };
            let guided = Guided::new(axes.space.clone(), history, own, pool.clone());
            match &settings.classifier {
                Some(classifier) => guided.with_classifier(classifier.clone()),
                None => guided,
            }
        };
        let has_history = history.iter().any(|past| past.failed);
        Self {
            kinds: settings.has_declared_kinds.then(|| guided(settings.seed)),
            spread: guided(settings.seed),
            kinds_found: HashSet::new(),
            has_grid: (1..=MOST_GRID_AXES).contains(&axes.settable),
            is_only_a_seed: axes.space.is_only_a_seed(),
            is_informed: has_history
                || settings.classifier.is_some()
                || settings.model != Default::default(),
            has_history,
            spent: Spent::default(),
        }
    }

    pub fn tell(&mut self, episodes: &[Episode], axes: &Axes) -> Result<()> {
        if let Some(kinds) = &mut self.kinds {
            kinds.tell(episodes)?;
            for kind in episodes.iter().filter_map(|episode| episode.rollout.kind.as_ref()) {
                if !self.kinds_found.contains(kind) {
                    self.kinds_found.insert(kind.clone());
                }
            }
        }
        if !self.has_grid {
            // Where kinds are declared, the search for them is the only one that is needed.
            if self.kinds.is_none() {
                self.spread.tell(episodes)?;
            }
            return Ok(());
        }
        let by_cell = |episode: &Episode| {
            let mut episode = episode.clone();
            episode.rollout.kind = episode.rollout.failed().then(|| cell(&episode, axes));
            episode
        };
        self.spread.tell(&episodes.iter().map(by_cell).collect::<Vec<_>>())
    }

    /// Notes that the inquiry has had a batch of this size, which earns the spreading search its
    /// share. `is_judged` is false while no episode has had a verdict.
    pub fn earn(&mut self, size: usize, asked: u64, is_judged: bool, axes: &Axes) {
        let ripeness = |episodes: f64| (asked as f64 / episodes).min(1.0);
        let share: f64 = match () {
            _ if self.kinds.is_some() && !self.has_grid => 0.0,
            // With no verdicts there is no cause to seek, and only the lowest margins are of use.
            _ if axes.settable == 0 && !is_judged && asked > 0 => 0.9,
            _ if axes.settable == 0 || (!is_judged && asked > 0) => 0.6,
            _ if self.has_grid => 0.8 * ripeness(500.0),
            _ if asked >= 1000 => 0.3 * ripeness(3000.0),
            _ => 0.0,
        };
        let share = if self.is_informed && self.kinds.is_none() { share.max(0.25) } else { share };
        self.spent.owed += size as f64 * share / (1.0 - share);
    }

    /// A batch from one of its searches, if it is the turn of one.
    pub fn ask(
        &mut self,
        request: &Request,
        runner: &mut dyn Runner,
    ) -> Result<Option<Vec<Trial>>> {
        let asked = request.first_index as f64;
        let found = self.kinds_found.len() as f64;
        let earned = found * (found / 6.0).clamp(EPISODES_PER_KIND[0], EPISODES_PER_KIND[1]);
        let head_start = if self.has_history { KINDS_ALONE } else { 0.0 };
        let due = (KIND_SHARES[0] * asked + earned)
            .min(KINDS_ALONE + KIND_SHARES[1] * (asked - KINDS_ALONE))
            .max(head_start);
        // With no field to set and no room to check a cause, failures are all that there is to find.
        let is_too_short = self.is_only_a_seed && asked + request.limit as f64 <= KINDS_ALONE;
        let (search, count) = match &mut self.kinds {
            Some(kinds) if self.spent.kinds as f64 + 4.0 <= due => (kinds, &mut self.spent.kinds),
            None if is_too_short || self.has_history && asked < 16.0 => {
                (&mut self.spread, &mut self.spent.spread)
            }
            _ if self.spent.owed >= (asked / 25.0).max(4.0) => {
                (&mut self.spread, &mut self.spent.spread)
            }
            _ => return Ok(None),
        };
        let screened_before = search.screened();
        let trials = search.ask(request, runner)?;
        *count += trials.len() as u64;
        self.spent.screened += search.screened() - screened_before;
        self.spent.owed -= std::mem::take(&mut self.spent.spread) as f64;
        Ok(Some(trials))
    }
}

/// Such as "3, 0, 7". The search for kinds foresees each part between commas on its own.
fn cell(episode: &Episode, axes: &Axes) -> String {
    let point = axes.point(&episode.trial.scenario, &[]);
    let part = |place: usize| match axes.list[place].range() {
        Some(_) => (point[place] * CELLS).floor().min(CELLS - 1.0).to_string(),
        None => point[place].to_string(),
    };
    (0..axes.settable).map(part).collect::<Vec<_>>().join(", ")
}
