//! Plays a strategy into a run's store, from its start or from where it stopped.

use super::attachment::{Attachment, KeptTrajectories};
use super::campaign::{Campaign, Limit, Pace, Storage};
use super::checks::{self, Checks};
use super::destination::{Destination, REPEAT_THE_CALL, UNFINISHED};
use super::folder::{KEPT_FILES, how_to_resume, keep_scratch_files};
use super::identity::SOURCE;
use super::nominal::Need;
use super::player::Engine;
use super::progress::Progress;
use crate::findings::{Answer, Gate, RunFindings, RunSummary, Totals};
use crate::session::Context;
use crate::spec::{self, Trajectories};
use falter_core::{Episode, Error, Result, Rollout, Strategy, Trial, Warning};
use falter_store::{Reader, Tally, Writer};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

/// How a run is played and kept.
pub struct Recording<'a> {
    pub pace: Pace,
    pub trajectories: Trajectories,
    /// The user's own scenarios, of which the run keeps a copy.
    pub given: Vec<Trial>,
    /// Episodes of the set-up checks, where those are paid from the budget.
    pub checks: SetupChecks,
    pub attachments: Vec<&'a mut dyn Attachment>,
    /// Whatever else the run must keep in order to resume.
    pub facts: Vec<(&'static str, Value)>,
}

impl Recording<'_> {
    pub fn new(pace: Pace, trajectories: Trajectories) -> Self {
        let checks = SetupChecks::default();
        Self {
            pace,
            trajectories,
            given: Vec::new(),
            checks,
            attachments: Vec::new(),
            facts: Vec::new(),
        }
    }
}

#[derive(Default)]
pub struct SetupChecks {
    trials: Vec<Trial>,
    rollouts: Vec<Rollout>,
}

/// A run whose episodes are all stored, and whose summary is not yet.
pub struct Played {
    pub totals: Totals,
    pub tally: Tally,
    pub store: Writer,
}

/// A run with its findings. Its gates are added last, since those may differ on resuming.
pub struct Concluded<T> {
    pub summary: RunSummary<T>,
    /// `None` where the run had finished before this call.
    store: Option<Writer>,
}

impl Engine<'_> {
    /// What the run in the destination ended with, if it has ended and is of this test.
    pub fn finished<T: RunFindings>(
        &self,
        destination: &Destination,
    ) -> Result<Option<Concluded<T>>> {
        destination.require_identity(&self.testbed.identity, self.context)?;
        let Some(run) = destination.reader() else { return Ok(None) };
        let summary = RunSummary::<T>::of_finished(run)?;
        let earlier = match &summary {
            Some(summary) => summary.totals.warnings.clone(),
            None => run.fact("warnings")?,
        };
        // What was unused then was said then.
        self.context
            .warn_all(earlier.into_iter().filter(|one: &Warning| one.code != "setting-unused"));
        Ok(summary.map(|summary| Concluded { summary, store: None }))
    }

    /// Plays the nominal episodes and checks a Python environment, in the episodes that `limit`
    /// has room for, unless the run has begun. It uses the user's own scenarios where some are given.
    pub fn check_setup(
        &mut self,
        destination: &Destination,
        wanted: &spec::Checks,
        given: &[Trial],
        seed: u64,
        limit: Limit,
    ) -> Result<SetupChecks> {
        let budget = match limit {
            Limit::Episodes(episodes) => episodes,
            Limit::Time(_) => u64::MAX,
        };
        if destination.reader().is_some() && !destination.has_begun() {
            self.forget_nominal();
        }
        let (mut trials, mut rollouts): (Vec<_>, Vec<_>) =
            self.measure_nominal(Need::Verdicts, budget)?.into_iter().unzip();
        let checks =
            self.play_checks(destination, wanted, given, seed, budget - trials.len() as u64)?;
        trials.extend(checks.trials);
        rollouts.extend(checks.rollouts);
        Ok(SetupChecks { trials, rollouts })
    }

    /// The same for a command that plays exactly what it is asked for, so that the checks are extra.
    pub fn check_setup_apart(
        &mut self,
        destination: &Destination,
        wanted: &spec::Checks,
        given: &[Trial],
        seed: u64,
        episodes: u64,
    ) -> Result<()> {
        self.measure_nominal(Need::Scales, u64::MAX)?;
        self.play_checks(destination, wanted, given, seed, episodes.max(checks::LEAST_BUDGET))
            .map(drop)
    }

    fn play_checks(
        &mut self,
        destination: &Destination,
        wanted: &spec::Checks,
        given: &[Trial],
        seed: u64,
        room: u64,
    ) -> Result<SetupChecks> {
        if self.testbed.has_native_environment {
            self.context.warn_unused(|key| key == "no_checks", "in a native environment");
        }
        if self.testbed.has_native_environment || wanted.no_checks || destination.has_begun() {
            return Ok(SetupChecks::default());
        }
        let Some(planned) = Checks::plan(&self.setup.space, given, seed, room)? else {
            return Ok(SetupChecks::default());
        };
        let runner = &mut *self.testbed.runner;
        let (trials, rollouts) = self.context.heeding(|warnings| planned.run(runner, warnings))?;
        Ok(SetupChecks { trials, rollouts })
    }

    pub fn record(
        &mut self,
        destination: Destination,
        recording: Recording,
        strategy: &mut dyn Strategy,
    ) -> Result<Played> {
        let Recording { pace, trajectories, given, checks, attachments, facts } = recording;
        self.measure_nominal(Need::Scales, u64::MAX)?;
        let context = self.context;
        let name = self.testbed.identity.environment["name"].as_str().unwrap_or_default();
        let folder = destination.folder(name)?;
        let is_resumed = destination.run.is_some();
        let space = &self.setup.space;
        let mut store = match destination.run {
            Some((reader, reservation)) => {
                drop(reader);
                reservation.open()?
            }
            None => self.create_store(&folder, |store| {
                store.add_history(space, &self.setup.history)?;
                store.set_facts(&facts)?;
                store.add_given(space, &given)
            })?,
        };
        drop(given);
        let mut kept = KeptTrajectories::new(trajectories);
        let (pool, plays_in_pool) = (&self.setup.pool, self.testbed.is_in_rust);
        let storage = Storage { store: &mut store, space, pool, plays_in_pool };
        let mut campaign = Campaign::new(&mut *self.testbed.runner, strategy, pace)
            .stored_in(storage, context.started)
            .with(&mut kept);
        for attachment in attachments {
            attachment.begin(&folder);
            campaign = campaign.with(attachment);
        }
        let poll = || context.host.poll();
        let play = || {
            if is_resumed {
                campaign.recall(&Reader::open(&folder)?, space, &poll)?;
            }
            if !checks.trials.is_empty() {
                campaign.admit(checks.trials, checks.rollouts)?;
            }
            campaign.run(&poll, &Progress::new())
        };
        let has_objects = !context.host.objects().is_empty();
        play().inspect_err(|cause| context.host.say(&advice(cause, &folder, has_objects)))?;

        let Campaign { tally, earlier, .. } = campaign;
        let mut totals = Totals::new(&tally, folder, Vec::new());
        totals.nominal =
            self.setup.disturbances.as_ref().and_then(|all| all.resolved.nominal.clone());
        totals.screened = strategy.screened();
        totals.seconds = earlier.as_secs_f64();
        if pace.repeats > 1 {
            totals.add_riskiest_scenarios()?;
        }
        Ok(Played { totals, tally, store })
    }

    /// Plays a strategy whose episodes are kept in `folder` only so that it can be resumed. Call
    /// [`Self::forget_trials`] once its result is written.
    pub fn record_trials(
        &mut self,
        folder: &Path,
        source: &Reader,
        recording: Recording,
        strategy: &mut dyn Strategy,
    ) -> Result<Tally> {
        // The strategy has learned from the source, so it can go on only from the same one.
        let source_facts = [source.fact("settings")?, json!(source.batches()?.len())];
        let digest = falter_agent::sha256(json!(source_facts).to_string().as_bytes());
        self.testbed.identity.digests.insert(SOURCE.into(), digest);
        let destination = Destination::within(folder, &self.testbed.identity, self.context)?;
        let tally = self.record(destination, recording, strategy)?.tally;
        self.testbed.identity.digests.remove(SOURCE);
        self.warn_of_errors(&tally);
        Ok(tally)
    }

    pub fn forget_trials(&self, folder: &Path) -> Result<()> {
        let unfinished = folder.join(UNFINISHED);
        std::fs::remove_dir_all(&unfinished).map_err(|cause| Error::file(&unfinished, cause))
    }

    /// Stores episodes that were played before, as a run of their own.
    pub fn store(&self, folder: &Path, episodes: &[Episode]) -> Result<Played> {
        let space = &self.setup.space;
        let store =
            self.create_store(folder, |store| store.add_batch(space, episodes, &Value::Null))?;
        let mut tally = Tally::default();
        for episode in episodes {
            tally.add(episode.trial.purpose, &episode.rollout);
        }
        Ok(Played { totals: Totals::new(&tally, folder.into(), Vec::new()), tally, store })
    }

    fn create_store(
        &self,
        folder: &Path,
        fill: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<Writer> {
        let context = self.context;
        let mut settings = context.spec().lasting();
        let mut identity = self.testbed.identity.clone();
        keep_scratch_files(&mut settings, &folder.join(KEPT_FILES), KEPT_FILES.as_ref(), context)?;
        for (agent, key) in identity.agents.iter_mut().zip(["agent", "against"]) {
            agent["name"] = settings.get(key).cloned().unwrap_or_default();
        }
        let home = std::env::current_dir().ok().map(|folder| folder.to_string_lossy().into_owned());
        let module_home =
            context.module_homes.first().map(|folder: &PathBuf| folder.to_string_lossy());
        let facts = [
            ("falter", json!(env!("CARGO_PKG_VERSION"))),
            ("edition", json!(context.edition.get())),
            ("command", json!(context.command)),
            ("settings", settings.into()),
            ("environment", identity.environment),
            ("agents", json!(identity.agents)),
            ("objects", json!(identity.objects)),
            ("digests", json!(identity.digests)),
            ("fields", json!(self.setup.space.field_names())),
            ("home", json!(home)),
            ("module_home", json!(module_home)),
            ("modules", json!(context.absolute_module_folder())),
            ("warnings", json!(context.warnings())),
        ];
        Writer::create_with(folder, &facts, fill)
    }
}

/// What to tell a user whose run has stopped.
fn advice(cause: &Error, folder: &Path, has_objects: bool) -> String {
    let folder = folder.parent().filter(|_| folder.ends_with(UNFINISHED)).unwrap_or(folder);
    let kept = format!("The episodes so far are in {}.", folder.display());
    match cause {
        _ if has_objects => format!("{kept} {REPEAT_THE_CALL}"),
        Error::Interrupted => how_to_resume(folder),
        _ => format!("{kept} Once the problem is mended, `falter resume` goes on with them."),
    }
}

impl Played {
    pub fn conclude<T>(self, own: T) -> Concluded<T> {
        Concluded { summary: RunSummary { totals: self.totals, own }, store: Some(self.store) }
    }
}

impl<T: RunFindings> Concluded<T> {
    /// Stores the summary, which marks the run as finished, and gives it as the command's answer.
    pub fn answer(
        mut self,
        gates: impl IntoIterator<Item = Gate>,
        context: &Context,
    ) -> Result<Answer> {
        let totals = &mut self.summary.totals;
        totals.gates = gates.into_iter().collect();
        totals.warnings = context.warnings();
        if let Some(store) = &mut self.store {
            totals.seconds += context.seconds();
            store.set_facts(&[("summary", json!(self.summary))])?;
        }
        Ok(self.summary.answer())
    }
}
