//! Collects the episodes that the parts of the search want next, and draws scenarios for them.

use super::axes::Axes;
use super::memory::Sample;
use super::zone::Zone;
use falter_core::{Purpose, Result, Rng, Runner, Scenario, Trial};
use serde::{Deserialize, Serialize};

/// How many seeds are screened at once, and at most for one batch.
const SCREENED_AT_ONCE: usize = 64;
const MOST_SCREENED: usize = 768;

/// What an episode is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Role {
    /// Drawn from the space outside every cause, to show how often the rest fails.
    Control,
    Nominal,
    /// The sample with this id again, with a new seed.
    Twin(u64),
    /// This axis alone is off nominal.
    Sweep(usize),
    /// Some axes are at their ends.
    Bold,
    /// Nothing waits for it.
    Other,
    Descent {
        id: u32,
        is_test: bool,
    },
    /// The failure being isolated, with these axes changed.
    Isolation {
        id: u32,
        changed: Vec<usize>,
    },
    /// A candidate's own values, with everything else new.
    Confirmation(u32),
    Edge(u32),
    Check(u32),
    Widening,
}

pub struct Proposal {
    pub scenario: Scenario,
    pub role: Role,
    /// The index and the seed of the episode that it is a variation of.
    pub source: Option<(u64, u64)>,
}

impl Proposal {
    pub fn fresh(scenario: Scenario, role: Role) -> Self {
        Self { scenario, role, source: None }
    }

    pub fn variation(scenario: Scenario, of: &Sample, role: Role) -> Self {
        Self { scenario, role, source: Some((of.index, of.seed)) }
    }
}

pub struct Proposer<'a> {
    pub rng: Rng,
    pub proposals: Vec<Proposal>,
    /// How many resets it has spent.
    pub screened: usize,
    axes: &'a Axes,
    runner: &'a mut dyn Runner,
    /// Screened seeds that have not been used, each with its point.
    spare_seeds: Vec<(Scenario, Vec<f64>)>,
}

impl<'a> Proposer<'a> {
    pub fn new(axes: &'a Axes, runner: &'a mut dyn Runner, rng: Rng) -> Self {
        Self { rng, proposals: Vec::new(), screened: 0, axes, runner, spare_seeds: Vec::new() }
    }

    pub fn push(&mut self, proposal: Proposal) {
        self.proposals.push(proposal);
    }

    /// A scenario from the space's distribution that lies in the zone, and whose point is wanted.
    pub fn draw(
        &mut self,
        zone: &Zone,
        is_wanted: impl Fn(&[f64]) -> bool,
    ) -> Result<Option<Scenario>> {
        let axes = self.axes;
        let region = zone.region(axes);
        if axes.settable > 0 || axes.list.is_empty() {
            let is_wanted = |scenario: &Scenario| is_wanted(&axes.point(scenario, &[]));
            return region.draw_where(&axes.space, &mut self.rng, is_wanted);
        }
        loop {
            let fits = |(_, point): &(_, Vec<f64>)| zone.contains(point, axes) && is_wanted(point);
            if let Some(place) = self.spare_seeds.iter().position(fits) {
                return Ok(Some(self.spare_seeds.remove(place).0));
            }
            if self.screened >= MOST_SCREENED {
                return Ok(None);
            }
            for (scenario, start) in self.screen(SCREENED_AT_ONCE)? {
                let point = axes.point(&scenario, &start);
                self.spare_seeds.push((scenario, point));
            }
        }
    }

    /// New seeds, each with its first observation. These resets cost no budget.
    pub fn screen(&mut self, count: usize) -> Result<Vec<(Scenario, Vec<f32>)>> {
        let space = &self.axes.space;
        let mut trials = Vec::new();
        for _ in 0..count {
            let scenario = space.sample(&mut self.rng)?;
            let seed = space.seed_or(&scenario, 0);
            trials.push(Trial::new(scenario, seed, Purpose::Search));
        }
        self.screened += count;
        let starts = self.runner.screen(&trials)?;
        let pairs = trials.into_iter().zip(starts);
        Ok(pairs.filter_map(|(trial, start)| Some((trial.scenario, start?))).collect())
    }
}
