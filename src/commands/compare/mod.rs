//! `compare`: two agents on the same scenarios and seeds.

mod avoidable;
mod causes;
mod findings;

pub use findings::Comparison;

use crate::command::Command;
use crate::engine::{
    Concluded, Destination, Engine, Method, Need, Pace, Played, Recording, Setup, StoredSpec,
};
use crate::findings::{Answer, RunSummary};
use crate::session::Context;
use crate::spec::{
    Budget, Catalogue, Checks, FailOnFailure, GivenScenarios, Machine, OtherAgent, Out, Part,
    Parts, Resume, Role, Search, Seed, Setting, Storing, Table, Test, Trajectories, parts,
};
use clap::Args;
use falter_core::{Result, Strategy, Trial, Warning, refuse};
use falter_report::Document;
use falter_search::Random;
use falter_store::{AVOIDABLE, Reader};
use falter_triage::PairedTest;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::path::PathBuf;

/// Two agents differ where a test's p is below this.
const SIGNIFICANCE: f64 = 0.05;
const SEARCH_SHARE: f64 = 0.25;

pub struct Compare;

parts! {
    pub struct Options {
        run: RunToMark,
        test: Test,
        other: OtherAgent,
        budget: Budget,
        machine: Machine,
        new_run: NewRun,
        seed: Seed,
        out: Out,
        share: SearchShare,
        worse: FailIfWorse,
    }
}

parts! {
    /// The flags that `compare DIR` refuses.
    struct NewRun {
        scenarios: GivenScenarios,
        search: Search,
        resume: Resume,
        storing: Storing,
        gate: FailOnFailure,
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RunToMark {
    /// Instead, mark each failure of this run that --against passes as avoidable
    #[arg(value_name = "DIR")]
    source: Option<PathBuf>,
}

impl Part for RunToMark {
    const ROLE: Role = Role::Argument;
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Comparison")]
struct SearchShare {
    /// The share of the budget that searches for causes and regressions, and is kept out of the test [default: 0.25]
    #[arg(long, value_name = "SHARE")]
    search_share: Option<f64>,
}

impl Part for SearchShare {
    fn check(&self) -> Result<()> {
        if let Some(share) = self.search_share.filter(|share| !(0.0..1.0).contains(share)) {
            refuse!("--search-share is {share}, and must be from 0 to below 1");
        }
        Ok(())
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Comparison")]
struct FailIfWorse {
    /// Exit with status 1 if --agent fails more often, with p under 0.05
    #[arg(long)]
    fail_if_worse: bool,
}

impl Part for FailIfWorse {
    const ROLE: Role = Role::Adjustable;
}

impl Command for Compare {
    const NAME: &str = "compare";
    const ABOUT: &str = "Tell whether an agent is better than another, and find its regressions";
    type Options = Options;

    /// A comparison needs whole pairs, so it has no set-up checks to leave out.
    fn hidden() -> Vec<Setting> {
        Checks::settings()
    }

    fn stored_test(given: &Table, catalogue: &Catalogue) -> Result<Option<StoredSpec>> {
        let mut stored = StoredSpec::of_source(given, catalogue)?;
        if let Some(stored) = &mut stored {
            // Only the other agent plays.
            stored.settings.retain(|key, _| key != "agent" && key != "vecnormalize");
            stored.identity.objects.retain(|name| name != "agent");
            stored.identity.agents.clear();
        }
        Ok(stored)
    }

    fn run(options: Options, stored: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        if let (Some(folder), Some(stored)) = (&options.run.source, stored) {
            let reason = "when it marks a run's failures";
            context.forbid(&NewRun::settings(), reason)?;
            let idle = [
                Seed::settings(),
                Out::settings(),
                SearchShare::settings(),
                FailIfWorse::settings(),
            ];
            context.ignore(&idle.concat(), reason);
            context.warn_unused(|key| key == "agent" || key == "vecnormalize", reason);
            let test = options.other.in_test(&options.test)?;
            return avoidable::mark(
                folder,
                &stored,
                &test,
                &options.machine,
                &options.budget,
                context,
            );
        }
        let run = compare(&options, context)?;
        let RunSummary { totals, own: comparison } = &run.summary;
        let gates = [
            options.worse.fail_if_worse.then(|| comparison.not_worse_gate(totals)),
            options.new_run.gate.fail_on_failure.then(|| comparison.no_failure_gate(totals)),
        ];
        run.answer(gates.into_iter().flatten(), context)
    }

    fn describe_run(run: &Reader) -> Result<Answer> {
        RunSummary::<Comparison>::describe(run)
    }

    fn add_to_report(run: &Reader, page: &mut Document) -> Result<()> {
        if let Some(summary) = RunSummary::<Comparison>::of_finished(run)? {
            page.set_headline(summary.own.headline());
            for line in summary.own.details() {
                page.text(line);
            }
            if !summary.own.causes.is_empty() {
                page.heading("Causes of failure").table(causes::table(&summary.own.causes));
                return super::explain::add_checked_rules(run, page).map(drop);
            }
        }
        super::explain::add_rules(run, page)
    }
}

fn compare(options: &Options, context: &Context) -> Result<Concluded<Comparison>> {
    let Options { test, machine, new_run, .. } = options;
    let search = &new_run.search;
    let seed = options.seed.value();
    let destination = Destination::of_run(&options.out, &new_run.resume, context)?;
    let mut setup = Setup::new(&test.env, &machine.threads, context)?;
    let given = destination.given_trials(
        new_run.scenarios.scenarios.as_deref(),
        &setup,
        context,
        |file| Ok(distinct(setup.read_trials(file, seed, context)?, &setup)),
    )?;
    let pairs = count_pairs(given.len() as u64, &options.budget, context)?;
    if given.is_empty() {
        setup.require_a_scenario(seed)?;
    } else {
        let idle = Catalogue([Search::settings(), SearchShare::settings()].concat());
        context.warn_unused(|key| idle.has(key), "with --scenarios, which are all in the test");
    }
    destination.read_history(&search.history, &mut setup, context)?;
    let method = Method::chosen(&setup.inputs(search), context)?.seeking_causes(test, context)?;

    let other = options.other.in_test(test)?;
    let mut engine = Engine::new(test, &machine.workers, setup, context)?
        .with_second_agent(&other, &machine.workers)?;
    engine.accept_method(&method, search)?;
    if let Some(finished) = engine.finished(&destination)? {
        return Ok(finished);
    }
    if engine.testbed.identity.has_one_agent_twice() {
        context.warn(Warning::new("same-agent", "--agent and --against are the same agent"));
    }
    // A comparison stores whole pairs only, so nominal episodes are paid for but not kept.
    let budget = options.budget.budget.unwrap_or(u64::MAX);
    engine.measure_nominal(Need::Rule, budget)?;
    let pairs = pairs.min(budget.saturating_sub(engine.nominal_episodes()) / 2).max(1);
    let (draw, test_pairs): (Box<dyn Fn(u64) -> Result<Trial>>, _) = if given.is_empty() {
        let share = options.share.search_share.unwrap_or(SEARCH_SHARE);
        let space = engine.setup.space.clone();
        let draw = move |number| Random::trial(&space, seed, number);
        (Box::new(draw), pairs - (share * pairs as f64) as u64)
    } else {
        let given = given.clone();
        (Box::new(move |number| Ok(given[number as usize].clone())), pairs)
    };
    // Every failure keeps its trajectory, since a kind may first be met by the old agent.
    let trajectories = new_run.storing.trajectories.unwrap_or(Trajectories::Failures);
    let mut recording = Recording::new(Pace::episodes(2 * pairs).with_verdicts(), trajectories);
    recording.given = given;

    let for_causes = method.start_on_causes(&engine.setup.inputs(search), seed)?;
    let Some(for_causes) = for_causes.filter(|_| test_pairs < pairs) else {
        let for_regressions = method.start(&engine.setup.inputs(search), seed)?;
        let mut paired = PairedTest::new(draw, test_pairs, for_regressions);
        let (played, comparison) = record(&mut engine, destination, recording, &mut paired)?;
        return Ok(played.conclude(comparison));
    };
    let mut paired = PairedTest::new(draw, test_pairs, Box::new(for_causes)).seeking_any_failure();
    let (mut played, comparison) = record(&mut engine, destination, recording, &mut paired)?;
    let causes = causes::judge(&paired.search.causes(), &mut played, &engine.setup.space)?;
    Ok(played.conclude(Comparison { causes, ..comparison }))
}

fn record<Search: Strategy + ?Sized>(
    engine: &mut Engine,
    destination: Destination,
    recording: Recording,
    paired: &mut PairedTest<Search>,
) -> Result<(Played, Comparison)> {
    let mut played = engine.record(destination, recording, paired)?;
    let comparison = Comparison::of(paired, played.totals.first_error.as_deref())?;
    played.totals.failure_rate = played.totals.failure_rate.and(Some(comparison.new_failure_rate));
    played.store.add_notes(AVOIDABLE, std::mem::take(&mut paired.avoidable))?;
    Ok((played, comparison))
}

/// The same scenario and seed twice is not twice the evidence.
fn distinct(mut trials: Vec<Trial>, setup: &Setup) -> Vec<Trial> {
    let mut seen = HashSet::new();
    trials.retain(|trial| {
        seen.insert((setup.space.to_json(&trial.scenario).to_string(), trial.seed))
    });
    trials
}

/// How many scenarios both agents play, where `given` are listed.
fn count_pairs(given: u64, budget: &Budget, context: &Context) -> Result<u64> {
    if given == 0 {
        return match budget.required()? {
            1 => refuse!("--budget counts both agents' episodes, so it must be at least 2"),
            episodes => Ok(episodes / 2),
        };
    }
    let pairs = given.min(budget.budget.unwrap_or(u64::MAX) / 2).max(1);
    if pairs < given {
        let message =
            format!("the budget has room for only the first {pairs} of the {given} scenarios");
        context.warn(Warning::new("budget-spent", message));
    }
    Ok(pairs)
}
