//! The settings of `surrogate fit` and `surrogate tune`.

use crate::Group;
use crate::settings::check_count;
use clap::{Args, ValueEnum};
use falter_core::{Result, refuse, text};
use falter_search::fitting::{Encoding, Learner, Recipe};
use serde::{Deserialize, Serialize};

/// The defaults are each surrogate's own. `docs/surrogates.md` lists them.
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Training")]
pub struct FitSettings {
    /// What the surrogate reads: features or raw [default: features]
    #[arg(long, value_parser = |name: &str| text::from_table::<FitSettings>(&serde_json::json!({"encoding": name})).map(|s| s.encoding.unwrap_or_default()))]
    pub encoding: Option<Encoding>,
    /// A network's hidden layers
    #[arg(long, value_name = "N")]
    pub layers: Option<usize>,
    /// The units in each
    #[arg(long, value_name = "N")]
    pub width: Option<usize>,
    /// [default: 0.001]
    #[arg(long, value_name = "RATE")]
    pub learning_rate: Option<f64>,
    /// [default: 128]
    #[arg(long, value_name = "N")]
    pub batch_size: Option<usize>,
    /// The most epochs; a forest gains ten trees in each [default: 40]
    #[arg(long, value_name = "N")]
    pub epochs: Option<usize>,
    /// Stop after this many epochs without a better validation loss [default: 10]
    #[arg(long, value_name = "N")]
    pub patience: Option<usize>,
    /// Repeat failures until there are this many for each pass; 0 is off
    #[arg(long, value_name = "RATIO", conflicts_with = "undersample")]
    pub oversample: Option<f64>,
    /// Drop passes until there are this many failures for each
    #[arg(long, value_name = "RATIO")]
    pub undersample: Option<f64>,
    /// Weigh the two classes equally
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    pub class_weights: Option<bool>,
    /// Add a slightly moved copy of each failure
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    pub augment: Option<bool>,
}

impl Group for FitSettings {
    const PATHS: &[&str] = &[];
}

impl FitSettings {
    pub fn recipe(&self, learner: &Learner) -> Result<Recipe> {
        check_count("layers", self.layers, 1..=16)?;
        check_count("width", self.width, 1..=1024)?;
        for (flag, count) in
            [("batch-size", self.batch_size), ("epochs", self.epochs), ("patience", self.patience)]
        {
            check_count(flag, count, 1..=100_000)?;
        }
        let numbers = [
            ("learning-rate", self.learning_rate, 1e-9, 1.0),
            ("oversample", self.oversample, 0.0, 10.0),
            ("undersample", self.undersample, 0.0, 10.0),
        ];
        for (flag, value, low, high) in numbers {
            if let Some(value) = value.filter(|value| !(low..=high).contains(value)) {
                refuse!("--{flag} is {value}, and must be from {low} to {high}");
            }
        }
        if self.oversample.is_some() && self.undersample.is_some() {
            refuse!("give either `oversample` or `undersample`");
        }
        let usual = Recipe::of(learner, self.encoding.unwrap_or_default());
        Ok(Recipe {
            layers: self.layers.unwrap_or(usual.layers),
            width: self.width.unwrap_or(usual.width),
            rate: self.learning_rate.unwrap_or(usual.rate),
            batch_size: self.batch_size.unwrap_or(usual.batch_size),
            epochs: self.epochs.unwrap_or(usual.epochs),
            patience: self.patience.unwrap_or(usual.patience),
            ratio: self.undersample.or(self.oversample).unwrap_or(usual.ratio),
            undersample: self.undersample.is_some(),
            class_weights: self.class_weights.unwrap_or(usual.class_weights),
            augment: self.augment.unwrap_or(usual.augment),
            ..usual
        })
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

impl Group for TuneSettings {
    const PATHS: &[&str] = &[];
}
