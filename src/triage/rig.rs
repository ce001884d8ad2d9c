//! A test that is set up to play episodes outside a stored run.

use crate::changes::{agent_change, environment_change};
use crate::inputs::Inputs;
use crate::job::campaign::ERRORS_AT_START;
use crate::origin::Origin;
use crate::testbed::Testbed;
use crate::{Host, Settings};
use falter_core::text::counted;
use falter_core::{Episode, Error, Result, Trial, Warning, refuse};
use falter_store::Tally;
use serde_json::Value;

/// Episodes between two looks for Ctrl-C.
const BATCH: usize = 8192;

pub struct Rig<'a> {
    pub inputs: Inputs<'a>,
    pub testbed: Testbed,
    pub host: &'a dyn Host,
    pub tally: Tally,
    /// Whether it is a stored run's test, with that run's agent.
    pub is_as_stored: bool,
}

impl<'a> Rig<'a> {
    pub fn new(settings: &'a Settings, host: &'a dyn Host) -> Result<Self> {
        let mut inputs = Inputs::new(settings, host)?;
        let testbed =
            Testbed::new(settings, &inputs.space, &inputs.pool, host, &mut inputs.warnings)?;
        Ok(Self { inputs, testbed, host, tally: Tally::default(), is_as_stored: false })
    }

    /// The test of a stored run. Its agent must be as it was, unless the flags name one.
    pub fn of_run(
        origin: &Origin,
        settings: &'a Settings,
        flags: &Settings,
        host: &'a dyn Host,
    ) -> Result<Self> {
        let (mut rig, folder) = (Self::new(settings, host)?, origin.folder().display());
        let agents: Vec<Value> = origin.run.fact("agents")?;
        let change = agents.first().and_then(|before| agent_change(before, &rig.testbed.agents[0]));
        rig.is_as_stored = change.is_none() && !origin.is_changed_by(flags)?;
        if let Some(change) = change.filter(|_| flags.agent.is_none()) {
            refuse!("{change} since {folder} was run. Name the one that you mean with --agent");
        }
        if let Some(change) =
            environment_change(&origin.run.fact("environment")?, &rig.testbed.environment)
        {
            rig.inputs.warnings.push(Warning::new(
                "environment-changed",
                format!("{change} since {folder} was run"),
            ));
        }
        Ok(rig)
    }

    pub fn play(&mut self, trials: Vec<Trial>) -> Result<Vec<Episode>> {
        let mut episodes = Vec::with_capacity(trials.len());
        for batch in trials.chunks(BATCH) {
            self.host.poll()?;
            for (trial, rollout) in batch.iter().cloned().zip(self.testbed.runner.run(batch)?) {
                let index = self.tally.episodes;
                self.tally.add(trial.purpose, &rollout);
                episodes.push(Episode { index, trial, rollout });
            }
            if self.tally.episodes >= ERRORS_AT_START {
                self.require_a_result()?;
            }
        }
        Ok(episodes)
    }

    fn require_a_result(&self) -> Result<()> {
        match self.tally.first_error.as_ref().filter(|_| self.tally.all_broke()) {
            Some((_, message)) => Err(Error::every_episode_broke(message)),
            None if self.tally.lacks_a_rule() => {
                refuse!("{}", super::NO_RULE)
            }
            None => Ok(()),
        }
    }

    /// Says the warnings, and returns them.
    pub fn finish(&mut self) -> Result<Vec<Warning>> {
        self.require_a_result()?;
        if let Some((_, first)) = &self.tally.first_error {
            let errors = counted(self.tally.errors, "episode");
            let message = format!("{errors} ended in an error. The first:\n{}", first.trim_end());
            self.inputs.warnings.push(Warning::new("episode-errors", message));
        }
        self.host.warn(&self.inputs.warnings);
        Ok(std::mem::take(&mut self.inputs.warnings))
    }
}
