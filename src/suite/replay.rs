//! `replay`: runs a suite's cases, or a run's episodes, again.

use super::{Case, Suite};
use crate::changes::{agent_change, environment_change, test_change};
use crate::origin::{self, Origin};
use crate::request::Answer;
use crate::settings::check_count;
use crate::triage::Rig;
use crate::triage::shrink::exemplars;
use crate::{Group, Host, Settings, config, declared_space};
use clap::Args;
use falter_core::files::write_whole;
use falter_core::text::{counted, grouped};
use falter_core::{Episode, Purpose, Result, Rollout, Trial, Verdict, Warning, refuse};
use falter_report::{Outcome, TestCase};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

/// More runs of each case, where an episode goes through Python and so may not repeat.
const RERUNS: usize = 2;
const PRINTED: usize = 10;

#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Replay")]
pub struct ReplaySettings {
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Of a run's folder, replay these episodes [default: one failure of each kind]
    #[arg(long, value_name = "INDEX", value_delimiter = ',')]
    pub episode: Vec<u64>,
    /// Run each case this many more times, to find flaky ones [default: 2 in Python, 0 natively]
    #[arg(long, value_name = "N")]
    pub reruns: Option<usize>,
}

impl Group for ReplaySettings {
    const PATHS: &[&str] = &["junit"];
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Pass,
    Fail,
    /// A known failure.
    Expected,
    Flaky,
    Error,
}

#[derive(Serialize)]
struct Replayed {
    name: String,
    status: Status,
    /// Whether any of its runs failed, and whether that is marked as known.
    failed: bool,
    expected: bool,
    scenario: Value,
    seed: u64,
    message: String,
}

impl Replayed {
    /// `should_fail` says that nothing has changed since the case failed.
    fn of(case: &Case, runs: &[&Episode], should_fail: bool) -> Self {
        let with = |verdict| {
            runs.iter().map(|run| &run.rollout).filter(move |rollout| rollout.verdict == verdict)
        };
        let (failures, all) = (with(Verdict::Fail).count(), runs.len());
        let Rollout { outcome, steps, total_reward, kind, .. } =
            with(Verdict::Fail).next().unwrap_or(&runs[0].rollout);
        let ending = format!(
            "{}, after {}, return {}",
            kind.as_ref().unwrap_or(outcome),
            counted(*steps, "step"),
            falter_report::short(*total_reward)
        );
        let (status, message) = match with(Verdict::Error).next() {
            Some(broken) => (Status::Error, broken.error.clone().unwrap_or_default()),
            None if failures == all && case.expected => {
                (Status::Expected, format!("a known failure: {ending}"))
            }
            None if failures == all => (Status::Fail, ending),
            None if failures > 0 => {
                (Status::Flaky, format!("flaky: {failures} of {all} runs failed: {ending}"))
            }
            None if should_fail || case.flaky => {
                (Status::Flaky, "flaky: the failure did not reproduce".into())
            }
            None if case.expected => {
                (Status::Pass, format!("it passes, so it need not be marked as expected: {ending}"))
            }
            None => (Status::Pass, ending),
        };
        let (name, scenario, seed) = (case.kind.clone(), case.scenario.clone(), runs[0].trial.seed);
        Self {
            name,
            status,
            failed: failures > 0,
            expected: case.expected,
            scenario,
            seed,
            message,
        }
    }

    fn holds(&self) -> bool {
        self.status != Status::Error && (self.expected || !self.failed)
    }

    fn test_case(&self) -> TestCase {
        let outcome = match self.status {
            Status::Pass => Outcome::Passed,
            Status::Error => Outcome::Error,
            _ if self.holds() => Outcome::Skipped,
            _ => Outcome::Failure,
        };
        let details = format!("scenario {}, seed {}", self.scenario, self.seed);
        TestCase { name: self.name.clone(), outcome, message: self.message.clone(), details }
    }
}

/// A run's episodes as a suite, with whether each had failed.
fn suite_of_run(folder: &Path, indices: &[u64], flags: &Settings) -> Result<(Suite, Vec<bool>)> {
    let origin = Origin::open(folder)?;
    let (mut suite, mut failed) = (Suite::of_run(&origin, &Settings::default())?, Vec::new());
    let space = declared_space(&Settings::parse(&suite.test.clone().into())?)?;
    let named = indices.iter().map(|&index| origin.run.episode(index)?.into_episode(&space));
    let episodes = if indices.is_empty() {
        exemplars(&origin, &space)?
    } else {
        named.collect::<Result<_>>()?
    };
    for Episode { index, trial, rollout } in episodes {
        if trial.agent != 0 && flags.agent.is_none() {
            refuse!("episode {index} is the other agent's; name that one with --agent");
        }
        failed.push(rollout.failed() && trial.agent == 0);
        let (kind, scenario) = (format!("episode {index}"), space.to_json(&trial.scenario));
        suite.cases.push(Case { kind, scenario, seed: trial.seed.into(), ..Case::default() });
    }
    Ok((suite, failed))
}

pub fn replay(
    source: &Path,
    flags: &Settings,
    own: &ReplaySettings,
    host: &dyn Host,
) -> Result<Answer> {
    check_count("reruns", own.reruns, 0..=1000)?;
    let (suite, had_failed) = match source.is_dir() {
        true => suite_of_run(source, &own.episode, flags)?,
        false if own.episode.is_empty() => (Suite::read(source)?, Vec::new()),
        false => refuse!("--episode is for a run's folder, and {} is not one", source.display()),
    };
    let ([environment, agent], mut table, stated) =
        (suite.versions(), suite.test.clone(), flags.stated()?);
    origin::require_test_objects(&suite.recorded.objects, flags, source, host)?;
    config::announce_imports(&table, &stated, source, host);
    config::lay_over(&mut table, stated);
    suite.recorded.modules.iter().for_each(|folder| host.add_fallback_folder(folder));
    let beside = source.parent().filter(|_| source.is_file()).map(PathBuf::from);
    let settings = Settings {
        config_folder: flags.config_folder.clone().or(beside),
        ..Settings::parse(&table.into())?
    };
    let mut rig = Rig::new(&settings, host)?;

    let change = environment_change(&environment, &rig.testbed.environment);
    let is_same_agent =
        agent["sha256"].is_string() && agent_change(&agent, &rig.testbed.agents[0]).is_none();
    let is_same_test = !test_change(&suite.test, &settings.stated()?);
    let is_unchanged = is_same_agent && is_same_test && change.is_none();
    rig.inputs.warnings.extend(change.map(|change| {
        Warning::new("environment-changed", format!("{change} since these cases were saved"))
    }));
    if !is_same_agent
        && flags.agent.is_some()
        && flags.vecnormalize.is_none()
        && settings.vecnormalize.is_some()
    {
        let message = "this agent is given the recorded agent's observation statistics; name its own with --vecnormalize";
        rig.inputs.warnings.push(Warning::new("statistics-reused", message));
    }
    if suite.cases.is_empty() {
        let message = format!("{} holds no failure, so nothing was tested", source.display());
        rig.inputs.warnings.push(Warning::new("no-cases", message));
    }
    let trial = |(case, number): (&Case, usize)| {
        let trial = || {
            Ok(Trial::new(rig.inputs.space.parse(&case.scenario)?, case.seed()?, Purpose::Given))
        };
        trial().map_err(|cause: falter_core::Error| {
            cause.at(format!("{}: case {number}", source.display()))
        })
    };
    let trials: Vec<Trial> = suite.cases.iter().zip(1..).map(trial).collect::<Result<_>>()?;
    let reruns = own.reruns.unwrap_or(if rig.testbed.is_in_rust { 0 } else { RERUNS });
    let rounds: Vec<_> = (0..=reruns).map(|_| rig.play(trials.clone())).collect::<Result<_>>()?;
    let replayed = |(place, case): (usize, &Case)| {
        let runs: Vec<_> = rounds.iter().map(|round| &round[place]).collect();
        Replayed::of(case, &runs, is_unchanged && had_failed.get(place) != Some(&false))
    };
    let (cases, warnings): (Vec<_>, _) =
        (suite.cases.iter().enumerate().map(replayed).collect(), rig.finish()?);
    let seconds = rig.inputs.started.elapsed().as_secs_f64();
    if let Some(path) = &own.junit {
        let tests: Vec<_> = cases.iter().map(Replayed::test_case).collect();
        write_whole(path, falter_report::junit(&source.to_string_lossy(), seconds, &tests)?)?;
    }
    Ok(answer(
        &cases,
        settings.agent()?,
        json!({"reruns": reruns, "seconds": seconds, "warnings": warnings}),
    ))
}

fn answer(cases: &[Replayed], agent: &str, mut data: Value) -> Answer {
    let count = |status| cases.iter().filter(|case| case.status == status).count() as u64;
    let mut tallies = Vec::new();
    for (status, key, words) in [
        (Status::Pass, "passes", "passed"),
        (Status::Fail, "unexpected_failures", "failed"),
        (Status::Expected, "expected_failures", "failed as expected"),
        (Status::Flaky, "flaky", "flaky"),
        (Status::Error, "errors", "ended in an error"),
    ] {
        data[key] = count(status).into();
        tallies.extend(
            (count(status) > 0 || status == Status::Pass)
                .then(|| format!("{} {words}", grouped(count(status)))),
        );
    }
    data["episodes"] = cases.len().into();
    data["failures"] = cases.iter().filter(|case| case.failed).count().into();
    data["cases"] = json!(cases);
    let mut text = format!(
        "Replayed {} with {agent}: {}.\n",
        counted(cases.len() as u64, "case"),
        tallies.join(", ")
    );
    let is_notable = |case: &&Replayed| {
        cases.len() == 1
            || !case.holds()
            || case.status == Status::Flaky
            || (case.expected && !case.failed)
    };
    let mut notable = cases.iter().filter(is_notable);
    for case in notable.by_ref().take(PRINTED) {
        let lines = [
            case.name.clone(),
            format!("  {}", case.scenario),
            format!("  {}", case.message.trim_end().lines().last().unwrap_or_default()),
        ];
        text +=
            &format!("\n{}\n", lines.map(|line| line.replace(char::is_control, " ")).join("\n"));
    }
    if let more @ 1.. = notable.count() {
        text +=
            &format!("\nAnd {} more; --json or --junit lists them all.\n", grouped(more as u64));
    }
    Answer {
        data,
        printout: text.trim_end().into(),
        text,
        holds: cases.iter().all(Replayed::holds),
    }
}
