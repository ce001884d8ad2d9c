//! `hunt`: searches for every separate cause of failure that a budget allows.

mod report;

pub use report::add_causes;

use super::explain;
use crate::command::Command;
use crate::engine::{
    Concluded, Destination, Engine, Limit, Method, Pace, Played, Recording, Setup, StoredSpec,
};
use crate::findings::{Answer, Causes, RunSummary};
use crate::session::Context;
use crate::spec::{
    Checks, Effort, FailOnFailure, Machine, Out, Repeats, Resume, Search, Seed, Storing, Table,
    Test, parts, scene_of,
};
use falter_causes::{Attribution, CauseSearch};
use falter_core::{Result, Space, refuse};
use falter_report::Document;
use falter_store::Reader;
use serde_json::Value;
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
    const ABOUT: &str = "Find the separate causes of failure, within a budget";
    type Options = Options;

    fn run(options: Options, _: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        let mut run = hunt(&options, context)?;
        // Disturbances and robots are for those who want an answer from one command.
        let env = &options.test.env;
        let writes_report = env.disturb.is_some() || env.robot()?.is_some();
        let folder = run.summary.totals.out.clone();
        if writes_report {
            run.summary.totals.report = Some(folder.join("report.html").display().to_string());
        }
        let gate = options.gate.fail_on_failure.then(|| run.summary.totals.no_failure_gate());
        let answer = run.answer(gate, context)?;
        if writes_report {
            super::report::write(&folder, None, context.session)?;
        }
        Ok(answer)
    }

    /// A robot's report plays an example of each cause, which is not known until the end.
    fn assumed(stated: &Table) -> Table {
        let scene = stated.get("env").and_then(Value::as_str).and_then(scene_of);
        scene.map(|_| ("trajectories".into(), "failures".into())).into_iter().collect()
    }

    fn describe_run(run: &Reader) -> Result<Answer> {
        RunSummary::<Causes>::describe(run)
    }

    fn add_to_report(run: &Reader, page: &mut Document) -> Result<()> {
        if Causes::of_run(run)?.is_empty() {
            explain::add_risk_and_rules(run, page)?;
            return report::add_causes(run, page).map(drop);
        }
        report::add_causes(run, page)?;
        explain::add_risk(run, page)?;
        explain::add_checked_rules(run, page).map(drop)
    }
}

fn hunt(options: &Options, context: &Context) -> Result<Concluded<Causes>> {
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
    let method = Method::chosen(&setup.inputs(search), context)?.seeking_causes(test, context)?;

    let mut engine = Engine::new(test, &machine.workers, setup, context)?;
    engine.accept_method(&method, search)?;
    if let Some(finished) = engine.finished(&destination)? {
        return Ok(finished);
    }
    let pace = Pace { limit, repeats: options.repeats.count(), needs_verdicts: false };
    let mut recording = Recording::new(pace, options.storing.trajectories.unwrap_or_default());
    recording.checks = engine.check_setup(&destination, &options.checks, &[], seed, limit)?;
    let Some(mut strategy) = method.start_on_causes(&engine.setup.inputs(search), seed)? else {
        let mut strategy = method.start(&engine.setup.inputs(search), seed)?;
        let played = engine.record(destination, recording, &mut *strategy)?;
        let none = Causes { unexplained: played.totals.failures, ..Causes::default() };
        return Ok(played.conclude(none));
    };
    let mut played = engine.record(destination, recording, &mut strategy)?;
    let causes = attribute(&strategy, &mut played, &engine.setup.space)?;
    Ok(played.conclude(causes))
}

/// Puts each stored failure down to one of the search's causes, and notes which.
fn attribute(search: &CauseSearch, played: &mut Played, space: &Space) -> Result<Causes> {
    let mut attribution = Attribution::new(&search.causes(), space)?;
    let mut notes = Vec::new();
    Reader::open(&played.totals.out)?.for_each(true, |record| {
        let episode = record.into_episode(space)?;
        notes.extend(attribution.add(&episode).map(|id| (episode.index, id)));
        Ok(())
    })?;
    played.store.add_notes(Causes::NOTE, notes)?;
    let (causes, unexplained) = attribution.finish();
    Ok(Causes { causes, unexplained, rate_elsewhere: search.background(), sought_causes: true })
}
