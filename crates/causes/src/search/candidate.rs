//! A cause in the making. It is confirmed, its edges are found, and then it is checked.

use super::axes::Axes;
use super::check::{Check, Count};
use super::fitting::Evidence;
use super::memory::Sample;
use super::proposer::{Proposal, Proposer, Role};
use super::slant::Plane;
use super::survey::Survey;
use super::zone::{Limit, Zone};
use crate::Region;
use falter_core::Result;
use serde::{Deserialize, Serialize};

/// A cause whose middle fails less often than this is a matter of chance.
const CHANCY: f64 = 0.65;
const LEAST_CERTAINTY: f64 = 0.25;
const TRIALS_KEPT: usize = 160;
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
    /// How often its middle fails, as far as is known.
    pub certainty: f64,
    /// The candidates that it was widened from. They stand in for it until it is credible.
    pub parts: Vec<Candidate>,
    /// How far the first episodes beyond its edges go.
    pub first_step: f64,
    /// The ids of its latest own episodes, whose other axes were drawn from the space or nominal.
    trials: Vec<u64>,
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
    checks_begun: u32,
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
            certainty: survey.certainty.max(CHANCY),
            parts: Vec::new(),
            first_step: if is_probably_wide { 0.3 } else { 0.04 * needed.len() as f64 },
            trials: Vec::new(),
            confirmations: Count::default(),
            confirmations_wanted: 0,
            edge_probes: 0,
            has_edges: false,
            revisions: 0,
            check: None,
            earlier_check: None,
            checks_begun: 0,
        }
    }

    /// From a box in which this share of the episodes so far have failed.
    pub fn induced(id: u32, zone: Zone, anchor: &[f64], rate: f64, survey: &Survey) -> Self {
        Self {
            tight: zone.clone(),
            certainty: rate.max(LEAST_CERTAINTY),
            first_step: 0.05,
            confirmations: Count { failures: 1, episodes: 1 },
            has_edges: !zone.is_settable(survey.axes),
            zone: zone.clone(),
            ..Self::isolated(id, anchor, &zone.axes(), survey)
        }
    }

    /// From two candidates that are pieces of this box, and the ids of the episodes that showed it.
    pub fn widened(
        id: u32,
        zone: Zone,
        parts: Vec<Self>,
        trials: Vec<u64>,
        survey: &Survey,
    ) -> Self {
        let certainty = parts.iter().map(|part| part.certainty).fold(CHANCY, f64::min);
        let edge_probes = 4 * zone.0.len();

        let whole = Self::induced(id, zone, &parts[0].anchor, 0.6 * certainty, survey);
        // Only the latest parts are kept, or those that stand in for them.
        let parts = parts.into_iter().flat_map(|part| {
            match part.parts.is_empty() || part.is_credible(survey) {
                true => vec![Self { parts: Vec::new(), ..part }],
                false => part.parts,
            }
        });
        Self { parts: parts.collect(), trials, edge_probes, ..whole }
    }

    /// Itself if it is credible, and else those of its parts that are.
    pub fn reportable(&self, survey: &Survey) -> Vec<&Self> {
        let is_checked = |own: &&Self| own.passed_check(survey.background).is_some();
        let checked_parts: Vec<&Self> = self.parts.iter().filter(is_checked).collect();
        match self.is_credible(survey) && (is_checked(&self) || checked_parts.is_empty()) {
            true => vec![self],
            false => checked_parts,
        }
    }

    pub fn territory(&self, axes: &Axes) -> Territory {
        let mut halo = self.zone.grown(axes, |width| (0.5 * width).clamp(0.03, 0.1));
        if axes.favours_nominal {
            halo.keep_off_nominal(&self.zone, axes);
        }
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
        let is_impartial = |sample: &Sample| self.is_impartial(sample, survey);
        Evidence::gather(self.id, &self.tight, self.certainty, is_impartial, survey)
    }

    pub fn add_trial(&mut self, id: u64) {
        self.trials.push(id);
        self.trials.drain(..self.trials.len().saturating_sub(TRIALS_KEPT));
    }

    /// Whether the sample's other axes were chosen with no regard to failing.
    fn is_impartial(&self, sample: &Sample, survey: &Survey) -> bool {
        self.trials.binary_search(&sample.id).is_ok() || survey.is_control(sample.id)
    }

    /// Whether it is a small patch beside a far larger cause, where one of them is a matter of
    /// chance. The two then lie at the same ends of most of the larger one's axes.
    pub fn is_a_satellite_of(&self, other: &Self, axes: &Axes) -> bool {
        let near = other.zone.grown(axes, |_| 0.15);
        let agrees =
            |limit: &&Limit| self.zone.limit(limit.axis).is_some_and(|own| own.meets(limit, axes));
        let agreeing: Vec<&Limit> = near.0.iter().filter(agrees).collect();
        let at_ends = agreeing.iter().filter(|limit| {
            other.zone.limit(limit.axis).is_some_and(|own| own.open_ends(axes).contains(&true))
        });
        let is_blurred = |own: &Self| own.is_chancy() || own.is_a_speck();
        (is_blurred(self)
            || is_blurred(other)
            || (other.plane.is_some() && agreeing.len() == near.0.len()))
            && 3 * agreeing.len() >= 2 * near.0.len()
            && (at_ends.count() >= 2
                || self.is_a_speck()
                || other.zone.0.len() == agreeing.len() && agreeing.len() >= 3)
            && self.zone.0.len() >= other.zone.0.len()
            && 2.0 * self.zone.volume() < other.zone.volume()
    }

    /// Whether it is a tiny box on many axes. Near enough to any failure of a chaotic system,
    /// everything fails, and that says little.
    pub fn is_a_speck(&self) -> bool {
        self.zone.0.len() > 4 && self.plane.is_none() && self.zone.volume() < 1e-5
    }

    pub fn is_chancy(&self) -> bool {
        self.certainty < CHANCY
    }

    /// Judges anew how often its middle fails. Edges that were found by trusting single passes
    /// are too narrow for a cause that turns out to be chancy.
    fn judge_certainty(&mut self, survey: &Survey) {
        let middle = self.count_within(&self.tight.core(0.2, survey.axes), survey);
        let was_chancy = self.is_chancy();
        let failures = f64::from(middle.failures) + self.certainty;
        self.certainty = (failures / f64::from(middle.episodes + 1)).max(LEAST_CERTAINTY);
        if self.is_chancy() && !was_chancy && self.has_edges && self.revisions < MOST_REVISIONS {
            self.reopen();
        }
    }

    fn reopen(&mut self) {
        self.revisions += 1;
        self.has_edges = false;
        self.edge_probes /= 2;
    }

    /// Fits its box to the episodes around it, and drops or adds a condition where they say so.
    pub fn refit(&mut self, survey: &Survey) {
        // No episode can be put right at such a box's edge, so it stays as it was induced.
        if !self.zone.is_settable(survey.axes) {
            return;
        }
        self.judge_certainty(survey);
        let evidence = self.evidence(survey);
        let mut tight = self.tight.clone();
        evidence.fit_limits(&mut tight, &self.anchor, |width| self.reach(width));
        evidence.run_to_harsher_ends(&mut tight, &self.anchor);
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
            self.reopen();
        }
        self.zone = evidence.padded(&tight);
        let is_whole = |limit: &Limit| limit.span().is_some_and(|[low, high]| high - low > 0.98);
        if tight.0.len() > 1
            && let Some(whole) = self.zone.0.iter().find(|limit| is_whole(limit))
        {
            tight = tight.without(whole.axis);
            self.zone = self.zone.without(whole.axis);
        }
        self.plane = Plane::fit(&self.zone, &evidence);
        if let Some(plane) = &self.plane {
            self.zone = plane.usual_zone();
        }
        self.tight = tight;
    }

    /// The impartial episodes in a box since the candidate was found.
    fn count_within(&self, zone: &Zone, survey: &Survey) -> Count {
        let mut count = Count::default();
        for sample in survey.evidence(self.id) {
            let is_new = sample.id >= self.found_at && self.is_impartial(sample, survey);
            if is_new && zone.contains(&sample.point, survey.axes) {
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
            || (self.is_confirmed()
                && self.count_within(&self.zone, survey).is_clearly_above(survey.background))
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
            && self.check.as_ref().is_some_and(|check| {
                is_hopeless(check, background) && !self.must_start_again(check, false, background)
            })
    }

    pub fn confirm(
        &mut self,
        count: usize,
        survey: &Survey,
        proposer: &mut Proposer,
    ) -> Result<()> {
        // A failure with all else nominal has little else to blame, so one more is enough.
        let is_plain = survey.works_from_nominal() && survey.nominal.failures == 0;
        for _ in 0..count.min(if is_plain { 1 } else { 2 }) {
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
            // Where nearly all have failed, it is the controls that are too few.
            Some(check)
                if check.wanted >= size.max(12)
                    && check.count.rate() > 0.85
                    && background.episodes < 40 =>
            {
                0
            }
            Some(check) => size.saturating_sub(check.wanted).max(4),
            None => size,
        }
    }

    fn must_start_again(&self, check: &Check, may_repeat: bool, background: Count) -> bool {
        let is_finished = check.count.is_clearly_above(background);
        // The passes of a check that came to nothing may have shrunk the box to one that holds.
        let has_second_chance = self.checks_begun == 1
            && is_hopeless(check, background)
            && self.zone.volume() < 0.5 * check.zone.volume();
        let has_moved = check.zone.axes() != self.zone.axes()
            || (may_repeat && is_finished && self.has_outgrown(check));
        has_second_chance || (has_moved && !check.is_last)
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
        self.checks_begun += u32::from(self.check.is_none());
        let check = self.check.get_or_insert_with(|| Check {
            zone: self.zone.clone(),
            plane: self.plane.clone(),
            count: Count::default(),
            wanted: 0,
            is_last: may_repeat,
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
