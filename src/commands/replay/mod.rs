//! `replay`: runs a suite's cases, or a run's episodes, again.

mod outcome;

use super::shrink::exemplars;
use super::suite::{Case, Suite};
use crate::command::Command;
use crate::engine::{Difference, Engine, StoredSpec, Subject};
use crate::findings::{Answer, Causes};
use crate::session::Context;
use crate::spec::{
    AgentSettings, Budget, Catalogue, Checks, Machine, Out, Part, Parts, Role, Seed, Setting,
    Table, Test, check_count, parts,
};
use clap::Args;
use falter_core::files::write_whole;
use falter_core::{Episode, Error, Purpose, Result, Space, Trial, Warning, refuse};
use falter_store::Reader;
use outcome::Replayed;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::path::{Path, PathBuf};

/// More runs of each case, where an episode goes through Python and so may not repeat.
const RERUNS: usize = 2;

pub struct Replay;

parts! {
    pub struct Options {
        source: Source,
        test: Test,
        machine: Machine,
        replay: ReplaySettings,
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Source {
    /// A suite, or a run's folder
    #[arg(value_name = "FILE", required = true)]
    source: Option<PathBuf>,
}

impl Part for Source {
    const ROLE: Role = Role::Argument;
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Replay")]
struct ReplaySettings {
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Of a run's folder, replay these episodes [default: a failure of each cause and kind]
    #[arg(long, value_name = "INDEX", value_delimiter = ',')]
    episode: Vec<u64>,
    /// Run each case this many more times, to find flaky ones [default: 2 in Python, 0 natively]
    #[arg(long, value_name = "N")]
    reruns: Option<usize>,
}

impl Part for ReplaySettings {
    fn check(&self) -> Result<()> {
        check_count("reruns", self.reruns, 0..=1000)
    }
}

impl Command for Replay {
    const NAME: &str = "replay";
    const ABOUT: &str =
        "Run a suite again, on a new agent if one is named; status 1 if a case fails";
    type Options = Options;

    fn hidden() -> Vec<Setting> {
        [Seed::settings(), Budget::settings(), Out::settings(), Checks::settings()].concat()
    }

    fn stored_test(given: &Table, catalogue: &Catalogue) -> Result<Option<StoredSpec>> {
        match Source::take(given)?.source {
            Some(path) if !path.is_dir() => Ok(Some(Suite::read(&path)?.stored_spec(&path))),
            _ => StoredSpec::of_source(given, catalogue),
        }
    }

    fn run(options: Options, stored: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        let Options { source, test, machine, replay } = options;
        let (Some(source), Some(stored)) = (source.source, stored) else {
            refuse!("name the suite or the run to replay")
        };
        let named: AgentSettings = context.stated()?;
        let cases = read_cases(&source, &stored, &replay.episode, named.agent.is_some())?;
        let mut engine = Engine::start(&test, &machine, context)?;
        let differences = engine.differences_from(&stored);
        warn_of_differences(&differences, &named, &test, context);
        let is_agent_known = stored.identity.agents.iter().any(|agent| agent["sha256"].is_string());
        let is_unchanged = is_agent_known && differences.is_empty();
        if cases.is_empty() {
            let message = format!("{} holds no failure, so nothing was tested", source.display());
            context.warn(Warning::new("no-cases", message));
        }

        let trials =
            trials_of(&cases, &engine.setup.space).map_err(|cause| cause.at(source.display()))?;
        let reruns = replay.reruns.unwrap_or(if engine.testbed.is_in_rust { 0 } else { RERUNS });
        let rounds = std::iter::repeat_n(trials, 1 + reruns).flatten().collect();
        let episodes = engine.play_all(rounds)?;
        let replayed = |(place, saved): (usize, &SavedCase)| {
            let runs: Vec<_> = episodes.iter().skip(place).step_by(cases.len()).collect();
            Replayed::of(&saved.case, &runs, is_unchanged && saved.had_failed)
        };
        let replayed: Vec<_> = cases.iter().enumerate().map(replayed).collect();

        let seconds = context.seconds();
        if let Some(path) = &replay.junit {
            write_whole(path, outcome::junit(&source.to_string_lossy(), seconds, &replayed)?)?;
        }
        let changes: Vec<_> = differences.iter().map(|difference| &difference.text).collect();
        let data = json!({"reruns": reruns, "seconds": seconds, "changes": changes});
        Ok(outcome::answer(&replayed, test.agent.name()?, data))
    }
}

struct SavedCase {
    case: Case,
    /// A suite holds only failures, but any episode of a run may be replayed.
    had_failed: bool,
}

fn read_cases(
    source: &Path,
    stored: &StoredSpec,
    indices: &[u64],
    names_an_agent: bool,
) -> Result<Vec<SavedCase>> {
    if !source.is_dir() {
        if !indices.is_empty() {
            refuse!("--episode is for a run's folder, and {} is not one", source.display());
        }
        let suite = Suite::read(source)?;
        let saved =
            |(name, case)| SavedCase { case: Case { kind: name, ..case }, had_failed: true };
        return Ok(suite.kinds().into_iter().zip(suite.cases).map(saved).collect());
    }
    let run = Reader::open(source)?;
    let space = Test::take(&stored.settings)?.env.declared_space()?;
    let named = indices.iter().map(|&index| run.episode(index)?.into_episode(&space));
    let episodes: Vec<Episode> = match indices {
        [] => exemplars(&run, &space)?.into_iter().map(|one| one.episode).collect(),
        _ => named.collect::<Result<_>>()?,
    };
    let causes = Causes::of_run(&run)?;
    let case = |Episode { index, trial, rollout }| {
        if trial.agent != 0 && !names_an_agent {
            refuse!("episode {index} is the other agent's; name that one with --agent");
        }
        let case = Case {
            kind: format!("episode {index}"),
            scenario: space.to_json(&trial.scenario),
            seed: trial.seed.into(),
            cause: Causes::noted(&causes, &rollout).map(|cause| cause.text.clone()),
            ..Case::default()
        };
        Ok(SavedCase { case, had_failed: rollout.failed() && trial.agent == 0 })
    };
    episodes.into_iter().map(case).collect()
}

fn trials_of(cases: &[SavedCase], space: &Space) -> Result<Vec<Trial>> {
    let trial =
        |case: &Case| Ok(Trial::new(space.parse(&case.scenario)?, case.seed()?, Purpose::Given));
    let numbered = cases.iter().zip(1..).map(|(saved, number)| {
        trial(&saved.case).map_err(|cause: Error| cause.at(format!("case {number}")))
    });
    numbered.collect()
}

/// Another agent is what a replay is for, so only the rest is warned of. `named` is what the user
/// says of the agent in this call.
fn warn_of_differences(
    differences: &[Difference],
    named: &AgentSettings,
    test: &Test,
    context: &Context,
) {
    for difference in differences.iter().filter(|difference| !difference.is_of_agent()) {
        let message = format!("{} since these cases were saved", difference.text);
        context.warn(Warning::new(difference.code(), message));
    }
    let is_new_agent = differences.iter().any(|difference| difference.subject == Subject::Agent);
    let has_recorded_statistics = named.vecnormalize.is_none() && test.agent.vecnormalize.is_some();
    if is_new_agent && named.agent.is_some() && has_recorded_statistics {
        let message = "this agent is given the recorded agent's observation statistics; name its own with --vecnormalize";
        context.warn(Warning::new("statistics-reused", message));
    }
}
