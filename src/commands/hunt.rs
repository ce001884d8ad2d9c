//! `hunt`: searches for as many different failures as a budget allows.

use super::explain;
use crate::command::Command;
use crate::engine::{
    Concluded, Destination, Engine, Limit, Method, Pace, Recording, Setup, StoredSpec,
};
use crate::findings::{Answer, Plain};
use crate::session::Context;
use crate::spec::{
    Checks, Effort, FailOnFailure, Machine, Out, Repeats, Resume, Search, Seed, Storing, Test,
    parts,
};
use falter_core::{Result, refuse};
use falter_report::Document;
use falter_store::Reader;
use std::time::Duration;

pub struct Hunt;

parts! {
    pub struct Options {
        test: Test,
        effort: Effort,
        search: Search,
        repeats: Repeats,
        seed: Seed,
        machine: Machine,
        out: Out,
        resume: Resume,
        storing: Storing,
        checks: Checks,
        gate: FailOnFailure,
    }
}

impl Command for Hunt {
    const NAME: &str = "hunt";
    const ABOUT: &str = "Search for as many different failures as a budget allows";
    type Options = Options;

    fn run(options: Options, _: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        let run = hunt(&options, context)?;
        let gate = options.gate.fail_on_failure.then(|| run.summary.totals.no_failure_gate());
        run.answer(gate, context)
    }

    fn add_to_report(run: &Reader, page: &mut Document) -> Result<()> {
        explain::add_risk_and_rules(run, page)
    }
}

fn hunt(options: &Options, context: &Context) -> Result<Concluded<Plain>> {
    let Options { test, search, machine, .. } = options;
    let seed = options.seed.value();
    let destination = Destination::of_run(&options.out, &options.resume, context)?;
    let mut setup = Setup::new(&test.env, &machine.threads, context)?;
    setup.require_a_scenario(seed)?;
    let limit = match (options.effort.budget, options.effort.time) {
        (Some(episodes), None) => Limit::Episodes(episodes),
        (None, Some(seconds)) => Limit::Time(Duration::from_secs_f64(seconds)),
        _ => refuse!("say when to stop, with either --budget N or --time SECONDS"),
    };
    destination.read_history(&search.history, &mut setup, context)?;
    let method = Method::chosen(&setup.inputs(search), context)?;

    let mut engine = Engine::new(test, &machine.workers, setup, context)?;
    engine.accept_method(&method, search)?;
    if let Some(finished) = engine.finished(&destination)? {
        return Ok(finished);
    }
    let pace = Pace { limit, repeats: options.repeats.count(), needs_verdicts: false };
    let mut recording = Recording::new(pace, options.storing.trajectories.unwrap_or_default());
    recording.checks = engine.check_setup(&destination, &options.checks, &[], seed, limit)?;
    let mut strategy = method.start(&engine.setup.inputs(search), seed)?;
    Ok(engine.record(destination, recording, &mut *strategy)?.conclude(Plain {}))
}
