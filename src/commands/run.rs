//! `run`: plays given or random scenarios.

use super::explain;
use crate::command::Command;
use crate::engine::{Attachment, Destination, Engine, Pace, Played, Recording, Setup, StoredSpec};
use crate::findings::{Answer, Gate, Plain, Totals};
use crate::session::Context;
use crate::spec::{
    Checks, FailOnFailure, Machine, Out, Repeats, Resume, Scenarios, Seed, Storing, Test, parts,
};
use falter_core::{Result, Strategy, Trial, refuse};
use falter_report::Document;
use falter_search::{Listed, Random};
use falter_store::Reader;

pub struct Run;

parts! {
    pub struct Options {
        test: Test,
        scenarios: Scenarios,
        repeats: Repeats,
        pub seed: Seed,
        machine: Machine,
        out: Out,
        resume: Resume,
        storing: Storing,
        checks: Checks,
        gate: FailOnFailure,
    }
}

impl Command for Run {
    const NAME: &str = "run";
    const ABOUT: &str = "Run given or random scenarios";
    type Options = Options;

    fn run(options: Options, _: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        let prepared = Prepared::new(&options, context)?;
        let run = match prepared.engine.finished(&prepared.destination)? {
            Some(finished) => finished,
            None => prepared.checked()?.play(Vec::new())?.conclude(Plain {}),
        };
        let gate = options.gate(&run.summary.totals);
        run.answer(gate, context)
    }

    fn add_to_report(run: &Reader, page: &mut Document) -> Result<()> {
        explain::add_risk_and_rules(run, page)
    }
}

impl Options {
    pub fn gate(&self, totals: &Totals) -> Option<Gate> {
        self.gate.fail_on_failure.then(|| totals.no_failure_gate())
    }
}

/// A run that is ready to play. Other commands that play such scenarios add their attachments to it.
pub struct Prepared<'a> {
    options: &'a Options,
    pub engine: Engine<'a>,
    pub destination: Destination,
    given: Vec<Trial>,
    episodes: u64,
}

impl<'a> Prepared<'a> {
    pub fn new(options: &'a Options, context: &'a Context) -> Result<Self> {
        let Options { test, scenarios, machine, .. } = options;
        let seed = options.seed.value();
        let destination = Destination::of_run(&options.out, &options.resume, context)?;
        let setup = Setup::new(&test.env, &machine.threads, context)?;
        let given =
            destination.given_trials(scenarios.scenarios.as_deref(), &setup, context, |file| {
                setup.read_trials(file, seed, context)
            })?;
        let count = match scenarios.random {
            None if !given.is_empty() => given.len() as u64,
            Some(count) if given.is_empty() => setup.require_a_scenario(seed).map(|()| count)?,
            _ => refuse!("say what to run, with either --scenarios FILE or --random N"),
        };
        let episodes = count * options.repeats.count() as u64;
        let engine = Engine::new(test, &machine.workers, setup, context)?;
        Ok(Self { options, engine, destination, given, episodes })
    }

    pub fn checked(mut self) -> Result<Self> {
        let Self { options, engine, destination, given, episodes } = &mut self;
        let seed = options.seed.value();
        engine.check_setup_apart(destination, &options.checks, given, seed, *episodes)?;
        Ok(self)
    }

    pub fn play(self, attachments: Vec<&mut dyn Attachment>) -> Result<Played> {
        let Self { options, mut engine, destination, given, episodes } = self;
        let mut strategy: Box<dyn Strategy> = if given.is_empty() {
            let Setup { space, pool, .. } = &engine.setup;
            Box::new(Random {
                space: space.clone(),
                seed: options.seed.value(),
                pool: pool.clone(),
            })
        } else {
            Box::new(Listed(given.clone()))
        };
        let pace = Pace { repeats: options.repeats.count(), ..Pace::episodes(episodes) };
        let mut recording = Recording::new(pace, options.storing.trajectories.unwrap_or_default());
        recording.given = given;
        recording.attachments = attachments;
        engine.record(destination, recording, &mut *strategy)
    }
}
