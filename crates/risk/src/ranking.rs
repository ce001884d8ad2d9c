//! Scenarios that a surrogate ranks high among many random ones.
//!
//! This reaches what no shape can: features, first observations, and failures that are scattered.
//! A scenario's place is the share of random scenarios that rank above it.

use falter_core::{Purpose, Result, Rng, Runner, Scenario, Space};
use falter_search::{Random, start_code};
use falter_triage::Ranker;
use rayon::ThreadPool;
use rayon::prelude::*;

/// The density at a place is in proportion to (place + 1 / candidates)^−tilt, for a mix of these.
pub const TILTS: [f64; 2] = [0.6, 1.3];
const CHUNK: usize = 1024;

/// What it takes to score a scenario.
#[derive(Clone, Copy)]
pub struct Scorer<'a> {
    pub ranker: &'a Ranker,
    pub space: &'a Space,
    pub pool: &'a ThreadPool,
}

impl Scorer<'_> {
    /// Where a scenario is only a seed, each costs a reset.
    fn scores(
        &self,
        count: usize,
        scenario: impl Fn(usize) -> Result<Scenario> + Sync,
        runner: &mut dyn Runner,
    ) -> Result<Vec<[f32; 2]>> {
        let Self { ranker, space, pool } = *self;
        if count > 0 && space.is_only_a_seed() {
            let trial = |number| Ok(space.trial(scenario(number)?, 0, 0, Purpose::Search));
            let starts = runner.screen(&(0..count).map(trial).collect::<Result<Vec<_>>>()?)?;
            let code = |start: &Option<Vec<f32>>| start_code(start.as_deref().unwrap_or_default());
            return Ok(ranker.scores(&starts.iter().map(code).collect::<Vec<_>>()));
        }
        let chunk = |first: usize| {
            let codes =
                (first..count.min(first + CHUNK)).map(|own| Ok(space.encode(&scenario(own)?)));
            Ok(ranker.scores(&codes.collect::<Result<Vec<_>>>()?))
        };
        let chunks: Result<Vec<_>> =
            pool.install(|| (0..count).into_par_iter().step_by(CHUNK).map(chunk).collect());
        Ok(chunks?.concat())
    }

    fn random_scores(
        &self,
        count: usize,
        seed: u64,
        runner: &mut dyn Runner,
    ) -> Result<Vec<[f32; 2]>> {
        let space = self.space;
        self.scores(count, |number| Random::scenario(space, seed, number as u64), runner)
    }
}

/// The density at a place under one tilt, where each episode is chosen among so many candidates.
pub fn tilted_density(place: f64, tilt: f64, candidates: usize) -> f64 {
    let offset = 1.0 / candidates as f64;
    let integral = |place: f64| libm::pow(place + offset, 1.0 - tilt) / (1.0 - tilt);
    libm::pow(place + offset, -tilt) / (integral(1.0) - integral(0.0))
}

/// Places scenarios among a reference sample, which is used for nothing else.
pub struct Ranking<'a> {
    scorer: Scorer<'a>,
    /// Each model's scores of the reference sample, from the highest down.
    descending: [Vec<f32>; 2],
    /// The products of its two ranks, from the lowest up.
    products: Vec<f64>,
}

/// Scenarios chosen from a pool, each with its place.
pub struct Picks {
    pub chosen: Vec<(Scenario, f64)>,
    /// The mean density over the pool. It is near 1, and makes the picks' weights exact.
    pub mean_density: f64,
}

impl<'a> Ranking<'a> {
    pub fn new(
        scorer: Scorer<'a>,
        size: usize,
        rng: &mut Rng,
        runner: &mut dyn Runner,
    ) -> Result<Self> {
        let reference = scorer.random_scores(size, rng.bits(), runner)?;
        let descending = [0, 1].map(|model| {
            let mut scores: Vec<f32> = reference.iter().map(|both| both[model]).collect();
            scores.sort_by(|a, b| b.total_cmp(a));
            scores
        });
        let mut ranking = Self { scorer, descending, products: Vec::new() };
        ranking.products = reference.iter().map(|scores| ranking.product(scores)).collect();
        ranking.products.sort_by(f64::total_cmp);
        Ok(ranking)
    }

    fn product(&self, scores: &[f32; 2]) -> f64 {
        let rank = |(all, &score): (&Vec<f32>, &f32)| {
            let above = all.partition_point(|&other| other > score);
            let level_with = all.partition_point(|&other| other >= score);
            0.5 * (above + level_with + 1) as f64
        };
        self.descending.iter().zip(scores).map(rank).product()
    }

    fn place(&self, scores: &[f32; 2]) -> f64 {
        let product = self.product(scores);
        let above = self.products.partition_point(|&other| other < product);
        let level_with = self.products.partition_point(|&other| other <= product);
        0.5 * (above + level_with) as f64 / self.products.len() as f64
    }

    pub fn places(&self, scenarios: &[&Scenario], runner: &mut dyn Runner) -> Result<Vec<f64>> {
        let scores =
            self.scorer.scores(scenarios.len(), |own| Ok(scenarios[own].clone()), runner)?;
        Ok(scores.iter().map(|own| self.place(own)).collect())
    }

    /// A systematic sample of a fresh pool, in proportion to the density at each place.
    pub fn pick(
        &self,
        count: usize,
        pool_size: usize,
        density: impl Fn(f64) -> f64,
        rng: &mut Rng,
        runner: &mut dyn Runner,
    ) -> Result<Picks> {
        let seed = rng.bits();
        let scores = self.scorer.random_scores(pool_size, seed, runner)?;
        let places: Vec<f64> = scores.iter().map(|own| self.place(own)).collect();
        let totals = Rng::totals(places.iter().map(|&place| density(place)));
        let total = totals[pool_size - 1];
        let offset = rng.unit();
        let pick = |number: usize| {
            let mass = total * (number as f64 + offset) / count as f64;
            let chosen = totals.partition_point(|&own| own <= mass).min(pool_size - 1);
            Ok((Random::scenario(self.scorer.space, seed, chosen as u64)?, places[chosen]))
        };
        let chosen = (0..count).map(pick).collect::<Result<_>>()?;
        Ok(Picks { chosen, mean_density: total / pool_size as f64 })
    }
}
