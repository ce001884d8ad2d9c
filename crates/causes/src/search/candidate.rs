//! A cause in the making. It is confirmed, its edges are found, and then it is checked.

use super::axes::Axes;
use super::check::{Check, Count};
use super::fitting::Evidence;
use super::proposer::{Proposal, Proposer, Role};
use super::slant::Plane;
use super::survey::Survey;
use super::zone::Zone;
use crate::Region;
use falter_core::Result;
use serde::{Deserialize, Serialize};

/// How often the inside of an isolated cause is taken to fail, for fitting its box.
const USUAL_RATE: f64 = 0.65;
/// It is dropped if this many episodes at its own values all pass.
const CONFIRMATIONS: u32 = 4;
/// The fewest episodes of a check, and the most that one that stays unclear gets.
pub const SHORTEST_CHECK: u32 = 8;
const LONGEST_CHECK: u32 = 40;
/// How many times its axes may change. This ends any cycle of adding and dropping one.
const MOST_REVISIONS: u32 = 6;
/// A check stands while its box and the present one share this much, on average, of each axis.
const STILL_ALIKE: f64 = 0.82;

#[derive(Clone, Serialize, Deserialize)]
pub struct Candidate {
    pub id: u32,
    /// A failure in the middle of it.
    pub anchor: Vec<f64>,
    /// How many episodes had been told when it was found.
    pub found_at: u64,
    /// The smallest box around its failures.
    pub tight: Zone,
    /// The box that is reported, whose ends lie between the last failure and the next pass.
    pub zone: Zone,
    pub plane: Option<Plane>,
    /// How often its inside is taken to fail.
    pub rate: f64,
    /// How far the first episodes beyond its edges go.
    pub first_step: f64,
    pub confirmations: Count,
    confirmations_wanted: u32,
    /// How many episodes it has wanted for finding its edges.
    pub edge_probes: usize,
    pub has_edges: bool,
    revisions: u32,
    /// The latest check, which may be under way.
    pub check: Option<Check>,
    /// The check before that, if it succeeded.
    earlier_check: Option<Check>,
}

/// Where a candidate lies.
pub struct Territory {
    pub id: u32,
    zone: Zone,
    /// The zone and its surroundings, where a failure is probably the same cause's.
    pub halo: Zone,
    plane: Option<Plane>,
}

impl Territory {
    pub fn holds(&self, point: &[f64], axes: &Axes) -> bool {
        self.zone.contains(point, axes)
            || self.plane.as_ref().is_some_and(|plane| plane.is_within(1.0, point, axes))
    }

    pub fn is_near(&self, point: &[f64], axes: &Axes) -> bool {
        self.halo.contains(point, axes)
            || self.plane.as_ref().is_some_and(|plane| plane.is_within(1.25, point, axes))
    }
}

impl Candidate {
    /// From a failure and the axes that it needs.
    pub fn isolated(id: u32, failure: &[f64], needed: &[usize], survey: &Survey) -> Self {
        let tight = Zone::at(failure, needed, survey.axes);
        let is_probably_wide = needed.len() == 1 || survey.works_from_nominal();
        Self {
            id,
            anchor: failure.to_vec(),
            found_at: survey.memory.told,
            zone: tight.grown(survey.axes, |_| 0.002),
            tight,
            plane: None,
            rate: USUAL_RATE,
            first_step: if is_probably_wide { 0.3 } else { 0.04 * needed.len() as f64 },
            confirmations: Count::default(),
            confirmations_wanted: 0,
            edge_probes: 0,
            has_edges: false,
            revisions: 0,
            check: None,
            earlier_check: None,
        }
    }

    /// From a box in which this share of the episodes so far have failed.
    pub fn induced(id: u32, zone: Zone, anchor: &[f64], rate: f64, survey: &Survey) -> Self {
        Self {
            tight: zone.clone(),
            rate: rate.clamp(0.15, USUAL_RATE),
            first_step: 0.05,
            confirmations: Count { failures: 1, episodes: 1 },
            zone: zone.clone(),
            ..Self::isolated(id, anchor, &zone.axes(), survey)
        }
    }

    pub fn territory(&self, axes: &Axes) -> Territory {
        let halo = self.zone.grown(axes, |width| (0.5 * width).clamp(0.03, 0.1));
        Territory { id: self.id, zone: self.zone.clone(), halo, plane: self.plane.clone() }
    }

    /// How far beyond the end of a span of this width the next episode may go.
    pub fn reach(&self, width: f64) -> f64 {
        (1.5 * width).max(self.first_step).min(0.4)
    }

    pub fn is_confirmed(&self) -> bool {
        self.confirmations.failures > 0
    }

    pub fn evidence<'a>(&self, survey: &Survey<'a>) -> Evidence<'a> {
        Evidence::gather(self.id, &self.tight, self.rate, survey)
    }

    /// Fits its box to the episodes around it, and drops or adds a condition where they say so.
    pub fn refit(&mut self, survey: &Survey) {
        let evidence = self.evidence(survey);
        let mut tight = self.tight.clone();
        evidence.fit_limits(&mut tight, &self.anchor, |width| self.reach(width));
        if let Some(central) = evidence.central_failure(&tight) {
            self.anchor = central.to_vec();
        }
        let may_revise = self.revisions < MOST_REVISIONS;
        if let Some(axis) = evidence.needless_axis(&tight).filter(|_| may_revise) {
            tight = tight.without(axis);
        } else if may_revise && let Some(limit) = evidence.missing_limit(&tight, &self.anchor) {
            tight.add(limit);
        }
        if tight.axes() != self.tight.axes() {
            self.revisions += 1;
            self.has_edges = false;
            self.edge_probes /= 2;
        }
        self.zone = evidence.padded(&tight);
        self.plane = Plane::fit(&self.zone, &evidence);
        if let Some(plane) = &self.plane {
            self.zone = plane.usual_zone();
        }
        self.tight = tight;
    }

    /// The fresh episodes in its box since it was found, whatever they were run for.
    pub fn support(&self, survey: &Survey) -> Count {
        let mut count = Count::default();
        for sample in survey.evidence(self.id) {
            let is_new = sample.is_fresh && sample.id >= self.found_at;
            if is_new && self.zone.contains(&sample.point, survey.axes) {
                count.add(sample.failed);
            }
        }
        count
    }

    /// The latest check that succeeded.
    pub fn passed_check(&self, background: Count) -> Option<&Check> {
        let has_passed = |check: &&Check| check.count.is_clearly_above(background);
        self.check.iter().chain(&self.earlier_check).find(has_passed)
    }

    /// Whether there is good reason to think it a cause, checked or not.
    pub fn is_credible(&self, survey: &Survey) -> bool {
        self.passed_check(survey.background).is_some()
            || (self.is_confirmed() && self.support(survey).is_clearly_above(survey.background))
    }

    /// Whether the episodes have shown that it is no cause.
    pub fn is_refuted(&self, background: Count) -> bool {
        if self.tight.0.is_empty() {
            return true;
        }
        if !self.is_confirmed() {
            return self.confirmations_wanted >= CONFIRMATIONS;
        }
        self.passed_check(background).is_none()
            && self.check.as_ref().is_some_and(|check| is_hopeless(check, background))
    }

    pub fn confirm(
        &mut self,
        count: usize,
        survey: &Survey,
        proposer: &mut Proposer,
    ) -> Result<()> {
        for _ in 0..count.min(2) {
            self.confirmations_wanted += 1;
            let settings: Vec<_> =
                self.tight.axes().into_iter().map(|axis| (axis, self.anchor[axis])).collect();
            self.propose_at(&settings, Role::Confirmation(self.id), survey, proposer)?;
        }
        Ok(())
    }

    /// Whether its box has moved so far since its check that the check says little about it.
    fn has_outgrown(&self, check: &Check) -> bool {
        let per_axis = libm::pow(self.zone.likeness(&check.zone), 1.0 / self.zone.0.len() as f64);
        per_axis < STILL_ALIKE
    }

    /// How many more episodes it needs to have a check of at least `size`. If it `may_repeat`, a
    /// check that its box has outgrown does not count.
    pub fn checks_needed(&self, size: u32, may_repeat: bool, background: Count) -> u32 {
        match &self.check {
            Some(check) if self.must_start_again(check, may_repeat, background) => size,
            Some(check) if check.count.is_clearly_above(background) => {
                size.saturating_sub(check.wanted)
            }
            Some(check) if is_hopeless(check, background) => 0,
            Some(check) => size.saturating_sub(check.wanted).max(4),
            None => size,
        }
    }

    fn must_start_again(&self, check: &Check, may_repeat: bool, background: Count) -> bool {
        let is_finished = check.count.is_clearly_above(background);
        (check.zone.axes() != self.zone.axes())
            || (may_repeat && is_finished && self.has_outgrown(check))
    }

    /// Proposes `count` episodes from the space's distribution inside its box and outside the
    /// other causes.
    pub fn propose_checks(
        &mut self,
        count: usize,
        may_repeat: bool,
        survey: &Survey,
        proposer: &mut Proposer,
    ) -> Result<()> {
        let background = survey.background;
        if self.check.as_ref().is_some_and(|own| self.must_start_again(own, may_repeat, background))
        {
            self.earlier_check = self.passed_check(background).cloned();
            self.check = None;
        }
        let check = self.check.get_or_insert_with(|| Check {
            zone: self.zone.clone(),
            plane: self.plane.clone(),
            count: Count::default(),
            wanted: 0,
        });
        check.wanted += count as u32;
        for _ in 0..count {
            match proposer.draw(&check.zone, |point| !survey.is_in_another(self.id, point))? {
                Some(scenario) => proposer.push(Proposal::fresh(scenario, Role::Check(self.id))),
                None => break,
            }
        }
        Ok(())
    }

    /// Its conditions as they were checked, with that check's count, or else as they stand.
    pub fn finding(&self, survey: &Survey) -> (Region, Option<Count>) {
        let check = self.passed_check(survey.background);
        let (zone, plane) = check.map_or((&self.zone, &self.plane), |own| (&own.zone, &own.plane));
        let slant = plane.as_ref().and_then(|plane| plane.in_units(survey.axes));
        (Region { slant, ..zone.region(survey.axes) }, check.map(|check| check.count))
    }
}

/// Whether a check has gone on for long enough to have succeeded.
fn is_hopeless(check: &Check, background: Count) -> bool {
    let is_ordinary = check.wanted >= 2 * SHORTEST_CHECK && check.count.p_value(background) > 0.3;
    is_ordinary || check.wanted >= LONGEST_CHECK
}
