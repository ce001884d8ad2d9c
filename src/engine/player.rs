//! A test that is set up and ready to play episodes.

use super::identity::{Difference, Subject, setting_differences};
use super::method::Method;
use super::setup::Setup;
use super::stored::StoredSpec;
use super::testbed::Testbed;
use crate::session::Context;
use crate::spec::{AgentSettings, Machine, Parts, Search, Test, Workers};
use falter_core::{Result, Warning, refuse};

pub struct Engine<'a> {
    pub context: &'a Context<'a>,
    pub setup: Setup,
    pub testbed: Testbed,
}

impl<'a> Engine<'a> {
    /// Loads the agent, and starts any workers.
    pub fn new(
        test: &Test,
        workers: &Workers,
        setup: Setup,
        context: &'a Context<'a>,
    ) -> Result<Self> {
        let testbed = Testbed::new(test, workers, &setup, context)?;
        Ok(Self { context, setup, testbed })
    }

    /// The same, for a command that has nothing to read or check in between.
    pub fn start(test: &Test, machine: &Machine, context: &'a Context<'a>) -> Result<Self> {
        let setup = Setup::new(&test.env, &machine.threads, context)?;
        Self::new(test, &machine.workers, setup, context)
    }

    /// Adds the agent of another test, which plays the trials whose `agent` is 1.
    pub fn with_second_agent(self, test: &Test, workers: &Workers) -> Result<Self> {
        let second = Testbed::new(test, workers, &self.setup, self.context)?;
        Ok(Self { testbed: self.testbed.with_agent_of(second), ..self })
    }

    /// Refuses a method that this agent cannot serve, and makes its saved surrogate part of the test.
    pub fn accept_method(&mut self, method: &Method, search: &Search) -> Result<()> {
        if method.needs_layers() {
            self.testbed.runner.layers()?;
        }
        self.testbed.identity.add_surrogates(&search.surrogate.surrogate);
        Ok(())
    }

    /// How this test differs from a stored one.
    pub fn differences_from(&self, stored: &StoredSpec) -> Vec<Difference> {
        let settings = Test::settings();
        let keys = setting_differences(&settings, &stored.settings, &self.context.spec().merged());
        let changed = keys.into_iter().map(|key| Difference {
            subject: Subject::Setting,
            text: format!("`{key}` has changed"),
            is_in_code: false,
        });
        let named = stored.identity.differences(&self.testbed.identity, stored.edition);
        changed.chain(named).collect()
    }

    /// Warns of each way in which this test differs from that of the run that it starts from, and
    /// says whether they are the same. Another agent file is refused, unless the user has named it.
    pub fn is_test_of(&self, run: &StoredSpec) -> Result<bool> {
        let differences = self.differences_from(run);
        let names_an_agent = self.context.stated::<AgentSettings>()?.agent.is_some();
        for difference in &differences {
            let text = format!("{} since {} was run", difference.text, run.path.display());
            if difference.subject == Subject::Agent && !names_an_agent && !self.context.is_resuming
            {
                refuse!("{text}. Name the one that you mean with --agent");
            }
            if difference.subject != Subject::Agent {
                self.context.warn(Warning::new(difference.code(), text));
            }
        }
        Ok(differences.is_empty())
    }
}
