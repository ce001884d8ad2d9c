//! The default strategy. Before each batch it refits a surrogate, breeds candidates from rare
//! failures and near misses, and runs those most likely to fail in a way not yet seen.

mod archive;
mod candidates;
mod coding;
mod combinations;
mod hope;
mod lessons;
mod novelty;
mod pace;
mod screening;
mod selection;

pub use lessons::matrix as code_matrix;
pub use screening::code as start_code;

use crate::Random;
use crate::fitting::{Fitted, Learner};
use crate::surrogate::{Classifier, Model, Surrogate};
use archive::Archive;
use candidates::{Breeder, Candidate};
use falter_core::{
    Episode, Error, PastEpisode, Purpose, Request, Result, Rng, Runner, Space, Strategy, Stream,
    Trial,
};
use hope::Hope;
use pace::Pace;
use rayon::ThreadPool;
use rayon::prelude::*;
use selection::Selector;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Instant;

/// Random episodes that a hunt with nothing to learn from starts with.
const OPENING: usize = 16;
/// A batch is chosen in groups of up to this many trials, each from its own candidates.
const GROUP: usize = 48;
/// The episodes of an imagined history, and its failures.
const IMAGINED: (usize, usize) = (8000, 120);

#[derive(Clone, Debug, Default)]
pub struct GuidedSettings {
    pub seed: u64,
    pub model: Model,
    /// Trials in a batch, in place of a number that grows with the hunt.
    pub batch: Option<usize>,
}

/// Parts of the strategy to leave out, to measure what each is worth.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ablation {
    /// The surrogate is fitted once, and never again.
    pub frozen: bool,
    /// It seeks any failure, and not new kinds.
    pub greedy: bool,
}

pub struct Guided {
    learner: Learner,
    /// The first surrogate, where that is kept.
    frozen: Option<Option<Arc<dyn Surrogate>>>,
    space: Space,
    settings: GuidedSettings,
    pool: Arc<ThreadPool>,
    archive: Archive,
    adds_doubt: bool,
    pace: Pace,
    screened: u64,
}

impl Guided {
    pub fn new(
        space: Space,
        history: &[PastEpisode],
        settings: GuidedSettings,
        pool: Arc<ThreadPool>,
    ) -> Self {
        // A past seed has no first observation to learn from.
        let history = if space.is_only_a_seed() { &[] } else { history };
        let archive =
            Archive::with_history(&space, history, &mut Rng::new(settings.seed, Stream::Memory, 0));
        let learner = Learner::Native(settings.model);
        Self {
            learner,
            frozen: None,
            space,
            settings,
            pool,
            archive,
            adds_doubt: false,
            pace: Pace::default(),
            screened: 0,
        }
    }

    /// Refits the user's classifier in place of the model.
    pub fn with_classifier(self, classifier: Arc<dyn Classifier>) -> Self {
        Self { learner: Learner::Foreign(classifier), ..self }
    }

    pub fn without(mut self, ablation: Ablation) -> Self {
        (self.frozen, self.archive.ignores_kinds) =
            (ablation.frozen.then_some(None), ablation.greedy);
        self
    }

    /// Adds a network's uncertainty to its prediction. That has not been seen to find more kinds.
    pub fn with_doubt(self) -> Self {
        Self { adds_doubt: true, ..self }
    }

    /// A history that says what a fitted surrogate believes: random scenarios, of which those that it
    /// ranks highest have failed.
    pub fn imagined_history(space: &Space, fitted: &Fitted, seed: u64) -> Result<Vec<PastEpisode>> {
        let mut rng = Rng::new(seed, Stream::Memory, 1);
        let scenarios =
            (0..IMAGINED.0).map(|_| space.sample(&mut rng)).collect::<Result<Vec<_>>>()?;
        let mut ranked: Vec<_> =
            fitted.probabilities(space, &scenarios)?.into_iter().zip(scenarios).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let past = |(rank, (_, scenario))| PastEpisode {
            scenario,
            failed: rank < IMAGINED.1,
            progress: None,
        };
        Ok(ranked.into_iter().enumerate().map(past).collect())
    }

    /// Mutants that are run as they come, where ranking would cost more than running.
    fn unranked(&self, count: usize, rng: &mut Rng) -> Result<Vec<Candidate>> {
        let (breeder, seed) = (Breeder::new(&self.space, &self.archive, rng), rng.bits());
        let breed = |number: usize| {
            breeder.breed_untried(&mut Rng::new(seed, Stream::Search, number as u64))
        };
        self.pool.install(|| (0..count).into_par_iter().map(breed).collect())
    }

    /// The best `count` of about `candidates`. `None` while there is nothing to learn from.
    fn ranked(
        &mut self,
        count: usize,
        candidates: usize,
        runner: &mut dyn Runner,
        rng: &mut Rng,
    ) -> Result<Option<Vec<Candidate>>> {
        let (space, archive, pool, started) =
            (&self.space, &self.archive, &self.pool, Instant::now());
        let fit = |examples: &_, seed| match (&self.frozen, &self.learner) {
            (Some(Some(first)), _) => Ok(first.clone()),
            (_, Learner::Native(model)) => Ok(model.fit_to_guide(examples, seed).into()),
            (_, Learner::Foreign(classifier)) => classifier.fit(examples, seed).map(Arc::from),
        };
        let is_network = matches!(self.learner, Learner::Native(model) if model != Model::Trees);
        let hope = Hope {
            adds_doubt: self.adds_doubt || !is_network,
            tempers_a_network: is_network && !archive.ignores_kinds,
        };
        let Some(selector) = pool.install(|| Selector::fit(space, archive, fit, hope, rng))? else {
            return Ok(None);
        };
        if let Some(first) = &mut self.frozen {
            *first = Some(selector.surrogate.clone());
        }
        let (refit, groups) = (started.elapsed(), count.div_ceil(GROUP));
        let (each, share) = (candidates.div_ceil(groups), |group: usize| (count + group) / groups);
        let picked: Vec<Vec<Candidate>> = if space.is_only_a_seed() {
            let screened: Vec<_> = (0..groups)
                .map(|_| screening::screen(space, each, runner, rng))
                .collect::<Result<_>>()?;
            self.screened += (groups * each) as u64;
            let pick = |(group, seeds)| Selector::pick(selector.score(seeds), share(group));
            pool.install(|| screened.into_par_iter().enumerate().map(pick).collect())
        } else {
            let (breeder, seed) = (Breeder::new(space, archive, rng), rng.bits());
            let pick = |group: usize| {
                let shortlist = selector.evolve(
                    &breeder,
                    each,
                    share(group),
                    &mut Rng::new(seed, Stream::Search, group as u64),
                )?;
                Ok(Selector::pick(shortlist, share(group)))
            };
            pool.install(|| (0..groups).into_par_iter().map(pick).collect::<Result<_>>())?
        };
        selector.surrogate.soundness()?;
        let ranking = (started.elapsed() - refit).as_secs_f64();
        self.pace =
            Pace { refit: refit.as_secs_f64(), candidate: ranking / (groups * each) as f64 };
        Ok(Some(picked.into_iter().flatten().collect()))
    }
}

impl Strategy for Guided {
    fn ask(&mut self, request: &Request, runner: &mut dyn Runner) -> Result<Vec<Trial>> {
        let plan = self.pace.plan(request, self.settings.batch, self.space.is_only_a_seed());
        let mut rng = Rng::new(self.settings.seed, Stream::Search, request.first_index);
        // Until something fails, the margin may mislead, so a third of the trials stay random.
        let guided = plan.trials - if self.archive.has_failures() { 0 } else { plan.trials / 3 };
        let chosen = match plan.candidates {
            Some(candidates) => self.ranked(guided, candidates, runner, &mut rng)?,
            None => Some(self.unranked(guided, &mut rng)?),
        };
        let opening = self.settings.batch.unwrap_or(plan.trials.max(OPENING)).min(request.limit);
        let count = if chosen.is_some() { plan.trials } else { opening };
        let mut chosen = chosen.into_iter().flatten();
        let trial = |number| match chosen.next() {
            Some(Candidate { scenario, parent, .. }) => {
                let trial = self.space.trial(scenario, self.settings.seed, number, Purpose::Search);
                Ok(Trial { parent, ..trial })
            }
            None => Random::trial(&self.space, self.settings.seed, number),
        };
        (request.first_index..).take(count).map(trial).collect()
    }

    fn tell(&mut self, episodes: &[Episode]) -> Result<()> {
        for episode in episodes {
            let code = match self.space.is_only_a_seed() {
                true => screening::code(&episode.rollout.start),
                false => coding::code(&self.space, &episode.trial.scenario),
            };
            self.archive.add(episode, code);
        }
        Ok(())
    }

    fn learns_by_asking(&self) -> bool {
        matches!(self.frozen, Some(None))
    }

    fn checkpoint(&self) -> Value {
        json!({ "screened": self.screened })
    }

    fn restore(&mut self, checkpoint: &Value) -> Result<()> {
        self.screened = checkpoint["screened"]
            .as_u64()
            .ok_or_else(|| Error::input("the checkpoint is damaged"))?;
        Ok(())
    }

    fn screened(&self) -> u64 {
        self.screened
    }
}
