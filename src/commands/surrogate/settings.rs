//! The settings of `surrogate fit` and `surrogate tune`.

use crate::spec::{Part, check_count};
use clap::{Args, ValueEnum};
use falter_core::{Result, refuse, text};
use falter_search::fitting::{Encoding, Learner, Recipe};
use serde::{Deserialize, Serialize};

/// The defaults are each surrogate's own. `docs/surrogates.md` lists them.
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Training")]
pub struct Training {
    /// What the surrogate reads: features or raw [default: features]
    #[arg(long, value_parser = parse_encoding)]
    encoding: Option<Encoding>,
    /// A network's learning rate [default: 0.001]
    #[arg(long, value_name = "RATE")]
    learning_rate: Option<f64>,
    /// The examples in each update of a network [default: 128]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// The most epochs; a forest gains ten trees in each [default: 40]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Stop after this many epochs without a better validation loss [default: 10]
    #[arg(long, value_name = "N")]
    patience: Option<usize>,
}

fn parse_encoding(name: &str) -> Result<Encoding> {
    let training: Training = text::from_table(&serde_json::json!({"encoding": name}))?;
    Ok(training.encoding.unwrap_or_default())
}

fn check_number(flag: &str, value: Option<f64>, low: f64, high: f64) -> Result<()> {
    if let Some(value) = value.filter(|value| !(low..=high).contains(value)) {
        refuse!("--{flag} is {value}, and must be from {low} to {high}");
    }
    Ok(())
}

impl Part for Training {
    fn check(&self) -> Result<()> {
        check_count("batch-size", self.batch_size, 1..=100_000)?;
        check_count("epochs", self.epochs, 1..=100_000)?;
        check_count("patience", self.patience, 1..=100_000)?;
        check_number("learning-rate", self.learning_rate, 1e-9, 1.0)
    }
}

impl Training {
    pub fn recipe(&self, learner: &Learner) -> Recipe {
        let usual = Recipe::of(learner, self.encoding.unwrap_or_default());
        Recipe {
            rate: self.learning_rate.unwrap_or(usual.rate),
            batch_size: self.batch_size.unwrap_or(usual.batch_size),
            epochs: self.epochs.unwrap_or(usual.epochs),
            patience: self.patience.unwrap_or(usual.patience),
            ..usual
        }
    }
}

/// What `surrogate tune` chooses itself.
#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Training")]
pub struct Tunable {
    /// A network's hidden layers [default: the surrogate's own]
    #[arg(long, value_name = "N")]
    layers: Option<usize>,
    /// The units in each hidden layer [default: the surrogate's own]
    #[arg(long, value_name = "N")]
    width: Option<usize>,
    /// Repeat failures until there are this many for each pass; 0 is off
    #[arg(long, value_name = "RATIO", conflicts_with = "undersample")]
    oversample: Option<f64>,
    /// Drop passes until there are this many failures for each
    #[arg(long, value_name = "RATIO")]
    undersample: Option<f64>,
    /// Weigh the two classes equally
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    class_weights: Option<bool>,
    /// Add a slightly moved copy of each failure
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    augment: Option<bool>,
}

impl Part for Tunable {
    fn check(&self) -> Result<()> {
        check_count("layers", self.layers, 1..=16)?;
        check_count("width", self.width, 1..=1024)?;
        check_number("oversample", self.oversample, 0.0, 10.0)?;
        check_number("undersample", self.undersample, 0.0, 10.0)?;
        if self.oversample.is_some() && self.undersample.is_some() {
            refuse!("give either `oversample` or `undersample`");
        }
        Ok(())
    }
}

impl Tunable {
    pub fn applied_to(&self, usual: Recipe) -> Recipe {
        Recipe {
            layers: self.layers.unwrap_or(usual.layers),
            width: self.width.unwrap_or(usual.width),
            ratio: self.undersample.or(self.oversample).unwrap_or(usual.ratio),
            undersample: self.undersample.is_some(),
            class_weights: self.class_weights.unwrap_or(usual.class_weights),
            augment: self.augment.unwrap_or(usual.augment),
            ..usual
        }
    }
}

#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Tuning")]
pub struct TuneSettings {
    /// Every setting of the grid, or Bayesian optimisation with the learning rate [default: grid]
    #[arg(long, ignore_case = true)]
    pub method: Option<TuneMethod>,
    /// Settings that Bayesian optimisation tries [default: 40]
    #[arg(long, value_name = "N")]
    pub trials: Option<usize>,
    /// Fits of each setting, with seeds from --seed on, or else from 21 [default: 5]
    #[arg(long, value_name = "N")]
    pub fits: Option<usize>,
    /// Try undersampling too, which doubles the grid
    #[arg(long)]
    pub try_undersampling: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum TuneMethod {
    Grid,
    #[serde(alias = "bayes")]
    #[value(alias = "bayes")]
    Bayesian,
}

impl Part for TuneSettings {
    fn check(&self) -> Result<()> {
        check_count("trials", self.trials, 1..=10_000)?;
        check_count("fits", self.fits, 2..=1000)
    }
}
