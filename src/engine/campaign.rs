//! The one loop that plays episodes: ask the strategy, run the batch, tell the strategy, store it.

use super::attachment::Attachment;
use super::progress::Progress;
use crate::findings::NO_RULE;
use falter_core::text::counted;
use falter_core::{
    Episode, Error, Purpose, Request, Result, Rollout, Runner, Space, Strategy, Trial, Verdict,
    episode_seed,
};
use falter_store::{Batch, Reader, Tally, Writer};
use rayon::ThreadPool;
use serde_json::{Value, json};
use std::mem::take;
use std::time::{Duration, Instant};

/// A run stops after this many errors in a row from its start.
const ERRORS_AT_START: u64 = 12;
/// Once any episode has worked, it takes this many.
const ERRORS_LATER: u64 = 200;
/// Where errors are slow, as hangs are, this many at the start stop it after [`SLOW`].
const SLOW_ERRORS: u64 = 4;
const SLOW: Duration = Duration::from_secs(100);

/// The note that marks an episode in which every disturbance was off.
pub(super) const NOMINAL_NOTE: &str = "nominal";

/// When a campaign ends, unless its strategy is done sooner.
#[derive(Clone, Copy)]
pub enum Limit {
    Episodes(u64),
    Time(Duration),
}

#[derive(Clone, Copy)]
pub struct Pace {
    pub limit: Limit,
    /// How often each scenario is run.
    pub repeats: usize,
    /// Whether to refuse a test that gives no episode a verdict.
    pub needs_verdicts: bool,
}

impl Pace {
    /// This many episodes, each scenario once, with or without verdicts.
    pub fn episodes(count: u64) -> Self {
        Self { limit: Limit::Episodes(count), repeats: 1, needs_verdicts: false }
    }

    pub fn with_verdicts(self) -> Self {
        Self { needs_verdicts: true, ..self }
    }
}

pub struct Campaign<'a> {
    runner: &'a mut dyn Runner,
    strategy: &'a mut dyn Strategy,
    attachments: Vec<&'a mut dyn Attachment>,
    storage: Option<Storage<'a>>,
    pace: Pace,
    started: Instant,
    /// The time spent before it was resumed.
    pub earlier: Duration,
    pub tally: Tally,
    errors_in_a_row: u64,
}

/// Where a campaign keeps its episodes.
pub struct Storage<'a> {
    pub store: &'a mut Writer,
    pub space: &'a Space,
    pub pool: &'a ThreadPool,
    /// Whether the pool's threads play the episodes too.
    pub plays_in_pool: bool,
}

/// A batch that waits to be stored, with the checkpoint after it.
#[derive(Default)]
struct Unstored {
    episodes: Vec<Episode>,
    checkpoint: Value,
}

struct PlayedBatch {
    trials: Vec<Trial>,
    rollouts: Vec<Rollout>,
    /// The time that each scenario took.
    cost: Duration,
}

impl Storage<'_> {
    fn store_during<T>(&mut self, batch: Unstored, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let Self { store, space, pool, .. } = self;
        let mut stored = Ok(());
        let result = pool.in_place_scope(|scope| {
            let stored = &mut stored;
            scope.spawn(move |_| {
                *stored = store.add_batch(space, &batch.episodes, &batch.checkpoint)
            });
            work()
        });
        stored.and(result)
    }
}

impl<'a> Campaign<'a> {
    pub fn new(runner: &'a mut dyn Runner, strategy: &'a mut dyn Strategy, pace: Pace) -> Self {
        Self {
            runner,
            strategy,
            attachments: Vec::new(),
            storage: None,
            pace,
            started: Instant::now(),
            earlier: Duration::ZERO,
            tally: Tally::default(),
            errors_in_a_row: 0,
        }
    }

    pub fn with(mut self, attachment: &'a mut dyn Attachment) -> Self {
        self.attachments.push(attachment);
        self
    }

    /// `started` is when the command began, which a time limit counts from.
    pub(super) fn stored_in(self, storage: Storage<'a>, started: Instant) -> Self {
        Self { storage: Some(storage), started, ..self }
    }

    /// Takes in episodes that were run before the loop.
    pub(super) fn admit(&mut self, trials: Vec<Trial>, rollouts: Vec<Rollout>) -> Result<()> {
        let (episodes, _) = self.absorb(trials, rollouts)?;
        let checkpoint = self.checkpoint();
        self.store(&Unstored { episodes, checkpoint })
    }

    /// Comes to where the stored run stopped, and steps no episode.
    pub(super) fn recall(
        &mut self,
        run: &Reader,
        space: &Space,
        poll: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        let batches = run.batches()?;
        let mut ends = batches.iter().map(|batch| batch.first + batch.count).peekable();
        let mut trials = Vec::new();
        let mut rollouts = Vec::new();
        run.for_each(false, |record| {
            let Episode { index, trial, rollout } = record.into_episode(space)?;
            trials.push(trial);
            rollouts.push(rollout);
            if ends.next_if_eq(&(index + 1)).is_none() {
                return Ok(());
            }
            poll()?;
            if trials[0].purpose != Purpose::Check && self.strategy.learns_by_asking() {
                let mut request = self.request(None);
                if let Limit::Time(_) = self.pace.limit {
                    request.limit = trials.len().div_ceil(self.pace.repeats);
                }
                self.strategy.ask(&request, self.runner)?;
            }
            self.absorb(take(&mut trials), take(&mut rollouts)).map(drop)
        })?;
        let Some(Batch { checkpoint, .. }) = batches.last() else { return Ok(()) };
        let spent = Duration::try_from_secs_f64(checkpoint["seconds"].as_f64().unwrap_or(0.0));
        self.earlier = spent.unwrap_or_default();
        for attachment in &mut self.attachments {
            attachment.restore(checkpoint)?;
        }
        // Format 1 has the strategy's checkpoint alone.
        self.strategy.restore(checkpoint.get("strategy").unwrap_or(checkpoint))
    }

    /// Plays to the end. `poll` is called before each batch, and may stop it.
    pub fn run(&mut self, poll: &dyn Fn() -> Result<()>, progress: &Progress) -> Result<()> {
        let mut unstored = Unstored::default();
        let outcome = self.run_batches(poll, progress, &mut unstored);
        self.store(&unstored).and(outcome)?;
        if self.tally.all_broke() {
            return Err(self.breakage(None));
        }
        self.require_a_rule()
    }

    fn run_batches(
        &mut self,
        poll: &dyn Fn() -> Result<()>,
        progress: &Progress,
        unstored: &mut Unstored,
    ) -> Result<()> {
        let mut trial_cost = None;
        loop {
            let request = self.request(trial_cost);
            let is_out_of_time =
                request.time_left == Some(Duration::ZERO) && request.first_index > 0;
            let only_hangs = self.tally.all_broke()
                && self.tally.errors >= SLOW_ERRORS
                && self.started.elapsed() > SLOW;
            if request.limit == 0 || is_out_of_time || only_hangs {
                return Ok(());
            }
            poll()?;
            let Some(PlayedBatch { trials, rollouts, cost }) =
                self.play_next(&request, take(unstored))?
            else {
                return Ok(());
            };
            trial_cost = Some(cost);
            let (episodes, breakage) = self.absorb(trials, rollouts)?;
            *unstored = Unstored { episodes, checkpoint: self.checkpoint() };
            breakage.map_or(Ok(()), Err)?;
            if self.tally.episodes >= ERRORS_AT_START {
                self.require_a_rule()?;
            }
            self.show(progress);
        }
    }

    fn require_a_rule(&self) -> Result<()> {
        let lacks_one = self.pace.needs_verdicts && self.tally.lacks_a_rule();
        if lacks_one { Err(Error::input(NO_RULE)) } else { Ok(()) }
    }

    fn elapsed(&self) -> Duration {
        self.earlier + self.started.elapsed()
    }

    fn checkpoint(&self) -> Value {
        if self.storage.is_none() {
            return Value::Null;
        }
        let mut checkpoint = json!({"seconds": self.elapsed().as_secs_f64()});
        checkpoint["strategy"] = self.strategy.checkpoint();
        self.attachments.iter().for_each(|attachment| attachment.save(&mut checkpoint));
        checkpoint
    }

    /// The episodes that the limit has room for.
    fn room(&self) -> usize {
        match self.pace.limit {
            Limit::Episodes(all) => all.saturating_sub(self.tally.episodes) as usize,
            Limit::Time(_) => usize::MAX,
        }
    }

    fn request(&self, trial_cost: Option<Duration>) -> Request {
        let repeats = self.pace.repeats;
        let cautious = if self.tally.all_broke() { SLOW_ERRORS as usize } else { usize::MAX };
        let largest = self.attachments.iter().map(|attachment| attachment.largest_batch());
        Request {
            first_index: (self.tally.episodes - self.tally.checks).div_ceil(repeats as u64),
            limit: largest.fold(self.room().min(cautious).div_ceil(repeats), usize::min),
            time_left: match self.pace.limit {
                Limit::Episodes(_) => None,
                Limit::Time(all) => Some(all.saturating_sub(self.elapsed())),
            },
            trial_cost,
        }
    }

    fn store(&mut self, batch: &Unstored) -> Result<()> {
        let Some(Storage { store, space, .. }) = &mut self.storage else { return Ok(()) };
        store.add_batch(space, &batch.episodes, &batch.checkpoint)
    }

    /// The last batch is stored on one of the pool's threads while the next is chosen. Where the
    /// pool plays the episodes, its other threads begin on them meanwhile. Users' code waits, so
    /// that nothing is lost if it brings the process down.
    fn play_next(&mut self, request: &Request, last: Unstored) -> Result<Option<PlayedBatch>> {
        let (repeats, room) = (self.pace.repeats, self.room());
        let Self { strategy, runner, storage, .. } = self;
        match storage {
            None => play(strategy.ask(request, *runner)?, *runner, repeats, room),
            Some(storage) if storage.plays_in_pool => storage.store_during(last, || {
                play(strategy.ask(request, *runner)?, *runner, repeats, room)
            }),
            Some(storage) => {
                let chosen = storage.store_during(last, || strategy.ask(request, *runner))?;
                play(chosen, *runner, repeats, room)
            }
        }
    }

    /// Numbers and counts a batch, and shows it to the strategy and the attachments. The error that
    /// comes with it says that nothing works any more.
    fn absorb(
        &mut self,
        trials: Vec<Trial>,
        rollouts: Vec<Rollout>,
    ) -> Result<(Vec<Episode>, Option<Error>)> {
        let mut episodes = Vec::with_capacity(trials.len());
        let mut breakage = None;
        for (trial, rollout) in trials.into_iter().zip(rollouts) {
            let index = self.tally.episodes;
            self.tally.add(trial.purpose, &rollout);
            let broke = rollout.verdict == Verdict::Error;
            self.errors_in_a_row = if broke { self.errors_in_a_row + 1 } else { 0 };
            let allowed = if self.tally.all_broke() { ERRORS_AT_START } else { ERRORS_LATER };
            // A resumed run is allowed as many again.
            if broke && self.errors_in_a_row.is_multiple_of(allowed) {
                breakage = breakage.or(Some(self.breakage(rollout.error.as_deref())));
            }
            episodes.push(Episode { index, trial, rollout });
        }
        // Nominal episodes come first. They may lie outside the space, so no search builds on them.
        let is_nominal = |episode: &&Episode| episode.rollout.notes.contains_key(NOMINAL_NOTE);
        let nominal = episodes.iter().take_while(is_nominal).count();
        if nominal < episodes.len() {
            self.strategy.tell(&episodes[nominal..])?;
        }
        for attachment in &mut self.attachments {
            attachment.attach(&mut episodes)?;
        }
        Ok((episodes, breakage))
    }

    fn breakage(&self, latest: Option<&str>) -> Error {
        let first = self.tally.first_error.as_ref().map(|(_, message)| message.as_str());
        let cause = latest.or(first).unwrap_or_default();
        if self.tally.all_broke() {
            return Error::every_episode_broke(cause);
        }
        let count = self.errors_in_a_row;
        Error::Broken(format!(
            "{count} episodes in a row ended in an error, such as:\n{}",
            cause.trim_end()
        ))
    }

    fn show(&self, progress: &Progress) {
        let share = match self.pace.limit {
            Limit::Episodes(all) => self.tally.episodes as f64 / all as f64,
            Limit::Time(all) => self.elapsed().div_duration_f64(all),
        };
        let episodes = counted(self.tally.episodes, "episode");
        let failures = counted(self.tally.failures, "failure");
        let kinds = counted(self.tally.kinds.len() as u64, "kind");
        let share = self.strategy.progress().unwrap_or(share);
        progress.set(share, format!("{episodes}, {failures} of {kinds}"));
    }
}

/// Plays each trial `repeats` times, in `room` episodes at most. `None` if none was chosen.
fn play(
    chosen: Vec<Trial>,
    runner: &mut dyn Runner,
    repeats: usize,
    room: usize,
) -> Result<Option<PlayedBatch>> {
    if chosen.is_empty() {
        return Ok(None);
    }
    let (began, scenarios) = (Instant::now(), chosen.len());
    let trials = chosen.into_iter().flat_map(|trial| repeated(trial, repeats));
    let trials: Vec<Trial> = trials.take(room).collect();
    let rollouts = runner.run(&trials)?;
    Ok(Some(PlayedBatch { trials, rollouts, cost: began.elapsed().div_f64(scenarios as f64) }))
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
