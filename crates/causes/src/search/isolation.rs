//! Finds the few axes that a failure needs, by group testing.
//!
//! A test changes a group of the failure's axes and keeps its seed. If it still fails, none of the
//! group is needed. If it passes, each of them is more likely to be. Groups are chosen so that
//! either result is about as likely, which takes about k log₂(n/k) tests for k axes of n.

use super::memory::Sample;
use super::proposer::{Proposal, Proposer, Role};
use super::survey::Survey;
use falter_core::{Result, Scenario};
use serde::{Deserialize, Serialize};

/// The chance that a test fails if it keeps every needed axis. Outcomes may be noisy.
const REPRODUCES: f64 = 0.88;
const REPRODUCES_UNDER_NOISE: f64 = 0.75;
/// An axis that is needed with this probability is not tested again.
const SURE: f64 = 0.85;
/// A changed number moves at least this share of the farthest that it can, unless it goes to nominal.
const FAR: f64 = 0.65;
const MOST_TESTS: usize = 60;

#[derive(Serialize, Deserialize)]
pub struct Isolation {
    pub id: u32,
    /// The id of the failure.
    pub anchor: u64,
    /// The axes that may still be needed, each with the probability that it is.
    suspects: Vec<(usize, f64)>,
    /// Whether a changed axis goes to nominal. Otherwise it is drawn far from the failure.
    to_nominal: bool,
    tests: usize,
}

impl Isolation {
    /// `hint` holds the axes that moved the margin on the way to the failure.
    pub fn new(id: u32, anchor: &Sample, hint: &[usize], survey: &Survey) -> Self {
        let to_nominal = survey.works_from_nominal();
        let axes: Vec<usize> = match to_nominal {
            true => survey.axes.off_nominal(&anchor.point).collect(),
            false => (0..survey.axes.settable).collect(),
        };
        let unhinted = if hint.is_empty() { 2.5 } else { 0.4 };
        let prior = |axis: usize| match hint.contains(&axis) {
            true => 0.6,
            false => (unhinted / axes.len() as f64).min(0.5),
        };
        let suspects = axes.iter().map(|&axis| (axis, prior(axis))).collect();
        Self { id, anchor: anchor.id, suspects, to_nominal, tests: 0 }
    }

    /// Takes in a batch's tests: the axes that each changed, and its episode.
    pub fn learn(&mut self, results: &[(&[usize], &Sample)], survey: &Survey) {
        // Two groups that can each go may not be able to go together, so only the largest does.
        let level = survey.near_miss_level().filter(|_| !self.to_nominal);
        let reproduces = |sample: &Sample| {
            sample.failed
                || sample.margin(0).zip(level).is_some_and(|(margin, level)| margin < level)
        };
        let failing = results.iter().filter(|(_, sample)| reproduces(sample));
        if let Some((changed, _)) = failing.clone().max_by_key(|(changed, _)| changed.len()) {
            self.suspects.retain(|(axis, _)| !changed.contains(axis));
        }
        for (changed, _) in failing {
            let cleared = self.suspects.iter_mut().filter(|(axis, _)| changed.contains(axis));
            cleared.for_each(|(_, need)| *need *= survey.chance_of_failing(self.to_nominal));
        }
        for (changed, _) in results.iter().filter(|(_, sample)| !reproduces(sample)) {
            let group = self.suspects.iter().filter(|(axis, _)| changed.contains(axis));
            let none_needed: f64 = group.map(|(_, need)| 1.0 - need).product();
            for (_, need) in self.suspects.iter_mut().filter(|(axis, _)| changed.contains(axis)) {
                *need /= 1.0
                    - if level.is_some() {
                        REPRODUCES_UNDER_NOISE
                    } else {
                        survey.certainty.clamp(0.55, REPRODUCES)
                    } * none_needed;
            }
        }
    }

    /// The needed axes, once they are known.
    pub fn needed(&self) -> Option<Vec<usize>> {
        let is_settled = self.suspects.iter().all(|(_, need)| *need >= SURE);
        // If one axis is left, the cause is that axis or chance, and confirming it will tell.
        (is_settled || self.suspects.len() <= 1 || self.tests >= MOST_TESTS)
            .then(|| self.suspects.iter().map(|(axis, _)| *axis).collect())
    }

    /// Proposes up to `count` tests, of groups that do not overlap.
    pub fn propose(
        &mut self,
        count: usize,
        anchor: &Sample,
        survey: &Survey,
        proposer: &mut Proposer,
    ) -> Result<()> {
        let mut doubtful: Vec<(usize, f64)> =
            self.suspects.iter().copied().filter(|(_, need)| *need < SURE).collect();
        proposer.rng.shuffle(&mut doubtful);
        doubtful.sort_by(|a, b| b.1.total_cmp(&a.1));
        // With several tests at hand and one needed axis to find, smaller groups take fewer rounds.
        let doubt: f64 = doubtful.iter().map(|(_, need)| need).filter(|&&need| need < 0.3).sum();
        let least_chance = if self.tests > 0 && count >= 3 && doubt > 0.5 { 0.68 } else { 0.45 };
        for _ in 0..count {
            let mut group = Vec::new();
            let mut none_needed = 1.0;
            while let Some((axis, need)) = doubtful
                .pop_if(|(_, need)| group.is_empty() || none_needed * (1.0 - *need) > least_chance)
            {
                group.push(axis);
                none_needed *= 1.0 - need;
            }
            if group.is_empty() {
                break;
            }
            self.tests += 1;
            match self.changed(&group, anchor, survey, proposer)? {
                Some((scenario, changed)) => {
                    let role = Role::Isolation { id: self.id, changed };
                    proposer.push(Proposal::variation(scenario, anchor, role));
                }
                // The constraints tie these axes to the others, so they stay.
                None => self.learn_untestable(&group),
            }
        }
        Ok(())
    }

    fn learn_untestable(&mut self, group: &[usize]) {
        for (_, need) in self.suspects.iter_mut().filter(|(axis, _)| group.contains(axis)) {
            *need = (2.0 * *need).min(1.0);
        }
    }

    /// The failure with the group and the axes already cleared changed, away from known causes,
    /// and those of the group that did change. Later attempts ask less of the change.
    fn changed(
        &self,
        group: &[usize],
        anchor: &Sample,
        survey: &Survey,
        proposer: &mut Proposer,
    ) -> Result<Option<(Scenario, Vec<usize>)>> {
        let axes = survey.axes;
        let is_kept =
            |axis: usize| !group.contains(&axis) && self.suspects.iter().any(|own| own.0 == axis);
        let passes: Vec<&Sample> = match survey.are_failures_common() && !self.to_nominal {
            true => survey.unexplained().filter(|sample| !sample.failed).collect(),
            false => Vec::new(),
        };
        for attempt in 0..60 {
            let rng = &mut proposer.rng;
            let is_to_nominal = self.to_nominal && attempt == 0;
            // Where a random scenario may well fail by itself, values come from one that passed.
            let mut point = match is_to_nominal {
                true => axes.nominal_like(&anchor.point),
                false if passes.is_empty() => axes.point(&axes.space.sample(rng)?, &[]),
                false => rng.pick(&passes).point.clone(),
            };
            for (place, axis) in axes.list[..axes.settable].iter().enumerate() {
                let own = anchor.point[place];
                let farthest =
                    if axis.range().is_none() || axis.wraps() { 0.5 } else { own.max(1.0 - own) };
                let far = FAR * farthest;
                let is_near = axis.offset(own, point[place]).abs() < far;
                let may_stay = is_to_nominal || rng.below(40) < attempt;
                if is_kept(place) {
                    point[place] = own;
                } else if group.contains(&place) && is_near && !may_stay {
                    point[place] = axis.away_from(own, far, rng);
                }
            }
            let has_changed = |axis: &usize| point[*axis] != anchor.point[*axis];
            let changed: Vec<usize> = group.iter().copied().filter(has_changed).collect();
            if !changed.is_empty()
                && let Some(scenario) = axes.scenario(&point, &anchor.scenario)?
                && !survey.is_near_a_cause(&axes.point(&scenario, &[]))
            {
                return Ok(Some((scenario, changed)));
            }
        }
        Ok(None)
    }
}
