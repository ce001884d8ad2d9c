//! Plans each batch: what to spend on isolating, on edges, on checks, on descents and on looking.
//!
//! An `Inquiry` is all the state that does not follow from the episodes, and so is the checkpoint.

use super::axes::Axes;
use super::candidate::{Candidate, SHORTEST_CHECK};
use super::docket::{Checking, Docket};
use super::exploring::Explorer;
use super::memory::{KEPT_OF_A_BATCH, Memory, Sample};
use super::noise::NoiseGauge;
use super::proposer::{Proposer, Role};
use super::prospector::Prospector;
use super::survey::Survey;
use falter_core::{Result, Scenario, Trial};
use serde::{Deserialize, Serialize};

/// A check is compared with at least this many controls, where the budget allows.
const FEWEST_CONTROLS: u32 = 24;
/// At most this share of the budget is held back for the last edges and checks.
const MOST_RESERVED: f64 = 0.3;
const MOST_RESERVED_OF_SMALL: f64 = 0.2;
/// A smaller budget goes to finding failures first, and its edges and checks wait for the end.
const SMALL_BUDGET: usize = 400;
/// How many episodes are run before the first descent.
const OPENING: u64 = 4;
/// Descents leave this share of a batch to looking elsewhere.
const LOOKING_SHARE: f64 = 0.08;
/// The share of the rest of a batch that goes to known edges, when no new cause has come for long.
const MOST_POLISHED: f64 = 0.5;

#[derive(Serialize, Deserialize)]
struct Awaited {
    fingerprint: u64,
    seed: u64,
    role: Role,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Inquiry {
    explorer: Explorer,
    gauge: NoiseGauge,
    prospector: Prospector,
    docket: Docket,
    awaited: Vec<Awaited>,
    /// How many episodes had been told when it last took them in.
    digested: u64,
    /// How many episodes it has proposed.
    pub spent: u64,
    /// The most causes that it has had, and how many episodes had been told when it first did.
    most_causes: usize,
    pub last_new_cause: u64,
}

/// The budget, in scenarios.
#[derive(Clone, Copy)]
pub struct Budget {
    pub total: usize,
    pub left: usize,
}

impl Budget {
    fn last_checks(self) -> Checking {
        Checking { size: SHORTEST_CHECK + (self.total / 125).min(92) as u32, may_repeat: true }
    }
}

impl Inquiry {
    pub fn survey<'a>(&self, axes: &'a Axes, memory: &'a Memory) -> Survey<'a> {
        let Explorer { controls, nominal, .. } = &self.explorer;
        Survey::new(
            axes,
            memory,
            &self.docket.candidates,
            controls,
            *nominal,
            self.gauge.deviation(memory),
        )
    }

    pub fn candidates(&self) -> &[Candidate] {
        &self.docket.candidates
    }

    /// Remembers what each trial is for. They are the proposer's proposals, in order.
    pub fn expect(&mut self, trials: &[Trial], roles: Vec<Role>) {
        let awaited = |(trial, role): (&Trial, Role)| Awaited {
            fingerprint: trial.scenario.fingerprint(),
            seed: trial.seed,
            role,
        };
        self.awaited = trials.iter().zip(roles).take(KEPT_OF_A_BATCH).map(awaited).collect();
        self.spent += trials.len() as u64;
    }

    /// Takes in the episodes that have been told since it last did.
    pub fn digest(&mut self, axes: &Axes, memory: &Memory) {
        let since = std::mem::replace(&mut self.digested, memory.told);
        if since == memory.told {
            return;
        }
        let mut results: Vec<(Role, &Sample)> = Vec::new();
        for sample in memory.since(since) {
            let fingerprint = sample.scenario.fingerprint();
            let is_its = |own: &Awaited| own.fingerprint == fingerprint && own.seed == sample.seed;
            if let Some(place) = self.awaited.iter().position(is_its) {
                results.push((self.awaited.remove(place).role, sample));
            }
        }
        for (role, sample) in &results {
            match *role {
                Role::Control => self.explorer.learn_control(sample.id),
                Role::Nominal => self.explorer.nominal.add(sample.failed),
                Role::Twin(original) => self.gauge.learn(original, sample, memory),
                Role::Bold => self.explorer.learn_bold(sample.failed),
                Role::Descent { id, is_test } => self.prospector.learn(id, is_test, sample, memory),
                _ => {}
            }
        }
        self.docket.learn(&results, &self.survey(axes, memory));
        self.docket.refit(since, &self.survey(axes, memory));
        let survey = self.survey(axes, memory);
        self.docket.prune(&survey);
        self.docket.widen(&survey);
        let causes = self.docket.count_causes(&survey);
        if causes > self.most_causes {
            self.most_causes = causes;
            self.last_new_cause = memory.told;
            self.docket.forgive_misses();
        }
    }

    /// How many episodes to hold back, so that every cause ends with its edges and a check.
    pub fn reserve(&self, budget: Budget, survey: &Survey) -> usize {
        let (edges, checks) = self.docket.work_left(budget.last_checks(), survey);
        let controls = if checks > 0 { self.controls_needed(survey) } else { 0 };
        let is_finding_hard = budget.total < SMALL_BUDGET && !survey.works_from_nominal();
        let most = budget.total as f64
            * if is_finding_hard { MOST_RESERVED_OF_SMALL } else { MOST_RESERVED };
        (edges + checks + checks / 4 + controls).min(most as usize)
    }

    /// A cause that seldom fails, or a background that often does, takes more controls to tell apart.
    fn controls_needed(&self, survey: &Survey) -> usize {
        let is_hard =
            survey.are_failures_common() || self.candidates().iter().any(Candidate::is_chancy);
        let wanted = FEWEST_CONTROLS * if is_hard { 2 } else { 1 };
        wanted.saturating_sub(survey.background.episodes) as usize
    }

    /// Fills the proposer with `size` proposals.
    pub fn plan(
        &mut self,
        size: usize,
        budget: Budget,
        past_failures: &[Scenario],
        survey: &Survey,
        proposer: &mut Proposer,
    ) -> Result<()> {
        self.docket.induce(survey, &mut proposer.rng)?;
        self.prospector.review(&self.docket.candidates, survey, &mut proposer.rng);
        let planned = size.min(KEPT_OF_A_BATCH);
        if self.spent == 0 {
            self.explorer.propose_nominal(survey.axes, proposer)?;
        } else if budget.left <= self.reserve(budget, survey) + size / 2 {
            self.close(planned, budget, survey, proposer)?;
        }
        // Passes that it was told, such as the set-up checks, serve as its opening too.
        let has_passes = survey.memory.told >= 2 * OPENING
            && !survey.memory.samples.iter().any(|sample| sample.failed);
        if self.spent >= OPENING || (has_passes && !survey.axes.favours_nominal) {
            self.investigate(planned, budget, survey, proposer)?;
        }
        self.fill(size, past_failures, survey, proposer)?;
        proposer.proposals.truncate(size);
        Ok(())
    }

    /// Near the end of the budget, finishing the causes in hand comes before finding others.
    fn close(
        &mut self,
        size: usize,
        budget: Budget,
        survey: &Survey,
        proposer: &mut Proposer,
    ) -> Result<()> {
        let room = |proposer: &Proposer| size.saturating_sub(proposer.proposals.len());
        let shortest = Checking { size: SHORTEST_CHECK, may_repeat: false };
        let is_hurried = budget.left <= self.docket.work_left(shortest, survey).1 + size;
        if !self.docket.candidates.is_empty() {
            for _ in 0..self.controls_needed(survey).min(size / 4) {
                self.explorer.propose_control(survey, proposer)?;
            }
        }
        if !is_hurried {
            self.docket.shape(room(proposer), survey, proposer)?;
        }
        self.docket.check(room(proposer), shortest, is_hurried, survey, proposer)?;
        // A check that cannot be finished must not replace one that was.
        let last = Checking {
            may_repeat: budget.left >= 2 * SHORTEST_CHECK as usize,
            ..budget.last_checks()
        };
        self.docket.check(room(proposer), last, is_hurried, survey, proposer)
    }

    fn investigate(
        &mut self,
        size: usize,
        budget: Budget,
        survey: &Survey,
        proposer: &mut Proposer,
    ) -> Result<()> {
        let room = |proposer: &Proposer| size.saturating_sub(proposer.proposals.len());
        let has_closed = !proposer.proposals.is_empty();
        let is_common = survey.are_failures_common();
        let from_nominal = survey.works_from_nominal();
        // Causes of one field come first. Until their edges are known, they would be mistaken for
        // combinations, and would spoil the other causes' checks and the controls.
        self.explorer.propose_sweep(room(proposer), budget.left, survey, proposer)?;
        if from_nominal
            && !has_closed
            && (self.explorer.is_sweeping() || self.docket.is_shaping_singles())
        {
            return self.docket.shape(room(proposer), survey, proposer);
        }
        if !has_closed {
            self.work_on_candidates(size, budget, survey, proposer)?;
        }
        self.docket.isolate(room(proposer), &mut self.prospector, survey, proposer)?;
        // With features, the search for kinds finds failures, and causes are read off those.
        if !is_common && survey.axes.settable > 0 && !survey.axes.has_features() {
            // Nothing should delay the first failure.
            let is_first_descent =
                self.spent < 40 && !survey.memory.samples.iter().any(|sample| sample.failed);
            if room(proposer) > 0 && !is_first_descent && !from_nominal {
                self.gauge.propose(survey, proposer)?;
            }
            let looking = if is_first_descent {
                0
            } else {
                (size as f64 * LOOKING_SHARE + proposer.rng.unit()) as usize
            };
            let count = room(proposer).saturating_sub(looking) / if from_nominal { 2 } else { 1 };
            let pending = self.docket.pending_basins(survey);
            let leads = self.prospector.advance(count, &pending, survey, proposer)?;
            self.docket.leads.extend(leads);
        }
        Ok(())
    }

    /// Spends a share of the batch on the candidates' edges and first checks.
    fn work_on_candidates(
        &mut self,
        size: usize,
        budget: Budget,
        survey: &Survey,
        proposer: &mut Proposer,
    ) -> Result<()> {
        let is_common = survey.are_failures_common();
        let checks_now = budget.total >= SMALL_BUDGET || is_common;
        let share = match is_common || survey.works_from_nominal() || survey.axes.has_features() {
            true => 0.9,
            false if budget.total < SMALL_BUDGET => 0.13,
            false => 0.5,
        };
        let until = (proposer.proposals.len() + ((share * size as f64) as usize).max(1)).min(size);
        let room = |proposer: &Proposer| until.saturating_sub(proposer.proposals.len());
        if checks_now && (is_common || self.candidates().iter().any(Candidate::is_chancy)) {
            let wanted = if is_common { size / 3 } else { 1 };
            for _ in 0..self.controls_needed(survey).min(wanted).min(room(proposer)) {
                self.explorer.propose_control(survey, proposer)?;
            }
        }
        self.docket.shape(room(proposer), survey, proposer)?;
        if checks_now {
            let first = Checking {
                size: SHORTEST_CHECK + (budget.total / 1000).min(24) as u32,
                may_repeat: false,
            };
            self.docket.check(room(proposer), first, false, survey, proposer)?;
        }
        Ok(())
    }

    /// Spends the rest of a batch on looking, and more of it on the known causes' edges the longer
    /// it has been since a new one.
    fn fill(
        &mut self,
        size: usize,
        past_failures: &[Scenario],
        survey: &Survey,
        proposer: &mut Proposer,
    ) -> Result<()> {
        let ceilings = self.prospector.ceilings(self.prospector.next_channel(survey), survey);
        let shaped: Vec<&Candidate> =
            self.docket.candidates.iter().filter(|own| own.has_edges).collect();
        let drought = (survey.memory.told - self.last_new_cause) as f64;
        let polished_share = MOST_POLISHED * drought / (drought + 150.0);
        while proposer.proposals.len() < size {
            let before = proposer.proposals.len();
            if !shaped.is_empty() && proposer.rng.chance(polished_share) {
                proposer.rng.pick(&shaped).polish(survey, proposer)?;
            }
            if proposer.proposals.len() == before {
                self.explorer.propose(survey, &ceilings, past_failures, proposer)?;
            }
        }
        Ok(())
    }
}
