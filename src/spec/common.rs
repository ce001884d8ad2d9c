//! The parts that many commands take: what to run, how much, on what, and where to keep it.

use super::limits::{MAX_COUNT, MAX_PARALLEL, check_count, check_seconds};
use super::part::{Part, Role, parts};
use clap::{Args, ValueEnum};
use falter_core::{Error, Result};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const MAX_REPEATS: usize = 100_000;

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scenarios {
    /// Run the scenarios in this JSONL or CSV file
    #[arg(long, value_name = "FILE", conflicts_with = "random")]
    pub scenarios: Option<PathBuf>,
    /// Run this many random scenarios
    #[arg(long, value_name = "N")]
    pub random: Option<u64>,
}

impl Part for Scenarios {
    fn check(&self) -> Result<()> {
        check_count("random", self.random, 1..=MAX_COUNT)
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GivenScenarios {
    /// Run the scenarios in this JSONL or CSV file, in place of random ones
    #[arg(long, value_name = "FILE")]
    pub scenarios: Option<PathBuf>,
}

impl Part for GivenScenarios {}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Effort {
    /// Stop after this many episodes
    #[arg(long, value_name = "N", conflicts_with = "time")]
    pub budget: Option<u64>,
    /// Stop after this many seconds, in place of a budget
    #[arg(long, value_name = "SECONDS")]
    pub time: Option<f64>,
}

impl Part for Effort {
    fn check(&self) -> Result<()> {
        check_count("budget", self.budget, 1..=MAX_COUNT)?;
        check_seconds("time", self.time)
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    /// The episodes to spend
    #[arg(long, value_name = "N")]
    pub budget: Option<u64>,
}

impl Part for Budget {
    fn check(&self) -> Result<()> {
        check_count("budget", self.budget, 1..=MAX_COUNT)
    }
}

impl Budget {
    pub fn required(&self) -> Result<u64> {
        self.budget.ok_or_else(|| Error::input("say how many episodes to spend, with --budget N"))
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Repeats {
    /// Run each scenario this many times, with different seeds [default: 1]
    #[arg(long, value_name = "N")]
    pub repeats: Option<usize>,
}

impl Part for Repeats {
    fn check(&self) -> Result<()> {
        check_count("repeats", self.repeats, 1..=MAX_REPEATS)
    }
}

impl Repeats {
    pub fn count(&self) -> usize {
        self.repeats.unwrap_or(1)
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Seed {
    /// The random seed. The same seed gives the same result [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

impl Part for Seed {
    fn usual() -> Self {
        Self { seed: Some(0) }
    }
}

impl Seed {
    pub fn value(&self) -> u64 {
        self.seed.unwrap_or(0)
    }
}

parts! {
    /// What does the work. It never changes a result.
    #[derive(Default)]
    pub struct Machine {
        pub threads: Threads,
        pub workers: Workers,
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Threads {
    /// Threads for native episodes and the search [default: all cores]
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,
}

impl Part for Threads {
    const ROLE: Role = Role::Local;

    fn check(&self) -> Result<()> {
        check_count("threads", self.threads, 1..=MAX_PARALLEL)
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Python environments")]
pub struct Workers {
    /// Worker processes; 0 stays in this process [default: one for each core]
    #[arg(long, value_name = "N")]
    pub workers: Option<usize>,
    /// Run the workers on a Ray cluster: auto, or its address
    #[arg(long, value_name = "ADDRESS")]
    pub ray: Option<String>,
}

impl Part for Workers {
    const ROLE: Role = Role::Local;

    fn check(&self) -> Result<()> {
        check_count("workers", self.workers, usize::from(self.ray.is_some())..=MAX_PARALLEL)
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Python environments")]
pub struct Checks {
    /// Spend no episodes on checking the set-up
    #[arg(long)]
    pub no_checks: bool,
}

impl Part for Checks {}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Out {
    /// The folder for the result [default: a new one under falter-runs/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

impl Part for Out {
    const ROLE: Role = Role::Local;
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Resume {
    /// Go on with the run in --out, if there is one
    #[arg(long)]
    pub resume: bool,
}

impl Part for Resume {
    const ROLE: Role = Role::Local;
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Storing {
    /// Which episodes keep their trajectories; `kinds` is the first failure of each kind
    /// [default: kinds]
    #[arg(long, value_name = "WHICH", ignore_case = true)]
    pub trajectories: Option<Trajectories>,
}

impl Part for Storing {}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Trajectories {
    None,
    // The first failure of each kind.
    #[default]
    Kinds,
    Failures,
    All,
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FailOnFailure {
    /// Exit with status 1 unless every episode passes
    #[arg(long)]
    pub fail_on_failure: bool,
}

impl Part for FailOnFailure {
    const ROLE: Role = Role::Adjustable;
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Json {
    /// Print one JSON object, and send everything else to standard error
    #[arg(long)]
    pub json: bool,
}

impl Part for Json {
    const ROLE: Role = Role::Local;
}

/// The run whose test a command sets up again.
#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SourceRun {
    /// The run's folder
    #[arg(value_name = "DIR", required = true)]
    pub source: Option<PathBuf>,
}

impl Part for SourceRun {
    const ROLE: Role = Role::Argument;
}

impl SourceRun {
    pub fn path(&self) -> Result<&Path> {
        self.source.as_deref().ok_or_else(|| Error::input("name the run to start from"))
    }
}

/// The folder that a command reads or finishes.
#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunFolder {
    /// The run's folder
    #[arg(required = true)]
    pub dir: PathBuf,
}

impl Part for RunFolder {
    const ROLE: Role = Role::Argument;
}
