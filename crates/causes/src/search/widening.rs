//! Tests whether two candidates are pieces of one wider cause.
//!
//! Where failure is a matter of chance, or many fields add up to it, each isolation finds a
//! different patch of one region. The box around two patches, on the axes where they agree, is then
//! the cause. It is tested in the part that neither of them covers.

use super::axes::Axes;
use super::candidate::Candidate;
use super::check::Count;
use super::memory::Sample;
use super::proposer::{Proposal, Proposer, Role};
use super::survey::Survey;
use super::zone::Zone;
use falter_core::Result;
use serde::{Deserialize, Serialize};

/// Two ranges agree if they are at most twice this far apart.
const NEARBY: f64 = 0.12;
const MOST_EPISODES: u32 = 16;

#[derive(Serialize, Deserialize)]
pub struct Widening {
    /// The two candidates' ids.
    pub pair: [u32; 2],
    pub zone: Zone,
    count: Count,
    /// The ids of its episodes.
    pub trials: Vec<u64>,
    wanted: u32,
}

impl Widening {
    /// `None` unless the two are alike enough to be worth the episodes.
    pub fn of(first: &Candidate, second: &Candidate, axes: &Axes) -> Option<Self> {
        let has_same_axes = first.zone.axes() == second.zone.axes();
        let is_blurred =
            |own: &Candidate| own.is_chancy() || own.plane.is_some() || own.is_a_speck();
        let near = [first, second].map(|own| own.zone.grown(axes, |_| NEARBY));
        let mut zone = Zone::default();
        for (limit, grown) in first.zone.0.iter().zip(&near[0].0) {
            if near[1].limit(limit.axis).is_some_and(|its| grown.meets(its, axes)) {
                let mut hull = limit.clone();
                hull.take_in(second.zone.limit(limit.axis)?, axes);
                if !hull.admits_everything(axes) {
                    zone.add(hull);
                }
            }
        }
        let fewest = first.zone.0.len().min(second.zone.0.len());
        let is_alike = match is_blurred(first) || is_blurred(second) {
            true => {
                zone.0.len() >= fewest.div_ceil(2).max(2) || (has_same_axes && !zone.0.is_empty())
            }
            false => has_same_axes && zone.0.len() == fewest,
        };
        is_alike.then(|| Self {
            pair: [first.id, second.id],
            zone,
            count: Count::default(),
            trials: Vec::new(),
            wanted: 0,
        })
    }

    pub fn learn(&mut self, sample: &Sample) {
        self.count.add(sample.failed);
        self.trials.push(sample.id);
    }

    /// Whether the two are one cause, once that is known. The evidence asked for is slight, as the
    /// wider cause has yet to be checked.
    pub fn verdict(&self, background: Count) -> Option<bool> {
        let is_higher = self.count.failures >= 2 && self.count.p_value(background) < 0.1;
        let is_hopeless = self.count.failures == 0 && 4 * self.wanted >= 3 * MOST_EPISODES;
        (is_higher || is_hopeless || self.wanted >= MOST_EPISODES).then_some(is_higher)
    }

    pub fn propose(
        &mut self,
        count: usize,
        survey: &Survey,
        proposer: &mut Proposer,
    ) -> Result<()> {
        for _ in 0..count.min(4) {
            self.wanted += 1;
            if let Some(scenario) =
                proposer.draw(&self.zone, |point| !survey.is_in_a_cause(point))?
            {
                proposer.push(Proposal::fresh(scenario, Role::Widening));
            }
        }
        Ok(())
    }
}
