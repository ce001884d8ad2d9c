//! The loop of a run: ask the strategy, run the batch, tell the strategy, store the batch.

use crate::Host;
use crate::progress::Progress;
use crate::settings::Trajectories;
use falter_core::{
    Episode, Error, Purpose, Request, Result, Rollout, Runner, Space, Strategy, Trial, Verdict,
    episode_seed,
};
use falter_store::{Tally, Writer};
use rayon::ThreadPool;
use serde_json::Value;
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
    pub repeats: usize,
    pub trajectories: Trajectories,
    pub tally: Tally,
    pub errors_in_a_row: u64,
}

/// Episodes that wait to be stored, with the strategy's checkpoint.
#[derive(Default)]
struct Unstored(Vec<Episode>, Value);

struct Played {
    trials: Vec<Trial>,
    rollouts: Vec<Rollout>,
    /// For one scenario with its repeats.
    cost: Duration,
}

impl Campaign<'_> {
    /// Takes in episodes that were run before the loop.
    pub fn admit(&mut self, trials: Vec<Trial>, rollouts: Vec<Rollout>) -> Result<()> {
        let (episodes, _) = self.count(trials, rollouts);
        self.store.add_batch(self.space, &episodes, &self.strategy.checkpoint())?;
        self.strategy.tell(&episodes);
        Ok(())
    }

    pub fn run(&mut self, host: &dyn Host) -> Result<()> {
        let mut unstored = Unstored::default();
        let outcome = self.run_batches(host, &mut unstored);
        self.store.add_batch(self.space, &unstored.0, &unstored.1).and(outcome)
    }

    fn run_batches(&mut self, host: &dyn Host, unstored: &mut Unstored) -> Result<()> {
        let (progress, mut asked, mut trial_cost) = (Progress::new(), 0, None);
        loop {
            let (room, time_left) = match self.limit {
                Limit::Episodes(all) => ((all - self.tally.episodes) as usize, None),
                Limit::Time(all) => (usize::MAX, Some(all.saturating_sub(self.started.elapsed()))),
            };
            if room == 0 || (time_left == Some(Duration::ZERO) && asked > 0) {
                return if self.tally.errors == self.tally.episodes {
                    Err(self.breakage(None))
                } else {
                    Ok(())
                };
            }
            host.poll()?;
            let all_broke = self.tally.errors == self.tally.episodes && self.tally.errors > 0;
            if all_broke
                && self.tally.errors >= SLOW_ERRORS.0
                && self.started.elapsed() > SLOW_ERRORS.1
            {
                return Err(self.breakage(None));
            }
            let room_now = if all_broke { room.min(SLOW_ERRORS.0 as usize) } else { room };
            let request = Request {
                first_index: asked,
                limit: room_now.div_ceil(self.repeats),
                time_left,
                trial_cost,
            };
            let Played { trials, rollouts, cost } =
                self.play_while_storing(&request, room, std::mem::take(unstored))?;
            asked += trials.len().div_ceil(self.repeats) as u64;
            trial_cost = Some(cost);
            let (episodes, breakage) = self.count(trials, rollouts);
            *unstored = Unstored(episodes, self.strategy.checkpoint());
            self.strategy.tell(&unstored.0);
            breakage.map_or(Ok(()), Err)?;
            progress.show(&self.tally, self.limit, self.started.elapsed());
        }
    }

    /// The last batch is stored on one of the pool's threads while the next is chosen and run.
    fn play_while_storing(
        &mut self,
        request: &Request,
        room: usize,
        last: Unstored,
    ) -> Result<Played> {
        let (mut stored, store, space) = (Ok(()), &mut *self.store, self.space);
        let played = self.pool.in_place_scope(|scope| {
            let stored = &mut stored;
            scope.spawn(move |_| *stored = store.add_batch(space, &last.0, &last.1));
            let chosen = self.strategy.ask(request, self.runner)?;
            let (count, began) = (chosen.len().max(1), Instant::now());
            let trials: Vec<Trial> = chosen
                .into_iter()
                .flat_map(|trial| repeated(trial, self.repeats))
                .take(room)
                .collect();
            let rollouts = self.runner.run(&trials)?;
            Ok(Played { trials, rollouts, cost: began.elapsed().div_f64(count as f64) })
        });
        stored.and(played)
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
            let allowed = if self.tally.errors == self.tally.episodes {
                ERRORS_AT_START
            } else {
                ERRORS_LATER
            };
            if self.errors_in_a_row == allowed {
                breakage = breakage.or(Some(self.breakage(rollout.error.as_deref())));
            }
            episodes.push(Episode { index, trial, rollout });
        }
        (episodes, breakage)
    }

    fn breakage(&self, latest: Option<&str>) -> Error {
        let cause = latest.or(self.tally.first_error.as_ref().map(|(_, message)| message.as_str()));
        let which = match self.tally.errors == self.tally.episodes {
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
