//! The commands and their arguments.

use super::flags::*;
use crate::Settings;
use crate::coverage::CoverageSettings;
use crate::study::StudySettings;
use crate::suite::{ReplaySettings, SuiteSettings};
use crate::surrogate::{FitSettings, TuneSettings};
use crate::trainer::CheckSettings;
use crate::triage::compare::CompareSettings;
use crate::triage::risk::RiskSettings;
use clap::{Args, Parser, Subcommand, ValueEnum};
use std::path::PathBuf;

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
    /// Say in a few rules when a run's agent fails, and check them on fresh episodes
    #[command(mut_args = from_a_run("Fresh episodes to spend [default: 40,000 natively, and else 2,000]", "Where to write rules.json [default: the run's folder]"))]
    Explain(Stored),
    /// Reduce one failure of each kind to its simplest scenario
    #[command(mut_args = from_a_run(SHRINK_BUDGET, "The folder for the results [default: a new one under falter-runs/]"))]
    Shrink(Stored),
    /// Estimate the failure probability under the scenario distribution
    #[command(mut_args = hiding(NOT_FOR_RISK), mut_args = hiding(&["strategy"]))]
    Risk {
        #[command(flatten)]
        flags: Configured,
        #[command(flatten)]
        own: RiskSettings,
    },
    /// Tell whether an agent is better than another, and find its regressions
    #[command(mut_args = hiding(NOT_FOR_COMPARE))]
    Compare {
        /// Instead, mark each failure of this run that --against passes as avoidable
        dir: Option<PathBuf>,
        #[command(flatten)]
        flags: Configured,
        #[command(flatten)]
        own: CompareSettings,
    },
    /// Save one shrunk failure of each kind as a regression suite
    #[command(mut_args = from_a_run(SHRINK_BUDGET, "The suite's file"), mut_arg("out", |out| out.value_name("FILE")))]
    Suite {
        #[command(flatten)]
        run: Stored,
        #[command(flatten)]
        own: SuiteSettings,
    },
    /// Run a suite again, on a new agent if one is named; status 1 if a case fails
    #[command(mut_args = from_a_run("", ""))]
    Replay {
        /// A suite, or a run's folder
        #[arg(value_name = "FILE")]
        dir: PathBuf,
        #[command(flatten)]
        flags: Configured,
        #[command(flatten)]
        own: ReplaySettings,
    },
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
    /// Print a script that completes falter's commands in a shell
    Completions { shell: clap_complete::Shell },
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
