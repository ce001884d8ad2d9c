//! A command that stores its episodes, from its settings to its summary.

pub(crate) mod campaign;
mod checks;
mod task;

pub(crate) use task::Task;

use crate::folder::{self, new_folder};
use crate::inputs::Inputs;
use crate::origin::{self, Origin};
use crate::{Host, Settings, Summary};
use campaign::Campaign;
use checks::Checks;
use falter_core::{Error, Purpose, Result, Trial, refuse};
use falter_store::{GivenScenario, Reader, Reservation, Tally, Writer};
use serde_json::json;
use std::collections::HashSet;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq)]
pub enum Job {
    /// Given or random scenarios.
    Run,
    Hunt,
}

impl Job {
    pub fn execute(self, settings: &Settings, host: &dyn Host) -> Result<Summary> {
        if self == Self::Hunt { Task::Hunt } else { Task::Run }.perform(settings, host)
    }
}

impl Task {
    pub(crate) fn perform(&self, settings: &Settings, host: &dyn Host) -> Result<Summary> {
        let (seed, repeats) = (settings.seed.unwrap_or(0), self.repeats(settings));
        let (reservation, begun) = self.begun(settings)?.unzip();
        if let Some(summary) = begun.as_ref().map_or(Ok(None), Origin::summary)? {
            return Ok(summary);
        }
        begun.as_ref().map_or(Ok(()), |origin| origin.require_objects(host))?;
        let mut inputs = Inputs::new(settings, host)?;
        let given = self.given(&mut inputs, begun.as_ref())?;
        let limit = self.limit(settings, given.len() as u64)?;
        match &begun {
            Some(origin) => inputs.history = origin.run.history(&inputs.space)?,
            None if self.takes_history() => inputs = inputs.with_history()?,
            None => {}
        }
        let method = self.method(&inputs.ground(), host)?;
        let mut testbed = self.testbed(&mut inputs, host)?;
        let facts =
            origin::facts(self.name(), settings, self.options()?, &testbed, &inputs.space, host)?;
        if let Some(origin) = &begun {
            origin.require_same(&facts)?;
        }

        let has_episodes = begun.as_ref().is_some_and(Origin::has_episodes);
        let skips_checks = testbed.is_native || settings.no_checks || has_episodes;
        let room = if skips_checks { 0 } else { self.room_for_checks(limit) };
        let checks = Checks::plan(&inputs.space, &given, seed, room)?;
        let checked = checks
            .map(|checks| checks.run(&mut *testbed.runner, &mut inputs.warnings))
            .transpose()?;
        if let Some(origin) = &begun {
            inputs.warnings = origin.run.fact("warnings")?;
        }
        host.warn(&inputs.warnings);

        let Inputs { space, history, pool, warnings, .. } = &inputs;
        let mut driver =
            self.driver((&method, given.clone(), limit), &inputs.ground(), &mut testbed, host)?;
        let out = settings.out.clone().map_or_else(|| new_folder(settings.env()?), Ok)?;
        let is_resumed = begun.map(drop).is_some();
        let mut store = match reservation {
            Some(reservation) => reservation.open()?,
            None => Writer::create_with(
                &out,
                &[&facts[..], &[("warnings", json!(warnings))]].concat(),
                |store| {
                    store.add_history(space, history).and_then(|()| store.add_given(space, &given))
                },
            )?,
        };
        drop(given);
        let mut campaign = Campaign {
            space,
            runner: &mut *testbed.runner,
            strategy: driver.strategy(&out),
            store: &mut store,
            pool,
            limit,
            started: inputs.started,
            earlier: Duration::ZERO,
            repeats,
            needs_verdicts: self.needs_verdicts(),
            trajectories: self.trajectories(settings),
            tally: Tally::default(),
            errors_in_a_row: 0,
        };
        let play = || {
            if is_resumed {
                campaign.recall(&Reader::open(&out)?, host)?;
            }
            if let Some((trials, rollouts)) = checked.filter(|_| self.pays_for_checks()) {
                campaign.admit(trials, rollouts)?;
            }
            campaign.run(host)
        };
        play().inspect_err(|cause| match cause {
            _ if !host.objects().is_empty() => host.say(&format!("The episodes so far are in {}. {}", out.display(), origin::REPEAT_THE_CALL)),
            Error::Interrupted => host.say(&folder::how_to_resume(&out)),
            _ => host.say(&format!("The episodes so far are in {}. Once the cause is mended, `falter resume` goes on with them.", out.display())),
        })?;

        let (earlier, screened, tally) =
            (campaign.earlier, campaign.strategy.screened(), campaign.tally);
        let mut summary = Summary::new(&tally, out, screened, warnings.clone());
        summary.add_probabilities(repeats)?;
        let mut facts = driver.conclude(&mut summary)?;
        host.warn(&summary.warnings[warnings.len()..]);
        summary.seconds = (earlier + inputs.started.elapsed()).as_secs_f64();
        facts.push(("summary", json!(summary)));
        store.set_facts(&facts)?;
        Ok(summary)
    }

    /// The run that is to go on, if there is one.
    fn begun(&self, settings: &Settings) -> Result<Option<(Reservation, Origin)>> {
        match &settings.out {
            Some(out) if settings.resume && out.join(falter_store::FILE_NAME).exists() => {
                let (reservation, origin) = (Writer::reserve(out)?, Origin::open(out)?);
                origin.require_settings(self.name(), settings, &self.options()?)?;
                Ok(Some((reservation, origin)))
            }
            Some(out) => folder::refuse_if_taken(out).map(|()| None),
            None if settings.resume => refuse!("--resume needs --out, which names the run"),
            None => Ok(None),
        }
    }

    /// The trials of `--scenarios`. With none, it makes sure that a scenario can be drawn.
    fn given(&self, inputs: &mut Inputs, begun: Option<&Origin>) -> Result<Vec<Trial>> {
        let (space, run_seed) = (&inputs.space, inputs.settings.seed.unwrap_or(0));
        let Some(path) = inputs.settings.scenarios.as_ref().filter(|_| self.takes_scenarios())
        else {
            return falter_search::Random::trial(space, run_seed, 0).map(|_| Vec::new());
        };
        let stored = begun.map_or(Ok(Vec::new()), |origin| origin.run.given(space))?;
        if !stored.is_empty() {
            return Ok(stored);
        }
        let trial = |(GivenScenario { scenario, seed }, index)| match seed {
            Some(seed) => Trial::new(scenario, seed, Purpose::Given),
            None => space.trial(scenario, run_seed, index, Purpose::Given),
        };
        let given = falter_store::read_scenarios(path, space, &mut inputs.warnings)?;
        let mut trials: Vec<Trial> = given.into_iter().zip(0..).map(trial).collect();
        if matches!(self, Self::Compare(_)) {
            // The same scenario and seed twice is not twice the evidence.
            let mut seen = HashSet::new();
            trials.retain(|one| seen.insert((space.to_json(&one.scenario).to_string(), one.seed)));
        }
        Ok(trials)
    }
}
