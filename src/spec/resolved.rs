//! What falter works out about a test's disturbances when it first meets the environment.

use super::part::Table;
use falter_disturb::Request;
use serde::{Deserialize, Serialize};

/// It is kept among the test's settings, and so passes to whatever starts from the run. The test
/// then means the same there, and its space is known without importing the user's code.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Resolved {
    /// The `disturb` setting that this was worked out from.
    pub request: Request,
    #[serde(flatten)]
    pub setup: falter_disturb::Setup,
    /// How many nominal episodes were played for it.
    pub episodes_played: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nominal: Option<Nominal>,
}

/// What the nominal episodes showed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Nominal {
    pub episodes: u64,
    pub failures: u64,
    pub mean_return: f64,
    /// Says that the agent already fails with no disturbance, if it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trouble: Option<String>,
    /// The conditions, as under `[failure]`, that were chosen for a test that had none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chosen_rule: Option<Table>,
    /// That rule in words, with its reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<String>,
}

impl Resolved {
    pub const KEY: &str = "resolved";
}

impl Nominal {
    /// The sentences that a summary or a report opens with.
    pub fn notices(&self) -> Vec<String> {
        let chosen =
            self.explanation.iter().map(|rule| format!("With no failure rule given, {rule}."));
        self.trouble.iter().cloned().chain(chosen).collect()
    }
}
