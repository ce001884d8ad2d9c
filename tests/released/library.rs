//! A program written against the names that the release's root crate exported.

#![allow(deprecated)]

use crate::workspace::Workspace;
use falter::trainer::{Check, CheckSettings};
use falter::{
    Connection, Findings, Ground, Group, Host, Hosted, Job, Kept, Request, Settings, Standalone,
    StrategyMaker, Suite, Summary,
};
use falter_core::{Error, Result, Runner, Space, Strategy, Warning};
use falter_oracle::Trainers;
use falter_search::surrogate::Classifier;
use falter_store::Reader;
use serde_json::{Map, Value, json};
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A host that states every method, and keeps what it is told.
#[derive(Default)]
struct Listener {
    heard: RefCell<Vec<String>>,
}

impl Host for Listener {
    fn poll(&self) -> Result<()> {
        Ok(())
    }

    fn say(&self, message: &str) {
        self.heard.borrow_mut().push(message.into());
    }

    fn warn(&self, warnings: &[Warning]) {
        warnings.iter().for_each(|warning| self.say(&warning.message));
    }

    fn has_functions(&self) -> bool {
        false
    }

    fn objects(&self) -> Vec<String> {
        Vec::new()
    }

    fn constrain(&self, _: &mut Space) {}

    fn connect(&self, test: Hosted, _: &mut Vec<Warning>) -> Result<Connection> {
        let _: (&Space, falter_core::Judge) = (test.space, test.judge);
        let _: Option<&falter_sim::Environment> = test.native;
        let _: Option<falter_agent::Loaded> = test.agent;
        let settings: &Settings = test.settings;
        Err(Error::input(format!("asked to connect {}", settings.env()?)))
    }

    fn inspect(&self, settings: &Settings, observations: &[Value]) -> Result<Value> {
        Ok(json!({"format": settings.agent()?, "actions": observations}))
    }

    fn add_module_folder(&self, _: Option<&Path>) {}

    fn add_fallback_folder(&self, _: &Path) {}

    fn strategy(&self, _: &str) -> Result<Arc<dyn StrategyMaker>> {
        Ok(Arc::new(Unwilling))
    }

    fn classifier(&self, name: &str) -> Result<Arc<dyn Classifier>> {
        Err(Error::input(name))
    }

    fn trainers(
        &self,
        settings: &CheckSettings,
        _: &mut Vec<Warning>,
    ) -> Result<(Box<dyn Trainers>, Value)> {
        Err(Error::input(format!("asked to start {}", settings.trainer()?)))
    }
}

/// A host that states only the methods that had no default.
struct Minimal;

impl Host for Minimal {
    fn poll(&self) -> Result<()> {
        Err(Error::Interrupted)
    }

    fn connect(&self, _: Hosted, _: &mut Vec<Warning>) -> Result<Connection> {
        Err(Error::input("no connection"))
    }

    fn inspect(&self, _: &Settings, _: &[Value]) -> Result<Value> {
        Err(Error::input("no agent"))
    }
}

struct Unwilling;

impl StrategyMaker for Unwilling {
    fn make(&self, ground: &Ground, seed: u64) -> Result<Box<dyn Strategy>> {
        let _: (&Space, &Settings, &Arc<rayon::ThreadPool>) =
            (ground.space, ground.settings, ground.pool);
        let _ = ground.dataset();
        Err(Error::input(format!("seed {seed} with {} past episodes", ground.history.len())))
    }
}

fn demo(out: PathBuf) -> Settings {
    Settings {
        env: Some("parking".into()),
        agent: Some("builtin:demo".into()),
        out: Some(out),
        ..Settings::default()
    }
}

fn message<T>(result: Result<T>) -> String {
    result.err().expect("a refusal").to_string()
}

#[test]
fn jobs_run_and_their_folders_are_read() {
    let workspace = Workspace::new();
    let host = Standalone::default();
    let run = Settings { random: Some(20), ..demo(workspace.path("ran")) };
    assert_eq!(Job::Run.execute(&run, &host).unwrap().episodes, 20);
    let hunt = Settings { budget: Some(8), seed: Some(3), ..demo(workspace.path("hunted")) };
    let summary: Summary = Job::Hunt.execute(&hunt, &host).unwrap();
    assert!(summary.to_string().contains(summary.findings().trim()));

    let reader = Reader::open(&summary.out).unwrap();
    assert_eq!(Summary::of_stored(&reader).unwrap().episodes, 8);
    assert!(falter::report::render(&reader, 2).unwrap().contains("<html"));
    assert!(falter::report::write(&summary.out, None).unwrap().exists());
}

#[test]
fn requests_run_and_resume() {
    let workspace = Workspace::new();
    let host = Listener::default();
    let table = json!({
        "env": "parking", "agent": "builtin:demo", "budget": 40, "max_risk": 0.001,
        "out": workspace.path("new"),
    });
    let answer = Request::from_table("risk", &table).unwrap().execute(&host).unwrap();
    assert!(!answer.holds && answer.data["episodes"] == 40);
    assert!(!answer.text.is_empty() && !answer.printout.is_empty());

    let request = Request {
        command: "run".into(),
        settings: Settings { random: Some(3), ..demo(workspace.path("ran")) },
        more: Map::new(),
        config: None,
        source: None,
    };
    assert_eq!(request.execute(&host).unwrap().data["episodes"], 3);

    let study = Request::of_journal(&workspace.path("study-interrupted"), &host).unwrap();
    assert_eq!((study.command.as_str(), study.settings.budget), ("study", Some(20)));
    let resumed = Request::resume(&workspace.path("format-1"), &Settings::default(), &host);
    assert_eq!(resumed.unwrap().data["episodes"], 40);
}

#[test]
fn a_host_is_asked_for_whatever_needs_python() {
    let workspace = Workspace::new();
    let host = Listener::default();
    let hunt = Settings { budget: Some(30), seed: Some(7), ..demo(workspace.path("new")) };
    let in_python = Settings { env: Some("gym:Any-v0".into()), ..hunt.clone() };
    assert!(message(Job::Hunt.execute(&in_python, &host)).contains("asked to connect gym:Any-v0"));
    let own_strategy = Settings { strategy: Some("py:own:make".into()), ..hunt.clone() };
    assert!(message(Job::Hunt.execute(&own_strategy, &host)).contains("seed 7 with 0 past"));
    let check = CheckSettings { trainer: Some("sb3:ppo".into()), ..CheckSettings::default() };
    assert!(message(Check::run(&check, &host)).contains("asked to start sb3:ppo"));
    assert_eq!(Job::Hunt.execute(&hunt, &Minimal).err().unwrap().exit_status(), 130);

    let own_agent = Settings { agent: Some("py:own:agent".into()), ..Settings::default() };
    let observations = falter::inspect::read_observations(&workspace.path("observations.json"));
    let description = falter::inspect::inspect(&own_agent, &observations.unwrap(), &host).unwrap();
    assert_eq!(description["actions"][0][0], 0.1);

    let mut printed = Vec::new();
    assert_eq!(falter::cli::main(["falter", "--version"].map(Into::into), &host, &mut printed), 0);
    assert!(printed.starts_with(b"falter"));
    assert_eq!(falter::cli::main(["falter", "unknown"].map(Into::into), &host, &mut printed), 2);
    assert!(host.heard.borrow().last().unwrap().contains("unknown"));
}

#[test]
fn settings_are_parsed_layered_and_checked() {
    let workspace = Workspace::new();
    let host = Listener::default();
    let config = workspace.path("given.toml");
    std::fs::write(&config, "env = 'parking'\nseed = 1\nplants = 3\n[failure]\nsteps_above = 9")
        .unwrap();
    let flags = Settings::parse(&json!({"seed": 2, "stochastic": true})).unwrap();
    let settings = flags.over_config(Some(&config), &host).unwrap();
    assert_eq!(
        (settings.env().unwrap(), settings.stated().unwrap()["seed"].as_u64()),
        ("parking", Some(2))
    );
    assert_eq!(settings.failure_rule().unwrap().steps_above, Some(9));
    assert!(settings.agent().is_err() && settings.agent_options().stochastic);
    assert!(settings.min_progress() == 50.0 && !settings.records_passes());
    assert!(Settings { budget: Some(0), ..settings.clone() }.check_ranges().is_err());
    assert_eq!(falter::declared_space(&settings).unwrap().field_names().len(), 4);

    assert!(Settings::PATHS.contains(&"agent"));
    let check = CheckSettings::default().over_file(Some(&config), &host).unwrap();
    assert_eq!((check.plants, check.design().states), (Some(3), 2));
}

#[test]
fn a_suite_is_read_written_and_added_to() {
    let workspace = Workspace::new();
    let read = || Suite::read(&workspace.path("suite.toml")).unwrap();
    let mut suite = read();
    assert_eq!(suite.test["env"], "parking");
    assert_eq!(suite.kinds()[0], suite.cases[0].kind);
    assert!(suite.cases[0].seed().is_ok() && suite.recorded.agent_sha256.is_some());
    let [environment, agent] = suite.versions();
    suite.record(&environment, &agent);
    suite.cases.pop();
    let shorter = workspace.path("shorter.toml");
    suite.write(&shorter).unwrap();
    assert_eq!(Suite::read(&shorter).unwrap().append(read(), &shorter).unwrap(), 1);
}

// The functions below only have to compile. Each names public fields and methods with their types.

#[allow(dead_code)]
fn fields_of_settings(settings: Settings) {
    let _: [Option<String>; 6] = [
        settings.env,
        settings.agent,
        settings.strategy,
        settings.surrogate,
        settings.ray,
        settings.apply,
    ];
    let _: [Option<PathBuf>; 5] = [
        settings.scenarios,
        settings.history,
        settings.out,
        settings.vecnormalize,
        settings.config_folder,
    ];
    let _: [Option<u64>; 4] = [settings.random, settings.budget, settings.seed, settings.max_steps];
    let _: [Option<usize>; 5] = [
        settings.predictions,
        settings.batch,
        settings.repeats,
        settings.threads,
        settings.workers,
    ];
    let _: [Option<f64>; 4] =
        [settings.time, settings.min_progress, settings.seed_progress, settings.episode_timeout];
    let _: [bool; 8] = [
        settings.resume,
        settings.fail_on_failure,
        settings.json,
        settings.stochastic,
        settings.no_normalize,
        settings.wrapped,
        settings.no_checks,
        settings.trajectories.is_some(),
    ];
    let _: Option<bool> = settings.rescale_actions;
    let _: [Vec<String>; 2] = [settings.observation_keys, settings.constraints];
    let _: [Map<String, Value>; 3] = [settings.constructor, settings.space, settings.failure];
}

#[allow(dead_code)]
fn fields_of_a_summary(summary: Summary) {
    let _: [u64; 8] = [
        summary.episodes,
        summary.failures,
        summary.kinds,
        summary.errors,
        summary.unjudged,
        summary.checks,
        summary.screened,
        summary.steps,
    ];
    let _: f64 = summary.seconds;
    let _: [Option<f64>; 2] = [summary.mean_return, summary.lowest_return];
    let _: Option<falter_core::Rate> = summary.failure_rate;
    let _: (&String, u64) = (&summary.outcomes[0].name, summary.commonest_kinds[0].failures);
    let _: Vec<falter_store::ScenarioRate> = summary.riskiest_scenarios;
    let _: [Option<String>; 2] = [summary.first_error, summary.report];
    let _: (PathBuf, Vec<Warning>) = (summary.out, summary.warnings);
    let _: [bool; 4] = [
        summary.coverage.is_some(),
        summary.risk.is_some(),
        summary.comparison.is_some(),
        summary.shrinking.is_some(),
    ];
}

#[allow(dead_code)]
fn fields_of_check_settings(settings: CheckSettings) {
    let _: [Option<String>; 2] = [settings.trainer, settings.ray];
    let _: [Option<PathBuf>; 2] = [settings.out, settings.config];
    let _: [Option<usize>; 6] = [
        settings.steps,
        settings.workers,
        settings.threads,
        settings.plants,
        settings.states,
        settings.inputs,
    ];
    let _: Option<u64> = settings.seed;
    let _: [Option<f64>; 3] = [settings.timeout, settings.step_threshold, settings.plant_threshold];
    let _: [Vec<String>; 2] = [settings.waive, settings.probes];
    let _: [bool; 3] = [settings.json, settings.continuous_time, settings.all_plants];
    let _: [bool; 3] =
        [settings.oracle.is_some(), settings.effort.is_some(), settings.reward.is_some()];
}

#[allow(dead_code)]
fn members_of_a_check(folder: &Path) -> Result<()> {
    let _: (&str, u64, bool) = (Check::FILE, Check::FORMAT, Check::is_in(folder));
    let check = Check::open(folder)?.publish()?;
    check.keep(folder)?;
    let _: [String; 3] =
        [check.text(), check.printout(), falter::trainer::explain(&check.probes[0])];
    let _: falter_report::Document = check.page();
    let _: Vec<(&str, falter_report::Table)> = check.tables();
    let _: (f64, &String) = (check.footer().seconds, &check.footer().out);
    let _: (String, Vec<Warning>) = (check.footer.report, check.footer.warnings);
    let _: (falter_oracle::Verdict, falter_oracle::Declared) = (check.verdict, check.declared);
    let _: (String, u64, Option<f64>) = (check.trainer, check.seed, check.suspicion);
    let _ = (check.oracle, check.lpea, check.plants);
    Ok(())
}

#[allow(dead_code)]
fn fields_of_a_suite(suite: Suite) {
    let case = &suite.cases[0];
    let _: (&Value, &Value, bool, bool) = (&case.scenario, &case.seed, case.expected, case.flaky);
    let recorded = suite.recorded;
    let _: String = recorded.environment_version;
    let _: [Option<String>; 3] =
        [recorded.environment_revision, recorded.agent_sha256, recorded.statistics_sha256];
    let _: (Vec<String>, Vec<PathBuf>) = (recorded.objects, recorded.modules);
}

#[allow(dead_code)]
fn a_connection(runner: Box<dyn Runner>) -> (Connection, Standalone) {
    let connection =
        Connection { runner, environment_version: String::new(), environment_revision: None };
    (connection, Standalone::catching_interrupts())
}
