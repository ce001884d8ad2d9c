//! Puts each failure of a run down to one of its causes.

use crate::{Cause, Region};
use falter_core::{Episode, Result, Scenario, Space};

/// Counts a run's failures by cause, and keeps the simplest example of each.
pub struct Attribution<'a> {
    space: &'a Space,
    nominal: Scenario,
    causes: Vec<Cause>,
    regions: Vec<Region>,
    /// How far each cause's example is from simple.
    complexities: Vec<f64>,
    unexplained: u64,
}

impl<'a> Attribution<'a> {
    /// The causes' counts and examples start afresh.
    pub fn new(causes: &[Cause], space: &'a Space) -> Result<Self> {
        let resolved = causes.iter().map(|cause| Ok((cause.clone(), cause.region(space)?)));
        Ok(Self::of_regions(resolved.collect::<Result<_>>()?, space))
    }

    pub(crate) fn of_regions(causes: Vec<(Cause, Region)>, space: &'a Space) -> Self {
        let complexities = vec![f64::INFINITY; causes.len()];
        let uncounted = |(cause, region)| (Cause { failures: 0, example: None, ..cause }, region);
        let (causes, regions) = causes.into_iter().map(uncounted).unzip();
        Self { space, nominal: space.nominal(), causes, regions, complexities, unexplained: 0 }
    }

    /// The id of the first cause that explains a failure of this scenario. `start` is its first
    /// observation.
    pub fn cause_of(&self, scenario: &Scenario, start: &[f32]) -> Option<usize> {
        self.place_of(scenario, start).map(|place| self.causes[place].id)
    }

    fn place_of(&self, scenario: &Scenario, start: &[f32]) -> Option<usize> {
        let regions = || self.regions.iter();
        regions()
            .position(|region| region.holds(self.space, scenario, start))
            .or_else(|| regions().position(|region| region.explains(self.space, scenario, start)))
    }

    /// Counts the episode if it failed, and gives the id of its cause if it has one.
    pub fn add(&mut self, episode: &Episode) -> Option<usize> {
        let Episode { index, trial, rollout } = episode;
        rollout.failed().then(|| self.add_failure(*index, &trial.scenario, &rollout.start))?
    }

    pub fn add_failure(&mut self, index: u64, scenario: &Scenario, start: &[f32]) -> Option<usize> {
        let Some(place) = self.place_of(scenario, start) else {
            self.unexplained += 1;
            return None;
        };
        // The best example meets this cause and no other, and of those is nearest to nominal.
        let confusions = self.regions.iter().enumerate().filter(|(other, region)| {
            region.holds(self.space, scenario, start) != (*other == place)
        });
        let complexity = confusions.count() as f64 + self.space.distance(scenario, &self.nominal);
        let cause = &mut self.causes[place];
        cause.failures += 1;
        if complexity < self.complexities[place] {
            self.complexities[place] = complexity;
            cause.example = Some(index);
        }
        Some(cause.id)
    }

    /// The causes with their counts and examples, and how many failures none of them explains.
    pub fn finish(self) -> (Vec<Cause>, u64) {
        (self.causes, self.unexplained)
    }
}
