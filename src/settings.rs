//! Every setting of a run. Each is a flag, a key of `falter.toml` and an argument in Python.

use clap::{Args, ValueEnum};
use falter_core::{Error, FailureRule, Result, refuse, text};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::ops::RangeInclusive;
use std::path::PathBuf;

pub const MAX_PARALLEL: usize = 4096;
/// The published filter. An agent early in training fails everywhere.
const MIN_PROGRESS: f64 = 50.0;
const MAX_BATCH: usize = 100_000;
const MAX_REPEATS: usize = 100_000;

#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// A native environment's name, gym:ID, gym:module:ID or py:module:factory
    #[arg(long)]
    pub env: Option<String>,
    /// A Stable-Baselines3 zip, an ONNX file or py:module:factory
    #[arg(long)]
    pub agent: Option<String>,
    /// Run the scenarios in this JSONL or CSV file
    #[arg(long, value_name = "FILE", conflicts_with = "random")]
    pub scenarios: Option<PathBuf>,
    /// Run this many random scenarios
    #[arg(long, value_name = "N")]
    pub random: Option<u64>,
    /// Stop after this many episodes
    #[arg(long, value_name = "N", conflicts_with = "time")]
    pub budget: Option<u64>,
    /// Stop after this long
    #[arg(long, value_name = "SECONDS")]
    pub time: Option<f64>,
    /// Earlier episodes to learn from: JSONL, CSV or Indago's log folder
    #[arg(long, value_name = "FILE")]
    pub history: Option<PathBuf>,
    /// default, random, coverage, replay, sampling, hill-climbing, genetic or py:module:factory;
    /// options follow a +, as in genetic+failures+saliency [default: default]
    #[arg(long)]
    pub strategy: Option<String>,
    /// trees, mlp, bnn, ensemble, py:module:factory or a saved surrogate [default: trees]
    #[arg(long, value_name = "MODEL")]
    pub surrogate: Option<String>,
    /// Fit a surrogate only on episodes from this share of training on [default: 50]
    #[arg(long, value_name = "PERCENT")]
    pub min_progress: Option<f64>,
    /// Start a published search only from failures from this share on [default: 30]
    #[arg(long, value_name = "PERCENT")]
    pub seed_progress: Option<f64>,
    /// Predictions that a published search spends on each scenario [default: 1100]
    #[arg(long, value_name = "N")]
    pub predictions: Option<usize>,
    /// Scenarios between refits [default: grows with the hunt]
    #[arg(long, value_name = "N")]
    pub batch: Option<usize>,
    /// Run each scenario this many times, with different seeds [default: 1]
    #[arg(long, value_name = "N")]
    pub repeats: Option<usize>,
    /// Fixes the result [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Threads for native episodes and the search [default: all cores]
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,
    /// The run's folder [default: a new one under falter-runs/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Go on with the run in --out, if there is one
    #[arg(long)]
    pub resume: bool,
    /// Which episodes keep their trajectories [default: kinds]
    #[arg(long, value_name = "WHICH", ignore_case = true)]
    pub trajectories: Option<Trajectories>,
    /// Exit with status 1 if any episode fails
    #[arg(long)]
    pub fail_on_failure: bool,
    /// Print one JSON object, and send all else to standard error
    #[arg(long)]
    pub json: bool,

    /// Sample actions as in training, with a seed for each episode
    #[arg(long, help_heading = "Agent")]
    pub stochastic: bool,
    /// The agent's observation statistics [default: found in the RL Zoo's layout]
    #[arg(long, value_name = "FILE", help_heading = "Agent", conflicts_with = "no_normalize")]
    pub vecnormalize: Option<PathBuf>,
    /// Run without observation statistics, even if training used them
    #[arg(long, help_heading = "Agent")]
    pub no_normalize: bool,
    /// The environment already has the wrappers that the Zoo's config.yml names
    #[arg(long, help_heading = "Agent")]
    pub wrapped: bool,
    /// The entries of a dict observation that a flat input joins, in order
    #[arg(long, value_name = "KEYS", value_delimiter = ',', help_heading = "Agent")]
    pub observation_keys: Vec<String>,
    /// Stretch ONNX outputs from ±1 to the action bounds [default: if the graph ends in tanh]
    #[arg(long, value_name = "BOOL", help_heading = "Agent")]
    pub rescale_actions: Option<bool>,

    /// Worker processes; 0 stays in this process [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Python environments")]
    pub workers: Option<usize>,
    /// Run the workers on a Ray cluster: auto, or its address
    #[arg(long, value_name = "ADDRESS", help_heading = "Python environments")]
    pub ray: Option<String>,
    /// An episode that takes longer is an error [default: 60]
    #[arg(long, alias = "timeout", value_name = "SECONDS", help_heading = "Python environments")]
    #[serde(alias = "timeout")]
    pub episode_timeout: Option<f64>,
    /// Truncate episodes at this length
    #[arg(long, value_name = "N", help_heading = "Python environments")]
    pub max_steps: Option<u64>,
    /// py:module:function, called as function(env, scenario) before each reset
    #[arg(long, value_name = "FUNCTION", help_heading = "Python environments")]
    pub apply: Option<String>,
    /// Spend no episodes on checking the set-up
    #[arg(long, help_heading = "Python environments")]
    pub no_checks: bool,

    #[arg(skip)]
    pub constructor: Map<String, Value>,
    #[arg(skip)]
    pub space: Map<String, Value>,
    #[arg(skip)]
    pub constraints: Vec<String>,
    #[arg(skip)]
    pub failure: Map<String, Value>,
    /// The folder of the file that these came from. Python modules are also looked for there.
    #[arg(skip)]
    #[serde(skip)]
    pub config_folder: Option<PathBuf>,
}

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

/// The settings that say what is tested, as against how.
pub const TEST_KEYS: [&str; 15] = [
    "env",
    "agent",
    "stochastic",
    "vecnormalize",
    "no_normalize",
    "wrapped",
    "observation_keys",
    "rescale_actions",
    "episode_timeout",
    "max_steps",
    "apply",
    "constraints",
    "constructor",
    "space",
    "failure",
];

impl Settings {
    pub fn parse(table: &Value) -> Result<Self> {
        text::from_table(table)
    }

    /// The settings that differ from their defaults.
    pub fn stated(&self) -> Result<Map<String, Value>> {
        crate::config::stated(self)
    }

    pub fn env(&self) -> Result<&str> {
        self.env
            .as_deref()
            .ok_or_else(|| Error::input("name the environment, with --env or `env` in falter.toml"))
    }

    pub fn agent(&self) -> Result<&str> {
        self.agent
            .as_deref()
            .ok_or_else(|| Error::input("name the agent, with --agent or `agent` in falter.toml"))
    }

    pub fn min_progress(&self) -> f64 {
        self.min_progress.unwrap_or(MIN_PROGRESS)
    }

    pub fn failure_rule(&self) -> Result<FailureRule> {
        text::from_table(&self.failure.clone().into()).map_err(|e| e.at("[failure]"))
    }

    pub fn records_passes(&self) -> bool {
        self.trajectories == Some(Trajectories::All)
    }

    pub fn agent_options(&self) -> falter_agent::Options {
        falter_agent::Options {
            vecnormalize: self.vecnormalize.clone(),
            no_normalize: self.no_normalize,
            wrapped: self.wrapped,
            stochastic: self.stochastic,
            observation_keys: self.observation_keys.clone(),
            rescale_actions: self.rescale_actions,
        }
    }

    pub fn check_ranges(&self) -> Result<()> {
        let count =
            |value: Option<u64>| value.map(|value| usize::try_from(value).unwrap_or(usize::MAX));
        let counts = [
            ("random", count(self.random), 1..=u32::MAX as usize),
            ("budget", count(self.budget), 1..=u32::MAX as usize),
            ("max-steps", count(self.max_steps), 1..=u32::MAX as usize),
            ("predictions", self.predictions, 1..=10_000_000),
            ("batch", self.batch, 1..=MAX_BATCH),
            ("repeats", self.repeats, 1..=MAX_REPEATS),
            ("threads", self.threads, 1..=MAX_PARALLEL),
            ("workers", self.workers, usize::from(self.ray.is_some())..=MAX_PARALLEL),
        ];
        counts.into_iter().try_for_each(|(name, value, range)| check_count(name, value, range))?;
        for (flag, share) in [("min", self.min_progress), ("seed", self.seed_progress)] {
            if let Some(share) = share.filter(|share| !(0.0..=100.0).contains(share)) {
                refuse!("--{flag}-progress is {share}, and must be a percentage from 0 to 100");
            }
        }
        check_seconds("time", self.time)?;
        check_seconds("episode-timeout", self.episode_timeout)
    }
}

pub fn check_count(flag: &str, value: Option<usize>, range: RangeInclusive<usize>) -> Result<()> {
    match value.filter(|value| !range.contains(value)) {
        Some(value) => refuse!(
            "--{flag} is {value}, and must be from {} to {}",
            range.start(),
            text::grouped(*range.end() as u64)
        ),
        None => Ok(()),
    }
}

pub fn check_seconds(flag: &str, seconds: Option<f64>) -> Result<()> {
    match seconds.filter(|&seconds| !(seconds > 0.0 && seconds <= 1e8)) {
        Some(seconds) => {
            refuse!("--{flag} is {seconds}, and must be above 0 and at most 1e8 seconds")
        }
        None => Ok(()),
    }
}
