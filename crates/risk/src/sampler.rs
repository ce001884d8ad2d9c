//! The strategy: a search, some rounds that only teach, and then the rounds that count.

use crate::guidance::Guidance;
use crate::ledger::{Assessment, Doubts, Ledger};
use crate::mixture::Mixture;
use crate::point::Point;
use crate::round::{Draw, MEASURED_PER_EPISODE};
use crate::seeking::Seeking;
use falter_causes::{Attribution, Cause};
use falter_core::{
    Episode, PastEpisode, Purpose, Request, Result, Rng, Runner, Scenario, Space, Strategy, Stream,
    Trial,
};
use rayon::ThreadPool;
use std::collections::VecDeque;
use std::sync::Arc;

/// Rounds that only teach: each one's share of the budget, and how many there are if failures are
/// rare. Two more follow each that leaves the shapes unsettled, up to a limit.
const LESSON_SHARE: f64 = 0.025;
const LESSONS: usize = 3;
const MOST_LESSONS: usize = 10;
const COUNTED_ROUNDS: usize = 4;
const SMALLEST_ROUND: usize = 16;
const LARGEST_ROUND: usize = 8192;
/// A round is run in batches of this size, since a run that is killed loses its last batch.
const BATCH: usize = 512;
/// How many of the search's latest failures shape the first round.
const FOUND_FAILURES: usize = 4000;
/// The constraints' acceptance is measured as for a budget of at most this.
const MEASURED_BUDGET: usize = 25_000;

/// What is known before the first episode.
#[derive(Default)]
pub struct Prior {
    pub history: Vec<PastEpisode>,
    /// The surrogate learns only from history from this percentage of training on.
    pub min_progress: f64,
    /// An earlier hunt's causes. They keep their ids.
    pub causes: Vec<Cause>,
}

enum Stage {
    Seeking,
    Learning {
        done: usize,
        planned: usize,
    },
    /// This many episodes count, which are all those that were left.
    Counting {
        episodes: usize,
    },
}

/// Spends a budget on estimating the risk.
///
/// A trial that does not count has the weight 0, and the others' are scaled up to match. So the
/// mean of weight × failed over all of them is the estimate. Plain draws are [`Purpose::Random`].
pub struct RiskSampler {
    space: Space,
    seed: u64,
    /// Less the episodes of any set-up checks, once it has been told them.
    budget: usize,
    pool: Arc<ThreadPool>,
    stage: Stage,
    seeking: Seeking,
    found: VecDeque<Episode>,
    causes: Vec<Cause>,
    guidance: Guidance,
    plain_acceptance: f64,
    /// The round's draws that have not been asked for, and those that have not been told.
    waiting: VecDeque<Draw>,
    in_flight: Vec<Draw>,
    ledger: Ledger,
    heaviest_known: f64,
    screened: u64,
}

impl RiskSampler {
    pub fn new(
        space: Space,
        prior: Prior,
        seed: u64,
        budget: usize,
        pool: Arc<ThreadPool>,
    ) -> Result<Self> {
        // A cause that does not fit the space is refused before any episode is spent.
        Attribution::new(&prior.causes, &space)?;
        let is_late =
            |past: &&PastEpisode| past.progress.is_none_or(|own| own >= prior.min_progress);
        let mut guidance = Guidance::default();
        guidance.learn_history(prior.history.iter().filter(is_late), &space);
        Ok(Self {
            seeking: Seeking::new(&space, &prior, seed, pool.clone())?,
            stage: Stage::Seeking,
            found: VecDeque::new(),
            causes: prior.causes,
            guidance,
            plain_acceptance: 1.0,
            waiting: VecDeque::new(),
            in_flight: Vec::new(),
            ledger: Ledger::default(),
            heaviest_known: 0.0,
            screened: 0,
            space,
            seed,
            budget,
            pool,
        })
    }

    /// What it has found once its budget is spent. `None` if no counted episode had a verdict.
    pub fn assessment(&self) -> Option<Assessment> {
        // The plain acceptance, and that of the shapes over all rounds, each add about half of this.
        let measured = MEASURED_PER_EPISODE * self.budget.min(MEASURED_BUDGET);
        let doubts = Doubts {
            is_blind: self.guidance.is_blind(),
            heaviest_known: self.heaviest_known,
            relative_variance: f64::from(self.space.has_constraints()) * 4.0 / measured as f64,
        };
        self.ledger.assess(self.causes.clone(), &doubts)
    }

    /// The id of the cause that a failure of this scenario is put down to. `start` is its first
    /// observation.
    pub fn cause_of(&self, scenario: &Scenario, start: &[f32]) -> Option<usize> {
        self.guidance.cause_of(scenario, start, &self.space).map(|place| self.causes[place].id)
    }

    fn end_search(&mut self, rng: &mut Rng) -> Result<()> {
        self.add_new_causes()?;
        let space = &self.space;
        let regions = self.causes.iter().map(|cause| cause.region(space)).collect::<Result<_>>()?;
        self.guidance.aim_at(regions, self.seeking.anchors(), self.seeking.is_common, space);
        for Episode { trial, rollout, .. } in std::mem::take(&mut self.found) {
            let cause = self.guidance.cause_of(&trial.scenario, &rollout.start, space);
            self.guidance.add_found(Point::of(trial.scenario, space, rng), cause);
        }
        let measured = MEASURED_PER_EPISODE * self.budget.min(MEASURED_BUDGET);
        self.plain_acceptance = Mixture::plain().draw(0, measured, space, rng)?.share;
        // Where failures are common, only shapes need a lesson. The surrogate has had the search's.
        let is_ready = self.guidance.is_common() && self.causes.is_empty();
        let has_lessons = self.guidance.has_aim() && !is_ready && self.budget >= 8 * SMALLEST_ROUND;
        let planned = if has_lessons { LESSONS } else { 0 };
        self.stage = Stage::Learning { done: 0, planned };
        Ok(())
    }

    /// Adds each cause of the search, unless the given ones explain most of its failures.
    fn add_new_causes(&mut self) -> Result<()> {
        let space = &self.space;
        let given = Attribution::new(&self.causes, space)?;
        for cause in self.seeking.causes() {
            let region = cause.region(space)?;
            let failures = self.found.iter().map(|own| (&own.trial.scenario, &own.rollout.start));
            let (explained, new): (Vec<_>, Vec<_>) = failures
                .filter(|(scenario, start)| region.holds(space, scenario, start))
                .partition(|(scenario, start)| given.cause_of(scenario, start).is_some());
            if new.len() >= explained.len() {
                let id = self.causes.iter().map(|own| own.id).max().unwrap_or(0) + 1;
                self.causes.push(Cause { id, ..cause });
            }
        }
        Ok(())
    }

    /// Moves on to the next round, and gives its size.
    fn advance(&mut self, left: usize, is_settled: bool) -> usize {
        if let Stage::Learning { done, planned } = &mut self.stage {
            if self.guidance.is_common() {
                *planned = (*planned).min(1);
            } else if !is_settled && *done > 0 {
                *planned = (*done + 2).clamp(*planned, MOST_LESSONS);
            }
            let size = (LESSON_SHARE * self.budget as f64) as usize;
            let size = size.clamp(SMALLEST_ROUND, LARGEST_ROUND);
            if done < planned && left >= size + self.budget / 5 {
                *done += 1;
                return size;
            }
            self.stage = Stage::Counting { episodes: left };
        }
        let Stage::Counting { episodes } = self.stage else { return left };
        let size = episodes.div_ceil(COUNTED_ROUNDS).clamp(SMALLEST_ROUND, LARGEST_ROUND);
        if left < size + SMALLEST_ROUND { left } else { size }
    }

    fn draw_round(&mut self, left: usize, rng: &mut Rng, runner: &mut dyn Runner) -> Result<()> {
        let is_settled = self.guidance.refit(rng.bits(), &self.space, &self.pool);
        let size = self.advance(left, is_settled);
        let is_lesson = matches!(self.stage, Stage::Learning { .. });
        let recipe =
            self.guidance.recipe(size, is_lesson, self.plain_acceptance, &self.space, &self.pool);
        let is_probed = size == left && !self.space.is_only_a_seed();
        let probes = if is_probed { self.guidance.known_failures() } else { Vec::new() };
        let round = recipe.draw(&probes, &self.space, rng, runner)?;
        self.heaviest_known = round.probed_weights.into_iter().fold(0.0, f64::max);
        if self.space.is_only_a_seed() {
            self.screened += round.scored as u64;
        }
        self.waiting = round.draws.into();
        Ok(())
    }

    fn trial(&self, draw: &Draw, number: u64) -> Trial {
        let purpose = if draw.is_plain { Purpose::Random } else { Purpose::Search };
        let weight = match self.stage {
            Stage::Counting { episodes } => draw.weight * self.budget as f64 / episodes as f64,
            _ => 0.0,
        };
        let trial = self.space.trial(draw.point.scenario.clone(), self.seed, number, purpose);
        Trial { weight: Some(weight), ..trial }
    }
}

impl Strategy for RiskSampler {
    fn ask(&mut self, request: &Request, runner: &mut dyn Runner) -> Result<Vec<Trial>> {
        let mut rng = Rng::new(self.seed, Stream::Risk, request.first_index);
        if let Stage::Seeking = self.stage {
            let trials = self.seeking.ask(request, self.budget, &self.space, runner)?;
            if !trials.is_empty() {
                return Ok(trials);
            }
            self.end_search(&mut rng)?;
        }
        let left = self.budget.saturating_sub(request.first_index as usize);
        if self.waiting.is_empty() && left > 0 {
            self.draw_round(left, &mut rng, runner)?;
        }
        self.in_flight =
            self.waiting.drain(..self.waiting.len().min(request.limit).min(BATCH)).collect();
        let numbered = self.in_flight.iter().zip(request.first_index..);
        Ok(numbered.map(|(draw, number)| self.trial(draw, number)).collect())
    }

    fn tell(&mut self, episodes: &[Episode]) -> Result<()> {
        for Episode { trial, rollout, .. } in episodes {
            self.budget -= usize::from(trial.purpose == Purpose::Check);
            self.guidance.learn(&trial.scenario, rollout, &self.space);
        }
        if let Stage::Seeking = self.stage {
            self.found.extend(episodes.iter().filter(|episode| episode.rollout.failed()).cloned());
            self.found.drain(..self.found.len().saturating_sub(FOUND_FAILURES));
            return self.seeking.tell(episodes, &self.space);
        }
        for (Episode { trial, rollout, .. }, draw) in
            episodes.iter().zip(std::mem::take(&mut self.in_flight))
        {
            if trial.scenario != draw.point.scenario {
                falter_core::refuse!(
                    "this estimate was begun by a falter that drew other scenarios, so their \
                     weights are not known; begin it again with another --out"
                );
            }
            let explain = || self.guidance.cause_of(&trial.scenario, &rollout.start, &self.space);
            let cause = rollout.failed().then(explain).flatten();
            if let Stage::Counting { .. } = self.stage {
                self.ledger.add(draw.weight, rollout.verdict, cause);
            }
            self.guidance.add_drawn(draw, rollout, cause);
        }
        Ok(())
    }

    fn learns_by_asking(&self) -> bool {
        true
    }

    fn screened(&self) -> u64 {
        self.seeking.screened() + self.screened
    }
}
