//! Makes the scenarios that the surrogate chooses among.

use super::archive::{Archive, Kind, Known};
use super::{coding, knob};
use falter_core::{Result, Rng, Scenario, Space};

/// How many kinds may be parents in one batch.
const PARENT_KINDS: usize = 2048;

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
        let promise = |kind: &&Kind| {
            libm::pow(f64::from(kind.count), -knob("PCOUNT", 0.5))
                * libm::pow(1.0 + f64::from(kind.tries), -knob("PTRIES", 1.0))
        };
        let (found, past) = (kinds.len() as f64, archive.past_failures.len() as f64);
        let sources = [
            knob("RANDOM", 0.15),
            found / (found + 4.0),
            if archive.near_misses.is_empty() {
                0.0
            } else {
                knob("NEAR", 0.1) + 2.0 / (found + 4.0)
            },
            knob("PAST", 1.0) * past / (past + 4.0 * found + 1.0),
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
        let child = self.space.mutate(&candidate.scenario, reach(rng), rng)?;
        Ok(child.map(|scenario| Candidate {
            code: coding::code(self.space, &scenario),
            scenario,
            parent: candidate.parent,
        }))
    }

    pub fn breed(&self, rng: &mut Rng) -> Result<Candidate> {
        let parent = self.parent(rng);
        let mate = rng.chance(knob("CROSS", 0.2)).then(|| self.parent(rng)).flatten();
        let child = match (parent, mate) {
            (Some(parent), Some(mate)) => {
                self.space.cross(&parent.scenario, &mate.scenario, rng)?
            }
            (Some(parent), None) => self.space.mutate(&parent.scenario, reach(rng), rng)?,
            _ => None,
        };
        let parent = parent.and_then(|known| known.index).filter(|_| child.is_some());
        let scenario = child.map_or_else(|| self.space.sample(rng), Ok)?;
        Ok(Candidate { code: coding::code(self.space, &scenario), scenario, parent })
    }
}

/// A mutation's size, log-uniform.
fn reach(rng: &mut Rng) -> f64 {
    libm::exp(rng.between(libm::log(knob("REACH0", 0.02)), libm::log(knob("REACH1", 0.3))))
}
