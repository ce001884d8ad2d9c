//! How much the margin changes when nothing else does. Under noise, a first failure tends to lie on
//! the fringe of its cause, and a near miss says almost as much as a failure.

use super::memory::{Memory, Sample};
use super::proposer::{Proposal, Proposer, Role};
use super::survey::Survey;
use falter_core::Result;
use serde::{Deserialize, Serialize};

/// How many twins are run, and how many if the first ones show noise.
const TWINS: [usize; 2] = [2, 6];
/// A twin's numbers move by this much, so that noise that depends on the scenario shows too.
const JITTER: f64 = 2e-4;
/// Noise counts if its deviation is over this share of that of all the margins.
const NOTABLE: f64 = 0.08;

/// Runs twins: near misses again, each with a new seed.
#[derive(Default, Serialize, Deserialize)]
pub struct NoiseGauge {
    /// The ids of the samples that have had a twin.
    originals: Vec<u64>,
    differences: Vec<f64>,
}

impl NoiseGauge {
    pub fn learn(&mut self, original: u64, twin: &Sample, memory: &Memory) {
        let first = memory.get(original).and_then(|sample| sample.margin(0));
        // The margin may jump at a failure, which would pass for noise.
        if let (Some(first), Some(second), false) = (first, twin.margin(0), twin.failed) {
            self.differences.push(first - second);
        }
    }

    /// The noise's standard deviation, or 0 if it is too small to matter.
    pub fn deviation(&self, memory: &Memory) -> f64 {
        let squares: f64 = self.differences.iter().map(|difference| difference.powi(2)).sum();
        let deviation = (0.5 * squares / self.differences.len().max(1) as f64).sqrt();
        let margins: Vec<f64> = fresh_passes(memory).map(|(_, margin)| margin).collect();
        let is_notable =
            margins.len() > 2 && deviation > NOTABLE * falter_stats::deviation(&margins);
        if is_notable { deviation } else { 0.0 }
    }

    /// Proposes a twin if another is wanted.
    pub fn propose(&mut self, survey: &Survey, proposer: &mut Proposer) -> Result<()> {
        if self.originals.len() >= TWINS[usize::from(survey.noise > 0.0)] {
            return Ok(());
        }
        let mut passes: Vec<(&Sample, f64)> = fresh_passes(survey.memory).collect();
        passes.retain(|(sample, _)| !self.originals.contains(&sample.id));
        passes.sort_by(|a, b| a.1.total_cmp(&b.1));
        let Some(&(original, _)) = passes.get(passes.len() / 5) else { return Ok(()) };
        self.originals.push(original.id);
        let mut point = original.point.clone();
        for (position, axis) in point.iter_mut().zip(&survey.axes.list) {
            if axis.range().is_some() {
                *position = axis.snap(*position + JITTER * proposer.rng.normal());
            }
        }
        let drawn = survey.axes.space.sample(&mut proposer.rng)?;
        if let Some(scenario) = survey.axes.scenario(&point, &drawn)? {
            proposer.push(Proposal::fresh(scenario, Role::Twin(original.id)));
        }
        Ok(())
    }
}

fn fresh_passes(memory: &Memory) -> impl Iterator<Item = (&Sample, f64)> {
    let passes = memory.samples.iter().filter(|sample| sample.is_fresh && !sample.failed);
    passes.filter_map(|sample| Some((sample, sample.margin(0)?))).take(200)
}
