//! The loop of a run: ask the strategy, run the batch, tell the strategy, store the batch.

use crate::Host;
use crate::progress::Progress;
use crate::settings::Trajectories;
use falter_core::{
    Episode, Error, Purpose, Request, Result, Rollout, Runner, Space, Strategy, Trial, Verdict,
    episode_seed,
};
use falter_store::{Batch, Reader, Tally, Writer};
use rayon::ThreadPool;
use serde_json::{Value, json};
use std::mem::take;
use std::time::{Duration, Instant};

/// A run stops after this many errors in a row: from its start, or later.
pub const ERRORS_AT_START: u64 = 12;
const ERRORS_LATER: u64 = 200;
/// Where each error takes long, as a hang does, fewer at the start are enough.
const SLOW_ERRORS: (u64, Duration) = (4, Duration::from_secs(100));

#[derive(Clone, Copy)]
pub enum Limit {
    Episodes(u64),
    Time(Duration),
}

pub struct Campaign<'a> {
    pub space: &'a Space,
    pub runner: &'a mut dyn Runner,
    pub strategy: &'a mut dyn Strategy,
    pub store: &'a mut Writer,
    pub pool: &'a ThreadPool,
    pub limit: Limit,
    pub started: Instant,
    /// The time spent before it was resumed.
    pub earlier: Duration,
    pub repeats: usize,
    pub needs_verdicts: bool,
    pub trajectories: Trajectories,
    pub tally: Tally,
    pub errors_in_a_row: u64,
}

/// Episodes that wait to be stored, with the checkpoint after them.
#[derive(Default)]
struct Unstored(Vec<Episode>, Value);

impl Campaign<'_> {
    /// Takes in episodes that were run before the loop.
    pub fn admit(&mut self, trials: Vec<Trial>, rollouts: Vec<Rollout>) -> Result<()> {
        let (episodes, _) = self.count(trials, rollouts);
        self.strategy.tell(&episodes);
        self.store.add_batch(self.space, &episodes, &self.checkpoint())
    }

    /// Comes to where the stored run stopped, and steps no episode.
    pub fn recall(&mut self, run: &Reader, host: &dyn Host) -> Result<()> {
        let (batches, mut trials, mut rollouts) = (run.batches()?, Vec::new(), Vec::new());
        let mut ends = batches.iter().map(|batch| batch.first + batch.count).peekable();
        run.for_each(false, |record| {
            let Episode { index, trial, rollout } = record.into_episode(self.space)?;
            trials.push(trial);
            rollouts.push(rollout);
            if ends.next_if_eq(&(index + 1)).is_some() {
                host.poll()?;
                if trials[0].purpose != Purpose::Check && self.strategy.learns_by_asking() {
                    let limit = trials.len().div_ceil(self.repeats);
                    let request = match self.limit {
                        Limit::Episodes(_) => self.request(None),
                        Limit::Time(_) => Request { limit, ..self.request(None) },
                    };
                    self.strategy.ask(&request, self.runner)?;
                }
                let (episodes, _) = self.count(take(&mut trials), take(&mut rollouts));
                self.strategy.tell(&episodes);
            }
            Ok(())
        })?;
        let Some(Batch { checkpoint, .. }) = batches.last() else { return Ok(()) };
        let spent = Duration::try_from_secs_f64(checkpoint["seconds"].as_f64().unwrap_or(0.0));
        self.earlier = spent.unwrap_or_default();
        // Format 1 has the strategy's checkpoint alone.
        self.strategy.restore(checkpoint.get("strategy").unwrap_or(checkpoint))
    }

    pub fn run(&mut self, host: &dyn Host) -> Result<()> {
        let mut unstored = Unstored::default();
        let outcome = self.run_batches(host, &mut unstored);
        self.store.add_batch(self.space, &unstored.0, &unstored.1).and(outcome)
    }

    pub fn elapsed(&self) -> Duration {
        self.earlier + self.started.elapsed()
    }

    fn checkpoint(&self) -> Value {
        let mut checkpoint = json!({"seconds": self.elapsed().as_secs_f64()});
        checkpoint["strategy"] = self.strategy.checkpoint();
        checkpoint
    }

    /// The episodes that the limit has room for.
    fn room(&self) -> usize {
        match self.limit {
            Limit::Episodes(all) => all.saturating_sub(self.tally.episodes) as usize,
            Limit::Time(_) => usize::MAX,
        }
    }

    fn request(&self, trial_cost: Option<Duration>) -> Request {
        let most = if self.tally.all_broke() { SLOW_ERRORS.0 as usize } else { usize::MAX };
        Request {
            first_index: (self.tally.episodes - self.tally.checks).div_ceil(self.repeats as u64),
            limit: self.room().min(most).div_ceil(self.repeats),
            time_left: match self.limit {
                Limit::Episodes(_) => None,
                Limit::Time(all) => Some(all.saturating_sub(self.elapsed())),
            },
            trial_cost,
        }
    }

    fn run_batches(&mut self, host: &dyn Host, unstored: &mut Unstored) -> Result<()> {
        let (progress, mut trial_cost) = (Progress::new(), None);
        loop {
            let request = self.request(trial_cost);
            let is_over = request.limit == 0
                || (request.time_left == Some(Duration::ZERO) && request.first_index > 0);
            let hangs =
                self.tally.errors >= SLOW_ERRORS.0 && self.started.elapsed() > SLOW_ERRORS.1;
            if self.tally.all_broke() && (is_over || hangs) {
                return Err(self.breakage(None));
            }
            if is_over {
                return Ok(());
            }
            host.poll()?;
            let chosen = self.ask_while_storing(&request, take(unstored))?;
            let (scenarios, began) = (chosen.len().max(1), Instant::now());
            let repeated = chosen.into_iter().flat_map(|trial| repeated(trial, self.repeats));
            let trials: Vec<Trial> = repeated.take(self.room()).collect();
            let rollouts = self.runner.run(&trials)?;
            trial_cost = Some(began.elapsed().div_f64(scenarios as f64));
            let (episodes, breakage) = self.count(trials, rollouts);
            self.strategy.tell(&episodes);
            self.strategy.soundness()?;
            *unstored = Unstored(episodes, self.checkpoint());
            breakage.map_or(Ok(()), Err)?;
            if self.needs_verdicts
                && self.tally.episodes >= ERRORS_AT_START
                && self.tally.lacks_a_rule()
            {
                return Err(Error::input(crate::triage::NO_RULE));
            }
            progress.show(&self.tally, self.limit, self.elapsed());
        }
    }

    /// The last batch is stored on one of the pool's threads while the next is chosen. No episode
    /// begins before that is done, so a kill loses one batch at most.
    fn ask_while_storing(&mut self, request: &Request, last: Unstored) -> Result<Vec<Trial>> {
        let (mut stored, store, space) = (Ok(()), &mut *self.store, self.space);
        let chosen = self.pool.in_place_scope(|scope| {
            let stored = &mut stored;
            scope.spawn(move |_| *stored = store.add_batch(space, &last.0, &last.1));
            self.strategy.ask(request, self.runner)
        });
        stored.and(chosen)
    }

    /// Numbers and counts a batch. The error says that nothing works any more.
    fn count(
        &mut self,
        trials: Vec<Trial>,
        rollouts: Vec<Rollout>,
    ) -> (Vec<Episode>, Option<Error>) {
        let (mut episodes, mut breakage) = (Vec::with_capacity(trials.len()), None);
        for (trial, mut rollout) in trials.into_iter().zip(rollouts) {
            let (index, is_new_kind) =
                (self.tally.episodes, self.tally.add(trial.purpose, &rollout));
            let is_lowest = rollout.verdict == Verdict::Unjudged
                && self.tally.lowest.is_some_and(|(lowest, _)| lowest == index);
            rollout.trajectory.take_if(|_| match self.trajectories {
                Trajectories::None => true,
                Trajectories::Kinds => !is_new_kind && !is_lowest,
                Trajectories::Failures => rollout.verdict != Verdict::Fail,
                Trajectories::All => false,
            });
            self.errors_in_a_row =
                if rollout.verdict == Verdict::Error { self.errors_in_a_row + 1 } else { 0 };
            let allowed = if self.tally.all_broke() { ERRORS_AT_START } else { ERRORS_LATER };
            // A resumed run gets as many again.
            if self.errors_in_a_row > 0 && self.errors_in_a_row.is_multiple_of(allowed) {
                breakage = breakage.or(Some(self.breakage(rollout.error.as_deref())));
            }
            episodes.push(Episode { index, trial, rollout });
        }
        (episodes, breakage)
    }

    fn breakage(&self, latest: Option<&str>) -> Error {
        let cause = latest.or(self.tally.first_error.as_ref().map(|(_, message)| message.as_str()));
        let which = match self.tally.all_broke() {
            true => "every episode".into(),
            false => format!("{} episodes in a row", self.errors_in_a_row),
        };
        Error::Broken(format!(
            "{which} ended in an error, such as:\n{}",
            cause.unwrap_or_default().trim_end()
        ))
    }
}

fn repeated(trial: Trial, times: usize) -> impl Iterator<Item = Trial> {
    std::iter::repeat_n(trial, times).zip(0..).map(|(trial, repeat)| match repeat {
        0 => trial,
        _ => Trial {
            seed: episode_seed(trial.seed, u64::from(repeat)),
            purpose: Purpose::Repeat,
            repeat,
            ..trial
        },
    })
}
