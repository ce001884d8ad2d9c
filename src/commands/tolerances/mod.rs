//! `tolerances`: how far each field can be moved from nominal before the agent fails.

mod findings;
mod page;
mod wording;

use crate::command::Command;
use crate::engine::{Concluded, Destination, Engine, Pace, Recording, Setup, StoredSpec};
use crate::findings::{Answer, RunSummary};
use crate::session::Context;
use crate::spec::{
    Checks, Machine, OtherAgent, Out, Part, Parts, Resume, Seed, Setting, Storing, Table, Test,
    check_count, parts, shared_settings, without,
};
use clap::{Args, ValueEnum};
use falter_core::{Result, Warning};
use falter_report::Document;
use falter_store::Reader;
use falter_triage::tolerance::{self, Requirements, ToleranceSearch, ToleranceSettings};
use findings::Limits;
use serde::{Deserialize, Serialize};

const MAX_REPEATS: usize = 10_000;
/// The set-up is checked as in a hunt of this budget, which is too small to try each field in turn.
/// The search does that anyway.
const ROOM_FOR_CHECKS: u64 = 40;

pub struct MeasureTolerances;

parts! {
    pub struct Options {
        test: Test,
        seed: Seed,
        machine: Machine,
        out: Out,
        resume: Resume,
        storing: Storing,
        checks: Checks,
        scrutiny: Scrutiny,
        other: OtherAgent,
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Tolerances")]
struct Scrutiny {
    /// The seeds that a value must pass [default: 5, or 1 where the seed changes nothing]
    #[arg(long, value_name = "N")]
    repeats: Option<usize>,
    /// How closely to look for failures inside a limit [default: normal, or quick for a robot]
    #[arg(long, ignore_case = true)]
    depth: Option<Depth>,
    /// By field, what its tolerance must reach: a value, `[low, high]`, a list of options or "all"
    #[arg(skip)]
    require: Table,
}

impl Part for Scrutiny {
    fn check(&self) -> Result<()> {
        check_count("repeats", self.repeats, 1..=MAX_REPEATS)
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Depth {
    Quick,
    Normal,
    Sweep,
}

impl From<Depth> for tolerance::Depth {
    fn from(depth: Depth) -> Self {
        match depth {
            Depth::Quick => Self::Quick,
            Depth::Normal => Self::Normal,
            Depth::Sweep => Self::Sweep,
        }
    }
}

impl Command for MeasureTolerances {
    const NAME: &str = "tolerances";
    const ABOUT: &str = "Measure how far each field can move from nominal before the agent fails";
    type Options = Options;

    /// Scripts pass a hunt's flags to every command.
    fn hidden() -> Vec<Setting> {
        without(shared_settings(), &Options::settings())
    }

    fn run(options: Options, _: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        let run = measure(&options, context)?;
        let gates = run.summary.own.gates(&run.summary.totals);
        run.answer(gates, context)
    }

    fn describe_run(run: &Reader) -> Result<Answer> {
        RunSummary::<Limits>::describe(run)
    }

    fn add_to_report(run: &Reader, page: &mut Document) -> Result<()> {
        if let Some(summary) = RunSummary::<Limits>::of_finished(run)? {
            page::add(&summary.own, run.folder(), page);
        }
        Ok(())
    }
}

fn measure(options: &Options, context: &Context) -> Result<Concluded<Limits>> {
    let Options { test, machine, scrutiny, .. } = options;
    let seed = options.seed.value();
    let destination = Destination::of_run(&options.out, &options.resume, context)?;
    let setup = Setup::new(&test.env, &machine.threads, context)?;
    let is_robot = test.env.robot()?.is_some();
    // A robot has some two dozen fields, and its episodes are slow.
    let depth = scrutiny.depth.unwrap_or(if is_robot { Depth::Quick } else { Depth::Normal });
    let requirements = Requirements::new(&scrutiny.require, &setup.space)?;
    let settings =
        ToleranceSettings { seed, repeats: scrutiny.repeats, depth: depth.into(), requirements };
    let other = options.other.is_named().then(|| options.other.in_test(test)).transpose()?;
    let agents = 1 + usize::from(other.is_some());
    let mut search = ToleranceSearch::new(&setup.space, agents, &settings)?;

    let mut engine = Engine::new(test, &machine.workers, setup, context)?;
    match &other {
        Some(other) => engine = engine.with_second_agent(other, &machine.workers)?,
        None => context.warn_unused(|key| key == "against_vecnormalize", "without --against"),
    }
    if let Some(finished) = engine.finished(&destination)? {
        return Ok(finished);
    }
    if other.is_some() && engine.testbed.identity.has_one_agent_twice() {
        context.warn(Warning::new("same-agent", "--agent and --against are the same agent"));
    }
    // The search ends by itself.
    let pace = Pace::episodes(u64::MAX).with_verdicts();
    let mut recording = Recording::new(pace, options.storing.trajectories.unwrap_or_default());
    let room = Pace::episodes(ROOM_FOR_CHECKS).limit;
    recording.checks = engine.check_setup(&destination, &options.checks, &[], seed, room)?;
    let is_hopeless = is_hopeless(&engine.setup);
    if is_hopeless {
        search.leave_out(0);
    }
    let played = engine.record(destination, recording, &mut search)?;
    let evidence = (0..agents).map(|agent| search.tolerances(agent)).collect();
    let mut limits = Limits::new(evidence, settings.requirements, depth, is_robot);
    limits.is_hopeless = is_hopeless;
    Ok(played.conclude(limits))
}

/// Whether the agent did badly in the very episodes that its failure rule was chosen from. It would
/// pass that rule at nominal, and its tolerances would mean nothing.
fn is_hopeless(setup: &Setup) -> bool {
    let nominal = setup.disturbances.as_ref().and_then(|all| all.resolved.nominal.as_ref());
    nominal.is_some_and(|nominal| {
        nominal.chosen_rule.is_some() && nominal.trouble.is_some() && nominal.failures == 0
    })
}
