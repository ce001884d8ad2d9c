//! The settings that say which study to run.

use crate::engine::Method;
use crate::host::{Host, SearchInputs};
use crate::spec::Part;
use clap::{Args, ValueEnum, ValueHint};
use falter_core::{Result, refuse};
use serde::{Deserialize, Serialize};

/// The published search.
pub const GA: &str = "genetic+failures+saliency+raw";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum StudyName {
    /// Your choice of --strategies and --surrogates
    #[default]
    Strategies,
    /// The published experiment: the grid, the classifiers, and MLP against BNN under the GA
    Surrogates,
    /// The search for kinds without its encoding, its refitting or its search for new kinds
    Ablation,
    /// The published coverage study: two DQNs, with --runs stages of --budget episodes
    Coverage,
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Study")]
pub struct Design {
    /// The study to run [default: strategies]
    #[arg(value_name = "NAME", ignore_case = true)]
    study: Option<StudyName>,
    /// Runs of each method, with seeds from --seed on [default: 20; 50 for `surrogates`; 5 for
    /// `coverage`]
    #[arg(long, alias = "seeds", value_name = "N")]
    pub runs: Option<usize>,
}

impl Part for Design {}

impl Design {
    pub fn name(&self) -> StudyName {
        self.study.unwrap_or_default()
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Study")]
pub struct Methods {
    /// Strategies to compare with random, each with every surrogate [default: default]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub strategies: Vec<String>,
    /// Surrogates to try with each strategy [default: trees]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_hint = ValueHint::AnyPath)]
    pub surrogates: Vec<String>,
    /// Leave the grid and its best ten out of `surrogates`
    #[arg(long)]
    pub no_grid: bool,
}

impl Part for Methods {}

impl Methods {
    /// Random first, then the study's own methods, and then the user's.
    pub fn list(
        &self,
        study: StudyName,
        inputs: &SearchInputs,
        host: &dyn Host,
    ) -> Result<Vec<Method>> {
        let own: &[(&str, &str)] = match study {
            StudyName::Strategies | StudyName::Coverage => &[],
            StudyName::Surrogates => &[(GA, "mlp"), (GA, "bnn"), ("default", "trees")],
            StudyName::Ablation => &[
                ("default+raw+frozen+greedy", "trees"),
                ("default+raw", "trees"),
                ("default+frozen", "trees"),
                ("default+greedy", "trees"),
                ("default", "trees"),
            ],
        };
        let strategies = listed_or(&self.strategies, inputs.search.strategy.name());
        let surrogates = listed_or(&self.surrogates, inputs.search.surrogate.name());
        let mut pairs = [&[("random", "trees")], own].concat();
        for strategy in strategies {
            pairs.extend(surrogates.iter().map(|&surrogate| (strategy, surrogate)));
        }
        let mut methods: Vec<(Method, &str)> = Vec::new();
        for (strategy, surrogate) in pairs {
            let method = Method::new(strategy, surrogate, inputs, host)?;
            match methods.iter().find(|(other, _)| other.name == method.name) {
                None => methods.push((method, surrogate)),
                Some((_, other)) if method.name != strategy && *other != surrogate => {
                    refuse!("{other} and {surrogate} would have one name in the tables; rename one")
                }
                Some(_) => {}
            }
        }
        Ok(methods.into_iter().map(|(method, _)| method).collect())
    }
}

fn listed_or<'a>(names: &'a [String], single: &'a str) -> Vec<&'a str> {
    if names.is_empty() { vec![single] } else { names.iter().map(String::as_str).collect() }
}
