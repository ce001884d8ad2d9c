//! Makes the scenarios that the surrogate chooses among.

use super::archive::{Archive, Kind, Known};
use super::coding;
use falter_core::{Result, Rng, Scenario, Space};

/// How many kinds may be parents in one batch.
const PARENT_KINDS: usize = 2048;
const CROSSOVER: f64 = 0.2;
/// A mutation's size, as a share of a field's range. With no surrogate to reject the long steps
/// that miss, shorter ones pay.
const LEAST_REACH: f64 = 0.02;
const LEAST_UNRANKED_REACH: f64 = 0.004;
const MOST_REACH: f64 = 0.3;

pub struct Candidate {
    pub scenario: Scenario,
    pub code: Vec<f32>,
    pub parent: Option<u64>,
}

pub struct Breeder<'a> {
    space: &'a Space,
    archive: &'a Archive,
    kinds: Vec<&'a Kind>,
    kind_totals: Vec<f64>,
    /// Running totals for drawing at random, or from a kind, a near miss or the history.
    source_totals: Vec<f64>,
}

impl<'a> Breeder<'a> {
    pub fn new(space: &'a Space, archive: &'a Archive, rng: &mut Rng) -> Self {
        let kinds = archive.some_kinds(PARENT_KINDS, rng);
        // Rare kinds that have not been tried much lie at the edge of what is known.
        let promise = |kind: &&Kind| match archive.ignores_kinds {
            true => f64::from(kind.count),
            false => libm::pow(f64::from(kind.count), -0.8) / (1.0 + f64::from(kind.tries)),
        };
        let (found, past) = (kinds.len() as f64, archive.past_failures.len() as f64);
        let sources = [
            0.07,
            found / (found + 4.0),
            if archive.near_misses.is_empty() || !archive.margins_help() {
                0.0
            } else {
                0.04 + 2.0 / (found + 4.0)
            },
            f64::from(archive.history_weight()) * past / (past + 4.0 * found + 1.0),
        ];
        Self {
            space,
            archive,
            kind_totals: Rng::totals(kinds.iter().map(promise)),
            kinds,
            source_totals: Rng::totals(sources),
        }
    }

    fn parent(&self, rng: &mut Rng) -> Option<&'a Known> {
        match rng.weighted(&self.source_totals) {
            1 => {
                let exemplars = &self.kinds[rng.weighted(&self.kind_totals)].exemplars;
                Some(&exemplars[rng.below(exemplars.len())])
            }
            2 => {
                let misses = &self.archive.near_misses;
                Some(&misses[rng.below(misses.len()).min(rng.below(misses.len()))])
            }
            3 => Some(rng.pick(&self.archive.past_failures).as_ref()),
            _ => None,
        }
    }

    /// Another step from a candidate that looks good.
    pub fn refine(&self, candidate: &Candidate, rng: &mut Rng) -> Result<Option<Candidate>> {
        let child = self.space.mutate(&candidate.scenario, reach(LEAST_REACH, rng), rng)?;
        Ok(child.map(|scenario| Candidate {
            code: coding::code(self.space, &scenario),
            scenario,
            parent: candidate.parent,
        }))
    }

    /// A candidate to be run with no ranking. It has no code.
    pub fn breed_untried(&self, rng: &mut Rng) -> Result<Candidate> {
        let mut child = self.child(LEAST_UNRANKED_REACH, rng)?;
        for _ in 0..4 {
            if self.archive.tried.contains(&child.scenario.fingerprint()) {
                child = self.child(LEAST_UNRANKED_REACH, rng)?;
            }
        }
        Ok(child)
    }

    pub fn breed(&self, rng: &mut Rng) -> Result<Candidate> {
        let child = self.child(LEAST_REACH, rng)?;
        Ok(Candidate { code: coding::code(self.space, &child.scenario), ..child })
    }

    fn child(&self, least_reach: f64, rng: &mut Rng) -> Result<Candidate> {
        let parent = self.parent(rng);
        let mate = rng.chance(CROSSOVER).then(|| self.parent(rng)).flatten();
        let child = match (parent, mate) {
            (Some(parent), Some(mate)) => {
                self.space.cross(&parent.scenario, &mate.scenario, rng)?
            }
            (Some(parent), None) => {
                self.space.mutate(&parent.scenario, reach(least_reach, rng), rng)?
            }
            _ => None,
        };
        let parent = parent.and_then(|known| known.index).filter(|_| child.is_some());
        let scenario = child.map_or_else(|| self.space.sample(rng), Ok)?;
        Ok(Candidate { code: Vec::new(), scenario, parent })
    }
}

/// A mutation's size, log-uniform from `least`.
fn reach(least: f64, rng: &mut Rng) -> f64 {
    libm::exp(rng.between(libm::log(least), libm::log(MOST_REACH)))
}
