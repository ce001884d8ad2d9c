//! Version 0.1's summary of a run, which had a field for each command's findings.

use crate::commands::compare::Comparison;
use crate::commands::coverage::Measured;
use crate::commands::shrink::Shrinking;
use crate::findings::{Answer, Count, Plain, Risk, RunFindings, RunSummary};
use falter_core::{Rate, Result, Warning, text};
use falter_store::{Reader, ScenarioRate};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::fmt;
use std::path::PathBuf;

#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub episodes: u64,
    pub failures: u64,
    pub kinds: u64,
    pub errors: u64,
    pub unjudged: u64,
    pub checks: u64,
    pub screened: u64,
    pub steps: u64,
    pub seconds: f64,
    pub mean_return: Option<f64>,
    pub lowest_return: Option<f64>,
    pub failure_rate: Option<Rate>,
    pub outcomes: Vec<Count>,
    pub commonest_kinds: Vec<Count>,
    pub riskiest_scenarios: Vec<ScenarioRate>,
    pub first_error: Option<String>,
    #[serde(flatten)]
    pub coverage: Option<Measured>,
    #[serde(flatten)]
    pub risk: Option<Risk>,
    #[serde(flatten)]
    pub comparison: Option<Comparison>,
    #[serde(flatten)]
    pub shrinking: Option<Shrinking>,
    pub out: PathBuf,
    pub report: Option<String>,
    pub warnings: Vec<Warning>,
}

impl Summary {
    /// The summary that a run ended with, or else that of its episodes so far.
    pub fn of_stored(run: &Reader) -> Result<Self> {
        text::from_stored(crate::api::describe_run(run)?.data)
    }

    /// What was run and found, with no advice on commands.
    pub fn findings(&self) -> String {
        self.answer().map(|answer| answer.text).unwrap_or_default()
    }

    /// That of the first command whose findings it holds.
    fn answer(&self) -> Option<Answer> {
        fn read_as<T: RunFindings>(summary: &Summary) -> Option<Answer> {
            Some(serde_json::from_value::<RunSummary<T>>(json!(summary)).ok()?.answer())
        }
        let readers = [
            read_as::<Shrinking>,
            read_as::<Risk>,
            read_as::<Comparison>,
            read_as::<Measured>,
            read_as::<Plain>,
        ];
        readers.iter().find_map(|read| read(self))
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.answer().map(|answer| answer.printout).unwrap_or_default())
    }
}
