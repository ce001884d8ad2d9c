//! The failures under investigation, from picking one to a checked cause.

use super::basin::Basin;
use super::candidate::{Candidate, SHORTEST_CHECK};
use super::induction::{FEWEST_FAILURES, induce};
use super::isolation::Isolation;
use super::memory::Sample;
use super::merging::merge_one;
use super::proposer::{Proposer, Role};
use super::prospector::{Lead, Prospector};
use super::survey::Survey;
use super::widening::Widening;
use super::zone::Zone;
use falter_core::{Result, Rng};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// A longer list would not be read.
const MOST_CANDIDATES: usize = 24;
/// A failure that needs more axes than this has no cause that a person could use. Away from
/// nominal, many small disturbances add up to a failure in countless ways, so fewer are allowed.
const MOST_AXES: usize = 8;
const MOST_AXES_FROM_NOMINAL: usize = 3;
/// More tests of one failure in a batch would each tell less.
const TESTS_AT_ONCE: usize = 4;

#[derive(Default, Serialize, Deserialize)]
pub struct Docket {
    pub candidates: Vec<Candidate>,
    pub leads: Vec<Lead>,
    isolations: Vec<Isolation>,
    /// The ids of the failures that are not to be isolated, as they or their like have been.
    tried: BTreeSet<u64>,
    /// The ids of the failures that a descent has started from.
    deepened: BTreeSet<u64>,
    widening: Option<Widening>,
    /// The pairs of candidates that have been shown to be apart.
    apart: Vec<[u32; 2]>,
    opened: u32,
    /// How many investigations in a row have led to no new cause.
    misses: u32,
    /// After misses, no failure is picked until this many episodes have been told.
    rests_until: u64,
    /// The latest candidates that were no causes.
    refuted: Vec<Zone>,
    /// The next induction waits until this many episodes have been told.
    induces_at: u64,
}

/// How much checking is wanted now.
#[derive(Clone, Copy)]
pub struct Checking {
    /// The episodes that each check should have.
    pub size: u32,
    /// Whether to check a box again that has moved since its check.
    pub may_repeat: bool,
}

impl Docket {
    /// Takes in the episodes of the last batch, each with its role.
    pub fn learn(&mut self, results: &[(Role, &Sample)], survey: &Survey) {
        for isolation in &mut self.isolations {
            let own = results.iter().filter_map(|(role, sample)| match role {
                Role::Isolation { id, changed } if *id == isolation.id => {
                    Some((&changed[..], *sample))
                }
                _ => None,
            });
            isolation.learn(&own.collect::<Vec<_>>(), survey);
        }
        for (role, sample) in results {
            if let Role::Confirmation(id) | Role::Edge(id) | Role::Check(id) = *role {
                self.find(id).into_iter().for_each(|candidate| candidate.add_trial(sample.id));
            }
            match *role {
                Role::Isolation { .. } if sample.failed => drop(self.tried.insert(sample.id)),
                Role::Sweep(axis) if sample.failed => {
                    // A choice's other options join the candidate that it has when that is next fitted.
                    let is_choice = survey.axes.list[axis].range().is_none();
                    let is_its = |own: &Candidate| {
                        own.zone.axes() == [axis]
                            && (is_choice || own.anchor[axis] == sample.point[axis])
                    };
                    if !self.candidates.iter().any(is_its) {
                        self.open(sample, &[axis], survey);
                    }
                }
                Role::Confirmation(id) => {
                    self.find(id).into_iter().for_each(|own| own.confirmations.add(sample.failed));
                }
                Role::Widening => self.widening.iter_mut().for_each(|own| own.learn(sample)),
                Role::Check(id) => {
                    let check = self.find(id).and_then(|candidate| candidate.check.as_mut());
                    check.into_iter().for_each(|check| check.count.add(sample.failed));
                }
                _ => {}
            }
        }
        for isolation in std::mem::take(&mut self.isolations) {
            match (survey.memory.get(isolation.anchor), isolation.needed()) {
                (Some(anchor), Some(needed)) => self.open(anchor, &needed, survey),
                (Some(anchor), None) if !survey.is_in_a_cause(&anchor.point) => {
                    self.isolations.push(isolation);
                }
                _ => {}
            }
        }
        self.tried.retain(|&id| survey.memory.get(id).is_some());
    }

    fn find(&mut self, id: u32) -> Option<&mut Candidate> {
        self.candidates.iter_mut().find(|candidate| candidate.id == id)
    }

    fn open(&mut self, failure: &Sample, needed: &[usize], survey: &Survey) {
        let most = if survey.works_from_nominal() { MOST_AXES_FROM_NOMINAL } else { MOST_AXES };
        self.tried.insert(failure.id);
        if !(1..=most).contains(&needed.len()) || self.candidates.len() >= MOST_CANDIDATES {
            return self.miss(survey);
        }
        if needed.len() > 4 && survey.certainty < 0.9 {
            // It is likely to be a speck, so the next failure may well be too.
            self.miss(survey);
        }
        self.opened += 1;
        self.candidates.push(Candidate::isolated(self.opened, &failure.point, needed, survey));
    }

    fn miss(&mut self, survey: &Survey) {
        self.misses += 1;
        let rest = u64::from(self.misses.saturating_sub(2).min(30)).pow(2) * 3;
        self.rests_until = survey.memory.told + rest;
    }

    /// Fits each candidate that has an episode near it from the sample `since` on.
    pub fn refit(&mut self, since: u64, survey: &Survey) {
        let latest = survey.memory.since(since);
        for candidate in &mut self.candidates {
            let near = candidate.tight.grown(survey.axes, |width| candidate.reach(width));
            let is_near = |sample: &Sample| {
                near.0.iter().filter(|limit| !limit.admits(&sample.point, survey.axes)).count() <= 1
            };
            if candidate.is_confirmed() && latest.iter().any(is_near) {
                candidate.refit(survey);
            }
        }
    }

    /// Drops the candidates that are no causes, or the same as others.
    pub fn prune(&mut self, survey: &Survey) {
        let is_refuted = |candidate: &mut Candidate| candidate.is_refuted(survey.background);
        for candidate in self.candidates.extract_if(.., is_refuted).collect::<Vec<_>>() {
            self.miss(survey);
            let mut candidate = candidate;
            if !candidate.parts.is_empty() {
                self.candidates.append(&mut candidate.parts);
            } else if !candidate.zone.0.is_empty() {
                let halo = candidate.territory(survey.axes).halo;
                let own = survey.memory.samples.iter().filter(|sample| {
                    sample.failed
                        && sample.id >= candidate.found_at
                        && halo.contains(&sample.point, survey.axes)
                });
                self.tried.extend(own.map(|sample| sample.id));
                self.refuted.insert(0, candidate.zone);
                self.refuted.truncate(8);
            }
        }
        while merge_one(&mut self.candidates, survey) {
            self.miss(survey);
        }
    }

    /// Ends the test of whether two candidates are one, if it has its answer, and begins another.
    pub fn widen(&mut self, survey: &Survey) {
        if let Some(widening) = self.widening.take() {
            let is_part = |own: &Candidate| widening.pair.contains(&own.id);
            match widening.verdict(survey.background) {
                _ if self.candidates.iter().filter(|own| is_part(own)).count() < 2 => {}
                None => return self.widening = Some(widening),
                Some(is_one) => {
                    self.apart.push(widening.pair);
                    if is_one {
                        let parts = self.candidates.extract_if(.., |own| is_part(own)).collect();
                        self.opened += 1;
                        self.candidates.push(Candidate::widened(
                            self.opened,
                            widening.zone,
                            parts,
                            widening.trials,
                            survey,
                        ));
                    }
                }
            }
        }
        let shaped: Vec<&Candidate> = self.candidates.iter().filter(|own| own.has_edges).collect();
        let pairs = shaped.iter().enumerate().flat_map(|(place, first)| {
            shaped[place + 1..].iter().map(move |second| (first, second))
        });
        let is_untried = |own: &Widening| {
            !self.apart.iter().any(|[a, b]| own.pair.contains(a) && own.pair.contains(b))
        };
        let widenings =
            pairs.filter_map(|(first, second)| Widening::of(first, second, survey.axes));
        self.widening = widenings.filter(is_untried).max_by_key(|own| own.zone.0.len());
        self.apart.drain(..self.apart.len().saturating_sub(MOST_CANDIDATES * MOST_CANDIDATES / 2));
    }

    /// The basins of the failures that have been found by a descent and are not yet candidates.
    pub fn pending_basins(&self, survey: &Survey) -> Vec<Basin> {
        let basin = |lead: &Lead| {
            let failure = survey.memory.get(lead.failure)?;
            Some(Basin::new(0, &lead.hint, &failure.point, failure.id))
        };
        self.leads.iter().filter_map(basin).collect()
    }

    /// Proposes up to `count` tests, and first picks failures to isolate if there is room.
    pub fn isolate(
        &mut self,
        count: usize,
        prospector: &mut Prospector,
        survey: &Survey,
        proposer: &mut Proposer,
    ) -> Result<()> {
        let is_under_way = |id: u64| self.isolations.iter().any(|own| own.anchor == id);
        self.leads.retain(|lead| {
            let failure = survey.memory.get(lead.failure);
            failure.is_some_and(|own| !survey.is_near_a_cause(&own.point))
                && (is_under_way(lead.failure) || !self.tried.contains(&lead.failure))
        });
        // An environment's features describe its failures better than a few of its raw fields do.
        let can_isolate = survey.axes.settable > 0 && !survey.axes.has_features();
        let at_once = if survey.works_from_nominal() { count / 3 } else { count / 8 }.clamp(1, 4);
        while can_isolate
            && self.isolations.len() < at_once
            && self.candidates.len() < MOST_CANDIDATES
        {
            let lead = self.leads.iter().find(|lead| !self.tried.contains(&lead.failure));
            let hint = lead.map_or(&[][..], |lead| &lead.hint);
            let led = lead.and_then(|lead| survey.memory.get(lead.failure));
            let Some(failure) = led.or_else(|| self.suspect(prospector, survey)) else { break };
            if led.is_none()
                && survey.noise > 0.0
                && !survey.are_failures_common()
                && !survey.works_from_nominal()
            {
                if prospector.has_room() {
                    self.deepened.insert(failure.id);
                    prospector.deepen(failure, survey);
                }
                break;
            }
            self.opened += 1;
            let isolation = Isolation::new(self.opened, failure, hint, survey);
            self.tried.insert(failure.id);
            self.tried.extend(lead.iter().flat_map(|lead| &lead.others));
            self.isolations.push(isolation);
        }
        let until = proposer.proposals.len() + count;
        for isolation in self.isolations.iter_mut().filter(|own| own.needed().is_none()) {
            if let Some(anchor) = survey.memory.get(isolation.anchor) {
                let room = until - proposer.proposals.len();
                isolation.propose(room.min(TESTS_AT_ONCE), anchor, survey, proposer)?;
            }
        }
        Ok(())
    }

    /// The unexplained failure that is likely to be the easiest to isolate.
    fn suspect<'a>(&self, prospector: &Prospector, survey: &Survey<'a>) -> Option<&'a Sample> {
        let axes = survey.axes;
        if survey.memory.told < self.rests_until {
            return None;
        }
        // A candidate that lacks its edges may yet grow over the failures around it.
        let growing = self.candidates.iter().filter(|own| !own.has_edges);
        let growing: Vec<Zone> = growing.map(|own| own.tight.grown(axes, |_| 0.35)).collect();
        let is_free = |sample: &&Sample| {
            sample.failed
                && !self.tried.contains(&sample.id)
                && !self.deepened.contains(&sample.id)
                && !prospector.holds(sample.id)
                && !self.leads.iter().any(|lead| lead.others.contains(&sample.id))
                && !growing.iter().any(|zone| zone.contains(&sample.point, axes))
        };
        let difficulty = |sample: &Sample| match survey.works_from_nominal() {
            true => axes.off_nominal(&sample.point).count() as f64,
            false => sample.margin(0).unwrap_or_default(),
        };
        survey.unexplained().filter(is_free).min_by(|a, b| difficulty(a).total_cmp(&difficulty(b)))
    }

    /// Opens a candidate from the unexplained failures, where isolation cannot or has not.
    pub fn induce(&mut self, survey: &Survey, rng: &mut Rng) -> Result<()> {
        let told = survey.memory.told;
        let is_busy = self.candidates.iter().filter(|own| own.check.is_none()).count() >= 2;
        if told < self.induces_at || is_busy || self.candidates.len() >= MOST_CANDIDATES {
            return Ok(());
        }
        let failures = survey.unexplained().filter(|sample| sample.failed);
        let is_only_way = survey.axes.settable == 0 || survey.axes.has_features();
        let least = if is_only_way { FEWEST_FAILURES } else { 4 * FEWEST_FAILURES };
        if failures.count() < least
            || !(is_only_way
                || survey.are_failures_common()
                || self.misses >= 2
                || survey.certainty < 0.7)
        {
            return Ok(());
        }
        self.induces_at = told + 16 + told / 10;
        if let Some(found) = induce(survey, &self.refuted, rng)? {
            self.opened += 1;
            let candidate =
                Candidate::induced(self.opened, found.zone, &found.anchor, found.rate, survey);
            self.candidates.push(candidate);
        }
        Ok(())
    }

    /// Proposes up to `count` episodes that confirm candidates and find their edges.
    pub fn shape(&mut self, count: usize, survey: &Survey, proposer: &mut Proposer) -> Result<()> {
        let until = proposer.proposals.len() + count;
        if let Some(widening) = &mut self.widening {
            widening.propose(count.div_ceil(2), survey, proposer)?;
        }
        let mut unshaped: Vec<&mut Candidate> =
            self.candidates.iter_mut().filter(|candidate| !candidate.has_edges).collect();
        unshaped.sort_by_key(|own| {
            (own.is_confirmed(), own.edge_probes / own.tight.0.len().max(1) / 4)
        });
        for candidate in unshaped {
            let room = until.saturating_sub(proposer.proposals.len());
            match candidate.is_confirmed() {
                _ if room == 0 => break,
                true => candidate.probe_edges(room, survey, proposer)?,
                false => candidate.confirm(room, survey, proposer)?,
            }
        }
        Ok(())
    }

    /// Proposes up to `count` episodes of checks. If it `is_hurried`, it does not wait for edges.
    pub fn check(
        &mut self,
        count: usize,
        checking: Checking,
        is_hurried: bool,
        survey: &Survey,
        proposer: &mut Proposer,
    ) -> Result<()> {
        let mut room = count;
        let is_widening =
            |id: u32| self.widening.as_ref().is_some_and(|own| own.pair.contains(&id));
        let is_ready = |own: &&mut Candidate| {
            if is_hurried { own.is_confirmed() } else { own.has_edges && !is_widening(own.id) }
        };
        let credible: Vec<&Candidate> = self
            .candidates
            .iter()
            .filter(|own| own.passed_check(survey.background).is_some())
            .collect();
        let is_satellite = |own: &&Candidate| {
            credible.iter().any(|other| own.is_a_satellite_of(other, survey.axes))
        };
        let satellites: Vec<u32> =
            self.candidates.iter().filter(is_satellite).map(|own| own.id).collect();
        // Every candidate gets a short check before any gets a long one.
        for size in [SHORTEST_CHECK, checking.size] {
            for candidate in self.candidates.iter_mut().filter(is_ready) {
                let is_asked =
                    proposer.proposals.iter().any(|own| own.role == Role::Check(candidate.id));
                let needed = candidate.checks_needed(size, checking.may_repeat, survey.background);
                let own = room.min(needed as usize);
                if own > 0 && !is_asked && !satellites.contains(&candidate.id) {
                    candidate.propose_checks(own, checking.may_repeat, survey, proposer)?;
                    room -= own;
                }
            }
        }
        Ok(())
    }

    /// Whether a candidate of one axis still lacks its edges.
    pub fn is_shaping_singles(&self) -> bool {
        self.candidates
            .iter()
            .any(|own| own.zone.0.len() == 1 && !own.has_edges && own.check.is_none())
    }

    pub fn count_causes(&self, survey: &Survey) -> usize {
        self.candidates
            .iter()
            .filter(|own| own.has_edges && !own.is_a_speck() && own.is_credible(survey))
            .count()
    }

    pub fn forgive_misses(&mut self) {
        self.misses /= 2;
        self.rests_until = 0;
    }

    /// About how many episodes it takes to find the edges that are missing, and to check all.
    pub fn work_left(&self, checking: Checking, survey: &Survey) -> (usize, usize) {
        let edges = |own: &Candidate| match own.has_edges {
            true => 0,
            false => (6 * own.tight.0.len()).saturating_sub(own.edge_probes).max(2),
        };
        let checks = |own: &Candidate| {
            own.checks_needed(checking.size, checking.may_repeat, survey.background) as usize
        };
        (self.candidates.iter().map(edges).sum(), self.candidates.iter().map(checks).sum())
    }
}
