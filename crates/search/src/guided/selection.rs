//! Picks the candidates most likely to fail in a new way, and unlike each other.
//!
//! A candidate's worth is hope^greed × (chance of an unseen combination) × distance.

use super::archive::Archive;
use super::candidates::{Breeder, Candidate};
use super::combinations::Forecast;
use super::hope::Hope;
use super::lessons::{examples, matrix};
use super::novelty::Novelty;
use super::{coding, screening};
use crate::surrogate::{Examples, Surrogate};
use falter_core::{Result, Rng, Space};
use std::sync::Arc;

/// How many failures a refit reads.
const FAILURES_READ: usize = 1536;
/// Greed runs from the first, when no failure is new any more, to the second, when all are.
const GREED: [f32; 2] = [2.0, 6.0];
/// The chance of a new kind where every guess names a known one.
const SURPRISE: f32 = 0.04;
/// Beyond this squared distance from the known failures, further is no better.
const FAR_ENOUGH: f32 = 0.025;
/// Candidates come in this many generations, each bred from the best quarter of those before.
const GENERATIONS: usize = 3;

pub struct Scored {
    candidate: Candidate,
    place: Vec<f32>,
    promise: f32,
    /// The squared distance to the nearest known failure.
    distance: f32,
}

impl Scored {
    fn worth(&self) -> f32 {
        self.promise * (self.distance + 1e-6).min(FAR_ENOUGH)
    }
}

pub struct Selector<'a> {
    archive: &'a Archive,
    pub surrogate: Arc<dyn Surrogate>,
    novelty: Novelty,
    forecast: Forecast<'a>,
    /// How many leading numbers of a code the models read.
    inputs: usize,
    hope: Hope,
    greed: f32,
}

impl<'a> Selector<'a> {
    /// `None` while there is nothing to learn from.
    pub fn fit(
        space: &Space,
        archive: &'a Archive,
        fit: impl Fn(&Examples, u64) -> Result<Arc<dyn Surrogate>>,
        hope: Hope,
        rng: &mut Rng,
    ) -> Result<Option<Self>> {
        let failures = archive.some_failures(FAILURES_READ, rng);
        let (weights, inputs) = if space.is_only_a_seed() {
            screening::weights(archive)
        } else {
            coding::weights(space)
        };
        let Some(examples) = examples(archive, &failures, inputs).filter(|_| inputs > 0) else {
            return Ok(None);
        };
        let freshness = if archive.has_failures() { 1.0 - archive.staleness } else { 0.0 };
        Ok(Some(Self {
            archive,
            surrogate: fit(&examples, rng.bits())?,
            novelty: Novelty::new(&failures, &archive.dead_ends().collect::<Vec<_>>(), &weights),
            forecast: Forecast::fit(archive, &failures, inputs, rng.bits()),
            inputs,
            hope,
            greed: GREED[0] + freshness * (GREED[1] - GREED[0]),
        }))
    }

    /// Drops the candidates that have been run.
    pub fn score(&self, mut candidates: Vec<Candidate>) -> Vec<Scored> {
        candidates
            .retain(|candidate| !self.archive.tried.contains(&candidate.scenario.fingerprint()));
        let codes: Vec<&[f32]> = candidates.iter().map(|candidate| &candidate.code[..]).collect();
        let (inputs, places) = (matrix(&codes, self.inputs), self.novelty.places(&codes));
        let (predictions, unseen) =
            (self.surrogate.predict(&inputs), self.forecast.unseen(&inputs));
        let distances = self.novelty.distances(&places);
        let scored = |(row, candidate): (usize, Candidate)| {
            let hope = self.hope.of(predictions[row]);
            if self.archive.ignores_kinds {
                return Scored { candidate, place: Vec::new(), promise: hope, distance: 0.0 };
            }
            let promise = libm::powf(hope, self.greed) * (SURPRISE + unseen[row]);
            Scored { candidate, place: places.row(row).to_vec(), promise, distance: distances[row] }
        };
        candidates.into_iter().enumerate().map(scored).collect()
    }

    /// Breeds and scores `candidates` in all, and keeps a shortlist to pick `count` from.
    pub fn evolve(
        &self,
        breeder: &Breeder,
        candidates: usize,
        count: usize,
        rng: &mut Rng,
    ) -> Result<Vec<Scored>> {
        let keep_best = |pool: &mut Vec<Scored>, most: usize| {
            pool.sort_by(|a, b| b.worth().total_cmp(&a.worth()));
            pool.truncate(most);
        };
        let generations = (candidates / (4 * count)).clamp(1, GENERATIONS);
        let each = candidates / generations;
        let mut pool = self.score((0..each).map(|_| breeder.breed(rng)).collect::<Result<_>>()?);
        for _ in 1..generations {
            keep_best(&mut pool, each / 4);
            let children =
                pool.iter().cycle().take(each).map(|parent| breeder.refine(&parent.candidate, rng));
            let children = children.filter_map(Result::transpose).collect::<Result<_>>()?;
            pool.extend(self.score(children));
        }
        keep_best(&mut pool, (32 * count).max(512));
        Ok(pool)
    }

    pub fn pick(mut pool: Vec<Scored>, count: usize) -> Vec<Candidate> {
        let mut picked = Vec::new();
        while picked.len() < count {
            let worths = pool.iter().map(Scored::worth).enumerate();
            let Some((position, _)) = worths.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
            let best = pool.swap_remove(position);
            // From here on the pick counts as a known failure.
            pool.retain(|other| other.candidate.scenario != best.candidate.scenario);
            for other in &mut pool {
                other.distance = other.distance.min(squared_distance(&other.place, &best.place));
            }
            picked.push(best.candidate);
        }
        picked
    }
}

fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    // Eight running sums let the compiler use vector instructions.
    let mut sums = [0.0; 8];
    for (a, b) in a.chunks(8).zip(b.chunks(8)) {
        sums.iter_mut().zip(a.iter().zip(b)).for_each(|(sum, (a, b))| *sum += (a - b) * (a - b));
    }
    sums.iter().sum()
}
