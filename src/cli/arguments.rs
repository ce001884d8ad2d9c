use crate::Settings;
use crate::coverage::CoverageSettings;
use crate::study::StudySettings;
use crate::surrogate::{FitSettings, TuneSettings};
use crate::trainer::CheckSettings;
use clap::{Arg, Args, Parser, Subcommand, ValueEnum};
use std::path::PathBuf;

pub const RUN_ONLY: &[&str] = &["scenarios", "random"];
pub const HUNT_ONLY: &[&str] = &[
    "budget",
    "time",
    "history",
    "strategy",
    "surrogate",
    "batch",
    "min_progress",
    "seed_progress",
    "predictions",
];
pub const NOT_FOR_STUDY: &[&str] =
    &["scenarios", "random", "time", "repeats", "trajectories", "fail_on_failure"];
/// A study takes these, but has plurals for the first two, and never runs set-up checks.
const IDLE_IN_STUDY: &[&str] = &["strategy", "surrogate", "no_checks", "resume"];
const FOR_SURROGATE: &[&str] =
    &["config", "env", "history", "surrogate", "min_progress", "seed", "threads", "out", "json"];
const FOR_DEMO: &[&str] =
    &["budget", "time", "strategy", "surrogate", "seed", "threads", "out", "json"];
/// What `surrogate tune` chooses itself.
pub const TUNED: &[&str] =
    &["layers", "width", "oversample", "undersample", "class_weights", "augment"];
pub const FOR_RESUME: &[&str] =
    &["dir", "agent", "threads", "workers", "ray", "episode_timeout", "json"];
const FOR_INIT: &[&str] = &["env", "agent", "config", "json"];
const FOR_INSPECT: &[&str] = &[
    "name",
    "observations",
    "json",
    "seed",
    "stochastic",
    "vecnormalize",
    "no_normalize",
    "wrapped",
    "observation_keys",
];

/// Finds where a reinforcement learning agent fails
#[derive(Parser)]
#[command(name = "falter", bin_name = "falter", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Hunt for the bundled agent's failures, and write the report
    #[command(mut_args = showing(FOR_DEMO))]
    Demo(Configured),
    /// Search for as many different failures as a budget allows
    #[command(mut_args = hiding(RUN_ONLY))]
    Hunt(Configured),
    /// Run given or random scenarios
    #[command(mut_args = hiding(HUNT_ONLY))]
    Run(Configured),
    /// Run scenarios, and measure what they exercise of the agent's neurons
    #[command(mut_args = hiding(HUNT_ONLY))]
    Coverage {
        #[command(flatten)]
        flags: Configured,
        #[command(flatten)]
        own: CoverageSettings,
    },
    /// Train and score a model of where the agent fails
    #[command(subcommand)]
    Surrogate(SurrogateCommand),
    /// Compare strategies and surrogates over many seeds, with statistics
    #[command(mut_args = hiding(NOT_FOR_STUDY), mut_args = hiding(IDLE_IN_STUDY))]
    Study {
        #[command(flatten)]
        flags: Configured,
        #[command(flatten)]
        design: StudySettings,
        /// For `coverage`: a neuron is active where its output is above this [default: 0]
        #[arg(long, value_name = "X", allow_negative_numbers = true)]
        threshold: Option<f64>,
    },
    /// Finish a run, a hunt or a study that was stopped
    #[command(mut_args = showing(FOR_RESUME))]
    Resume(Stored),
    /// Tell whether training code is correct, and where it is wrong
    CheckTrainer(Grouped<CheckSettings>),
    /// Write a run's report.html
    Report {
        #[command(flatten)]
        run: StoredRun,
        /// Write it here [default: DIR/report.html]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Print a run's episodes in order
    Export {
        #[command(flatten)]
        run: StoredRun,
        /// Print only the failures
        #[arg(long)]
        failures: bool,
        /// JSON lines, or a table
        #[arg(long, ignore_case = true, default_value = "jsonl", conflicts_with = "json")]
        format: ExportFormat,
        /// Print each scenario once, with its failure probability over its repeats
        #[arg(long)]
        by_scenario: bool,
    },
    /// Show what falter understands of an agent
    #[command(mut_args = showing(FOR_INSPECT))]
    Inspect {
        /// A Stable-Baselines3 zip, an ONNX file or py:module:factory
        #[arg(value_name = "AGENT")]
        name: Option<String>,
        /// Act on each raw observation in this JSON array
        #[arg(long, value_name = "FILE")]
        observations: Option<PathBuf>,
        #[command(flatten)]
        flags: Configured,
    },
    /// Write a commented falter.toml
    #[command(mut_args = showing(FOR_INIT))]
    Init(Configured),
}

#[derive(Subcommand)]
pub enum SurrogateCommand {
    /// Train one surrogate on a history, score it and save it
    #[command(mut_args = for_surrogates(&[]))]
    Fit {
        #[command(flatten)]
        flags: Configured,
        #[command(flatten)]
        training: FitSettings,
    },
    /// Rank a surrogate's settings by validation AUC [default surrogate: bnn]
    #[command(mut_args = for_surrogates(TUNED))]
    Tune {
        #[command(flatten)]
        flags: Configured,
        #[command(flatten)]
        training: FitSettings,
        #[command(flatten)]
        tuning: TuneSettings,
    },
}

#[derive(Args)]
pub struct Configured {
    /// A file with the space, the failure rule and any flag's value [default: falter.toml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Args)]
pub struct Grouped<T: Args> {
    /// A file with any flag's value [default: falter.toml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub settings: T,
}

/// A command that sets up a stored run's test again.
#[derive(Args)]
pub struct Stored {
    /// The run's folder
    pub dir: PathBuf,
    #[command(flatten)]
    pub flags: Configured,
}

#[derive(Args)]
pub struct StoredRun {
    /// The run's folder
    pub dir: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    // Scripts pass these to every command. They cannot change a stored run.
    #[arg(long = "seed", aliases = ["threads", "workers", "config"], hide = true)]
    _ignored: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ExportFormat {
    Jsonl,
    Csv,
}

fn hiding(names: &'static [&str]) -> impl Fn(Arg) -> Arg {
    |flag| if names.contains(&flag.get_id().as_str()) { flag.hide(true) } else { flag }
}

fn showing(names: &'static [&str]) -> impl Fn(Arg) -> Arg {
    |flag| if names.contains(&flag.get_id().as_str()) { flag } else { flag.hide(true) }
}

fn for_surrogates(hidden: &'static [&str]) -> impl Fn(Arg) -> Arg {
    |flag| match flag.get_help_heading() {
        Some("Training" | "Tuning") => hiding(hidden)(flag),
        _ => showing(FOR_SURROGATE)(flag),
    }
}
