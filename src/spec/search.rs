//! The settings that say how scenarios are chosen.

use super::limits::{check_count, check_percentage};
use super::part::{Part, parts};
use clap::{Args, ValueHint};
use falter_core::Result;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// The published filter. An agent early in training fails everywhere.
const MIN_PROGRESS: f64 = 50.0;
/// Published searches start from failures from this percentage of training on.
const SEED_PROGRESS: f64 = 30.0;
/// What the published searches could do in their 3 s.
const PREDICTIONS: usize = 1100;
const MAX_BATCH: usize = 100_000;

parts! {
    #[derive(Default)]
    pub struct Search {
        pub history: History,
        pub strategy: StrategyName,
        pub surrogate: SurrogateName,
        pub tuning: SearchTuning,
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct History {
    /// Earlier episodes to learn from: a run's folder, JSONL, CSV or Indago's log folder
    #[arg(long, value_name = "FILE")]
    pub history: Option<PathBuf>,
    /// Fit a surrogate only on episodes after this share of training [default: 50]
    #[arg(long, value_name = "PERCENT")]
    pub min_progress: Option<f64>,
}

impl Part for History {
    fn check(&self) -> Result<()> {
        check_percentage("min-progress", self.min_progress)
    }
}

impl History {
    pub fn min_progress(&self) -> f64 {
        self.min_progress.unwrap_or(MIN_PROGRESS)
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StrategyName {
    /// How to search: default, kinds, random, coverage, replay, sampling, hill-climbing, genetic
    /// or py:module:factory; options follow a +, as in genetic+failures+saliency
    /// [default: default]
    #[arg(long)]
    pub strategy: Option<String>,
}

impl Part for StrategyName {}

impl StrategyName {
    pub fn name(&self) -> &str {
        self.strategy.as_deref().unwrap_or("default")
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SurrogateName {
    /// The model that predicts failure from a scenario: trees, mlp, bnn, ensemble,
    /// py:module:factory or a saved surrogate [default: trees]
    #[arg(long, value_name = "MODEL", value_hint = ValueHint::AnyPath)]
    pub surrogate: Option<String>,
}

impl Part for SurrogateName {}

impl SurrogateName {
    pub fn name(&self) -> &str {
        self.surrogate.as_deref().unwrap_or("trees")
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SearchTuning {
    /// Start a published search only from failures after this share of training [default: 30]
    #[arg(long, value_name = "PERCENT")]
    pub seed_progress: Option<f64>,
    /// Predictions that a published search spends on each scenario [default: 1100]
    #[arg(long, value_name = "N")]
    pub predictions: Option<usize>,
    /// Scenarios that the search chooses at a time [default: grows with the hunt]
    #[arg(long, value_name = "N")]
    pub batch: Option<usize>,
}

impl Part for SearchTuning {
    fn check(&self) -> Result<()> {
        check_count("predictions", self.predictions, 1..=10_000_000)?;
        check_count("batch", self.batch, 1..=MAX_BATCH)?;
        check_percentage("seed-progress", self.seed_progress)
    }
}

impl SearchTuning {
    pub fn seed_progress(&self) -> f64 {
        self.seed_progress.unwrap_or(SEED_PROGRESS)
    }

    pub fn predictions(&self) -> usize {
        self.predictions.unwrap_or(PREDICTIONS)
    }
}
