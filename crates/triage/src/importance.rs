//! Importance sampling. Each round draws many random scenarios, ranks them, and runs a sample that
//! leans towards the top. A round's weights are exact whatever the surrogate has learned, and no
//! choice reads that round's own episodes, so the estimate has no bias.

use crate::Estimator;
use crate::proposal::{MAX_TILT, Proposal};
use crate::ranker::{Experience, Ranker};
use falter_core::{
    Episode, PastEpisode, Purpose, Request, Result, Rng, Runner, Scenario, Space, Strategy, Stream,
    Trial, Verdict,
};
use falter_search::{Random, start_code};
use rayon::ThreadPool;
use rayon::prelude::*;
use std::sync::Arc;

/// Until it knows this many failures, it scouts: it follows the margins, for up to this share of the
/// budget. Those episodes teach, but their weights are too uneven to count.
const SCOUTING: (usize, f64) = (12, 0.3);
const USUAL_TILT: f64 = 0.75;
/// From this many weighted failures on, the tilt is the one that would have served them best.
const ENOUGH_TO_TUNE: usize = 40;
/// A pool is sized to hold this many failures for each of its trials.
const POOL_FAILURES: f64 = 0.25;
const MAX_ROUND: usize = 4096;
/// Bounds on the candidates: in one round, for one episode, and in a whole estimate.
const MAX_POOL: usize = 1 << 20;
const MAX_RATIO: usize = 1000;
const MAX_CANDIDATES: usize = 20_000_000;
/// Where a scenario is only a seed, each candidate costs a reset.
const RESETS_PER_TRIAL: usize = 16;
/// A past episode was played by an earlier agent, so it weighs less.
const PAST_WEIGHT: f32 = 0.3;
const CHUNK: usize = 1024;

pub struct Importance {
    space: Space,
    seed: u64,
    budget: usize,
    pool: Arc<ThreadPool>,
    experience: Experience,
    /// With how much experience it was fitted.
    ranker: (Option<Ranker>, usize),
    is_scouting: bool,
    rounds: u32,
    /// The place and the weight of each trial in flight, and of the latest counted failures.
    in_flight: Vec<(f64, f64)>,
    failures: Vec<(f64, f64)>,
    /// A guess at the probability, which only sizes the pools.
    guess: Estimator,
    screened: u64,
}

impl Importance {
    pub fn new(space: Space, seed: u64, budget: usize, pool: Arc<ThreadPool>) -> Self {
        Self {
            space,
            seed,
            budget,
            pool,
            experience: Experience::default(),
            ranker: (None, 0),
            is_scouting: true,
            rounds: 0,
            in_flight: Vec::new(),
            failures: Vec::new(),
            guess: Estimator::default(),
            screened: 0,
        }
    }

    pub fn learn_history<'a>(&mut self, history: impl Iterator<Item = &'a PastEpisode>) {
        for past in history.filter(|_| !self.space.is_only_a_seed()) {
            let verdict = if past.failed { Verdict::Fail } else { Verdict::Pass };
            self.experience.add(self.space.encode(&past.scenario), verdict, None, PAST_WEIGHT);
        }
    }

    /// Learns from an episode of this agent, however it was chosen.
    pub fn learn(&mut self, Episode { trial, rollout, .. }: &Episode) {
        let code = match self.space.is_only_a_seed() {
            true => start_code(&rollout.start),
            false => self.space.encode(&trial.scenario),
        };
        self.experience.add(code, rollout.verdict, rollout.margin, 1.0);
    }

    /// The size of a round, and the candidates for each of its trials.
    fn sizes(&self, done: usize) -> (usize, usize) {
        let (size, ratio) = match self.guess.estimate().map(|guess| guess.rate.probability) {
            _ if self.is_scouting => ((self.budget / 80).clamp(16, 256), 10 << self.rounds.min(10)),
            guess => {
                let wanted = guess.map_or(20.0, |probability| POOL_FAILURES / probability) as usize;
                let most = (MAX_CANDIDATES / self.budget).clamp(20, MAX_RATIO);
                ((self.budget / 10).max(done / 2).clamp(16, MAX_ROUND), wanted.clamp(4, most))
            }
        };
        match self.space.is_only_a_seed() {
            true => (size, ratio.min(RESETS_PER_TRIAL)),
            false if self.is_scouting => (size, ratio.min(MAX_POOL / 2 / size)),
            false => (size.min(MAX_POOL / ratio), ratio),
        }
    }

    fn proposal(&self, ratio: usize) -> Proposal {
        if self.is_scouting || self.failures.len() < ENOUGH_TO_TUNE {
            return Proposal::new(if self.is_scouting { MAX_TILT } else { USUAL_TILT }, ratio);
        }
        let second_moment = |proposal: &Proposal| -> f64 {
            self.failures.iter().map(|(place, weight)| weight / proposal.density(*place)).sum()
        };
        let choices = (1..=17).map(|step| Proposal::new(MAX_TILT * f64::from(step) / 17.0, ratio));
        let best = choices.min_by(|a, b| second_moment(a).total_cmp(&second_moment(b)));
        best.unwrap_or_else(|| Proposal::new(USUAL_TILT, ratio))
    }

    fn scores(
        &self,
        ranker: &Ranker,
        seed: u64,
        count: usize,
        runner: &mut dyn Runner,
    ) -> Result<Vec<[f32; 2]>> {
        let space = &self.space;
        if space.is_only_a_seed() {
            let trials = (0..count as u64).map(|number| Random::trial(space, seed, number));
            let starts = runner.screen(&trials.collect::<Result<Vec<_>>>()?)?;
            let codes: Vec<_> = starts
                .iter()
                .map(|start| start_code(start.as_deref().unwrap_or_default()))
                .collect();
            return Ok(ranker.scores(&codes));
        }
        let chunk = |first: usize| {
            let code = |number: usize| {
                Random::scenario(space, seed, number as u64).map(|one: Scenario| space.encode(&one))
            };
            Ok(ranker
                .scores(&(first..count.min(first + CHUNK)).map(code).collect::<Result<Vec<_>>>()?))
        };
        let chunks: Result<Vec<_>> =
            self.pool.install(|| (0..count).into_par_iter().step_by(CHUNK).map(chunk).collect());
        Ok(chunks?.concat())
    }
}

impl Strategy for Importance {
    fn ask(&mut self, request: &Request, runner: &mut dyn Runner) -> Result<Vec<Trial>> {
        let (done, mut rng) =
            (request.first_index as usize, Rng::new(self.seed, Stream::Risk, request.first_index));
        let (seed, added) = (rng.bits(), self.experience.added);
        if added
            > self.ranker.1 + if self.is_scouting { 0 } else { (self.ranker.1 / 20).max(done / 6) }
        {
            self.ranker = (self.pool.install(|| Ranker::fit(&self.experience, seed)), added);
        }
        self.is_scouting &= self.experience.failures() < SCOUTING.0
            && (done + 16) as f64 <= SCOUTING.1 * self.budget as f64
            && (done == 0 || self.ranker.0.is_some());
        let (size, ratio) = self.sizes(done);
        let size = size.min(request.limit);
        self.rounds += 1;
        // Where even scouting found no failure, plain draws give the tightest bound.
        let ranker =
            self.ranker.0.as_ref().filter(|_| self.is_scouting || self.experience.failures() > 0);
        let picks: Vec<(u64, (f64, f64))> = match ranker {
            None => (0..size as u64).map(|number| (number, (f64::NAN, 1.0))).collect(),
            Some(ranker) => {
                let scores = self.scores(ranker, seed, size * ratio, runner)?;
                let order = self.pool.install(|| Ranker::order(&scores));
                let pick = |(rank, weight): (usize, f64)| {
                    (order[rank].into(), ((rank as f64 + 0.5) / order.len() as f64, weight))
                };
                let mut picks: Vec<_> =
                    self.proposal(ratio).draw(size, &mut rng).into_iter().map(pick).collect();
                rng.shuffle(&mut picks);
                self.screened += if self.space.is_only_a_seed() { order.len() as u64 } else { 0 };
                picks
            }
        };
        self.in_flight = picks.iter().map(|pick| pick.1).collect();
        let trial = |&(number, (_, weight)): &(u64, (f64, f64))| {
            let weight = (!self.is_scouting).then_some(weight);
            Ok(Trial {
                weight,
                purpose: Purpose::Search,
                ..Random::trial(&self.space, seed, number)?
            })
        };
        picks.iter().map(trial).collect()
    }

    fn tell(&mut self, episodes: &[Episode]) -> Result<()> {
        for (episode, (place, weight)) in episodes.iter().zip(std::mem::take(&mut self.in_flight)) {
            self.learn(episode);
            self.guess.add(Some(weight), episode.rollout.verdict);
            if episode.rollout.failed() && !self.is_scouting && !place.is_nan() {
                self.failures.push((place, weight));
            }
        }
        self.failures.drain(..self.failures.len().saturating_sub(MAX_ROUND));
        Ok(())
    }

    fn learns_by_asking(&self) -> bool {
        true
    }

    fn screened(&self) -> u64 {
        self.screened
    }
}
