//! The strategies of Biagiola and Tonella (2024) and Montero González (2025). The surrogate is fitted
//! once, and each search of it yields one scenario.

mod climbing;
mod genetic;
mod mutation;
mod search;

use crate::Random;
use crate::fitting::Fitted;
use falter_core::{
    Episode, PastEpisode, Purpose, Request, Result, Rng, Runner, Scenario, Space, Strategy, Stream,
    Trial,
};
use rayon::ThreadPool;
use rayon::prelude::*;
use search::Search;
use std::sync::Arc;

/// Searches in a batch. None depends on another, so this changes no result.
const BATCH: usize = 50;

/// Training failures, to be drawn without replacement and weighted by progress.
pub struct Failures(Vec<(Scenario, f64)>);

impl Failures {
    pub fn new(history: &[PastEpisode], min_progress: f64) -> Self {
        let weighted = |past: &PastEpisode| match past.progress {
            Some(progress) => {
                (progress >= min_progress).then(|| (past.scenario.clone(), progress.max(1e-9)))
            }
            None => Some((past.scenario.clone(), 1.0)),
        };
        Self(history.iter().filter(|past| past.failed).filter_map(weighted).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// All of them, last drawn first. Exponential keys give such draws (Efraimidis and Spirakis, 2006).
    fn drawn(&self, rng: &mut Rng) -> Vec<&Scenario> {
        let mut keyed: Vec<_> = self
            .0
            .iter()
            .map(|(scenario, weight)| (libm::log(1.0 - rng.unit()) / weight, scenario))
            .collect();
        keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
        keyed.into_iter().map(|(_, scenario)| scenario).collect()
    }
}

/// Runs the training failures again, and then random scenarios.
pub struct Replay {
    space: Space,
    seed: u64,
    order: Vec<Scenario>,
}

impl Replay {
    pub fn new(space: Space, failures: &Failures, seed: u64) -> Self {
        let order = failures
            .drawn(&mut Rng::new(seed, Stream::Search, 0))
            .into_iter()
            .rev()
            .cloned()
            .collect();
        Self { space, seed, order }
    }
}

impl Strategy for Replay {
    fn ask(&mut self, request: &Request, _: &mut dyn Runner) -> Result<Vec<Trial>> {
        let trial = |number: u64| match self.order.get(number as usize) {
            Some(scenario) => {
                Ok(self.space.trial(scenario.clone(), self.seed, number, Purpose::Search))
            }
            None => Random::trial(&self.space, self.seed, number),
        };
        (request.first_index..).take(request.limit.min(BATCH)).map(trial).collect()
    }

    fn tell(&mut self, _episodes: &[Episode]) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Sampling,
    HillClimbing,
    Genetic,
}

pub struct Published {
    pub space: Space,
    pub fitted: Fitted,
    pub method: Method,
    /// Where searches start. Without them they start at random.
    pub failures: Option<Failures>,
    pub saliency: bool,
    /// What one search may spend.
    pub predictions: usize,
    pub seed: u64,
    pub pool: Arc<ThreadPool>,
}

impl Published {
    fn search(&self, number: u64) -> Result<Trial> {
        let mut search = Search::new(self, Rng::new(self.seed, Stream::Search, number));
        match self.method {
            Method::Sampling => search.sample()?,
            Method::HillClimbing => search.climb()?,
            Method::Genetic => search.evolve()?,
        }
        Ok(self.space.trial(search.best.scenario, self.seed, number, Purpose::Search))
    }
}

impl Strategy for Published {
    fn ask(&mut self, request: &Request, _: &mut dyn Runner) -> Result<Vec<Trial>> {
        let offsets = (0..request.limit.min(BATCH)).into_par_iter();
        self.pool.install(|| {
            offsets.map(|offset| self.search(request.first_index + offset as u64)).collect()
        })
    }

    fn tell(&mut self, _episodes: &[Episode]) -> Result<()> {
        Ok(())
    }
}
