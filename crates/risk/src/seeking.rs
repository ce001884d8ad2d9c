//! The first part of an estimate: the search for causes, and when to end it.

use crate::Prior;
use crate::bell::Bell;
use crate::diver::{Diver, Outcome};
use crate::likeliest::Likeliest;
use falter_causes::{Cause, CauseSearch, Settings};
use falter_core::space::Form;
use falter_core::{Episode, Purpose, Request, Result, Rng, Runner, Space, Strategy, Stream, Trial};
use falter_search::Random;
use rayon::ThreadPool;
use std::sync::Arc;

/// A smaller budget has no room for a search.
const LEAST_BUDGET: usize = 100;
/// The search's share of the budget: at most, where causes were given, and while nothing has failed.
const USUAL_SHARE: f64 = 0.55;
const INFORMED_SHARE: f64 = 0.4;
const FRUITLESS_SHARE: f64 = 0.3;
/// Its share where causes read features or the first observation. Those cannot be set, so rare
/// ones are out of the rounds' reach anyway.
const UNSETTABLE_SHARE: f64 = 0.08;
/// What may be spent after it on finding the likeliest failures.
const LIKELIEST_SHARE: f64 = 0.08;
/// It opens with plain draws, which show whether failures are common: this share of the budget, and
/// at most this many. They are if this many of those fail.
const PILOT: (f64, usize) = (0.08, 250);
const PILOT_FAILURES: usize = 3;
/// Where failures are common, it has this share of the budget to name their causes, and at most this
/// many episodes.
const NAMING: (f64, usize) = (0.3, 800);
/// After each such share of the budget, it asks whether failures are common.
const REVIEW_SHARE: f64 = 0.04;
/// They are if the risk is over this, or if this many random episodes of the budget would fail.
/// Random draws then meet every region that matters, so the search only has to name the causes.
pub const COMMON_RISK: f64 = 0.005;
const COMMON_FAILURES: f64 = 40.0;
/// How many random scenarios measure the size of the causes.
const SIZING_DRAWS: u64 = 4000;
/// Dives take turns with the search, in episodes: from this one on, with a pause of this many after
/// one that fails, in which the search isolates its cause, and of this many after any other.
const FIRST_DIVE: usize = 550;
const PAUSE_TO_ISOLATE: usize = 130;
const PAUSE: usize = 50;
/// No dive begins within this many episodes of the search's end, or once it has run this many.
const LAST_DIVE: usize = 260;
const DIVING_ENDS: usize = 8000;

pub struct Seeking {
    search: CauseSearch,
    diver: Diver,
    likeliest: Likeliest,
    /// How many episodes will have been told when the next dive may begin.
    next_dive: usize,
    told: usize,
    seed: u64,
    share: f64,
    next_review: usize,
    has_failure: bool,
    pilot_failures: usize,
    pub is_common: bool,
}

fn has_features(space: &Space) -> bool {
    space.columns(0).iter().any(|own| matches!(own.form, Form::Feature(_)))
}

/// Whether causes read features or the first observation, which no draw can set.
pub fn is_unsettable(space: &Space) -> bool {
    has_features(space) || space.is_only_a_seed()
}

impl Seeking {
    pub fn new(space: &Space, prior: &Prior, seed: u64, pool: Arc<ThreadPool>) -> Result<Self> {
        let is_unsettable = is_unsettable(space);
        // Causes in features are read off the failures that the search for kinds finds.
        let settings =
            Settings { seed, has_declared_kinds: has_features(space), ..Settings::default() };
        let share = match () {
            () if is_unsettable => UNSETTABLE_SHARE,
            () if !prior.causes.is_empty() => INFORMED_SHARE,
            () => USUAL_SHARE,
        };
        let search = CauseSearch::new(space.clone(), &prior.history, settings, pool)?;
        Ok(Self {
            search,
            diver: Diver::new(space),
            likeliest: Likeliest::new(space),
            next_dive: FIRST_DIVE,
            told: 0,
            seed,
            share,
            next_review: 0,
            has_failure: false,
            pilot_failures: 0,
            is_common: is_unsettable,
        })
    }

    /// No trials once the search is over.
    pub fn ask(
        &mut self,
        request: &Request,
        budget: usize,
        space: &Space,
        runner: &mut dyn Runner,
    ) -> Result<Vec<Trial>> {
        let done = request.first_index as usize;
        let part = |share: f64| (share * budget as f64) as usize;
        let pilot =
            if self.is_common || budget < LEAST_BUDGET { 0 } else { part(PILOT.0).min(PILOT.1) };
        if done < pilot {
            let trial = |number: usize| {
                Ok(Trial { weight: Some(0.0), ..Random::trial(space, self.seed, number as u64)? })
            };
            return (done..pilot).take(request.limit).map(trial).collect();
        }
        if self.has_failure && !self.is_common && done >= self.next_review {
            self.next_review = done + part(REVIEW_SHARE);
            let risk = self.least_risk(space)?;
            self.is_common = self.pilot_failures >= PILOT_FAILURES
                || risk > COMMON_RISK
                || risk * budget as f64 > COMMON_FAILURES;
            if self.is_common {
                let end = self.next_review.max(part(NAMING.0).min(NAMING.1));
                self.share = self.share.min(end as f64 / budget as f64);
            }
        }
        let is_fruitless = !self.has_failure && done >= part(FRUITLESS_SHARE);
        let left = part(self.share).saturating_sub(done);
        let uncounted = |trial| Trial { weight: Some(0.0), purpose: Purpose::Search, ..trial };
        let room = part(self.share + LIKELIEST_SHARE).saturating_sub(done).min(request.limit);
        if budget < LEAST_BUDGET || is_fruitless || room == 0 || (left == 0 && self.is_common) {
            return Ok(Vec::new());
        }
        if left == 0 {
            return Ok(self.likeliest.ask(space)?.into_iter().take(room).map(uncounted).collect());
        }
        let is_time = (self.next_dive..DIVING_ENDS).contains(&self.told) && left > LAST_DIVE;
        if is_time && !self.is_common && !self.diver.is_diving() {
            let regions = self.causes().into_iter().map(|cause| cause.region(space));
            self.diver.begin(&regions.collect::<Result<Vec<_>>>()?);
            self.next_dive = self.told + PAUSE;
        }
        let limit = left.min(request.limit);
        let mut trials =
            self.diver.ask(space, &mut Rng::new(self.seed, Stream::Risk, !request.first_index))?;
        if trials.is_empty() {
            trials = self.search.ask(&Request { limit, trial_cost: None, ..*request }, runner)?;
        }
        Ok(trials.into_iter().take(limit).map(uncounted).collect())
    }

    pub fn tell(&mut self, episodes: &[Episode], space: &Space) -> Result<()> {
        self.has_failure |= episodes.iter().any(|episode| episode.rollout.failed());
        let is_pilots = |own: &&Episode| own.trial.purpose == Purpose::Random;
        self.pilot_failures +=
            episodes.iter().filter(is_pilots).filter(|own| own.rollout.failed()).count();
        self.told += episodes.len();
        if self.likeliest.is_walking() {
            self.likeliest.tell(episodes, self.diver.threshold());
            return Ok(());
        }
        self.likeliest.watch(episodes, space);
        if !self.diver.is_diving() {
            self.diver.watch(episodes);
            return self.search.tell(episodes);
        }
        match self.diver.tell(episodes, space)? {
            Outcome::GoesOn => {}
            Outcome::Nothing => self.next_dive = self.told + PAUSE,
            Outcome::Failure(failure) => {
                self.next_dive = self.told + PAUSE_TO_ISOLATE;
                self.search.tell(std::slice::from_ref(failure))?;
            }
        }
        Ok(())
    }

    pub fn causes(&self) -> Vec<Cause> {
        self.search.causes()
    }

    /// A bell around the likeliest failure of each region in a tail.
    pub fn anchors(&self) -> Vec<Bell> {
        let Likeliest { axes, found, .. } = &self.likeliest;
        found.iter().map(|scores| Bell::moved_to(axes, scores)).collect()
    }

    pub fn screened(&self) -> u64 {
        self.search.screened()
    }

    /// A cautious guess at the risk, from the checked causes and from the scenarios outside them.
    fn least_risk(&self, space: &Space) -> Result<f64> {
        let mut checked = Vec::new();
        for cause in self.causes() {
            checked.extend(
                cause
                    .rate
                    .map(|rate| 0.5 * (rate.low + rate.estimate))
                    .zip(Some(cause.region(space)?)),
            );
        }
        let mut sum = 0.0;
        for number in (0..SIZING_DRAWS).filter(|_| !checked.is_empty()) {
            let scenario = Random::scenario(space, self.seed, number)?;
            let met = checked.iter().filter(|(_, region)| region.holds(space, &scenario, &[]));
            sum += met.map(|(rate, _)| *rate).fold(0.0, f64::max);
        }
        Ok(sum / SIZING_DRAWS as f64 + self.search.background().map_or(0.0, |rate| rate.low))
    }
}
