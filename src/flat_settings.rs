//! The shared settings as one struct, which is how version 0.1 took them and showed them to a host.
//!
//! It gains no fields. Settings are declared and documented in the parts of `spec`.

use crate::spec::Trajectories;
use falter_core::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::path::PathBuf;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub env: Option<String>,
    pub agent: Option<String>,
    pub scenarios: Option<PathBuf>,
    pub random: Option<u64>,
    pub budget: Option<u64>,
    pub time: Option<f64>,
    pub history: Option<PathBuf>,
    pub strategy: Option<String>,
    pub surrogate: Option<String>,
    pub min_progress: Option<f64>,
    pub seed_progress: Option<f64>,
    pub predictions: Option<usize>,
    pub batch: Option<usize>,
    pub repeats: Option<usize>,
    pub seed: Option<u64>,
    pub threads: Option<usize>,
    pub out: Option<PathBuf>,
    pub resume: bool,
    pub trajectories: Option<Trajectories>,
    pub fail_on_failure: bool,
    pub json: bool,
    pub stochastic: bool,
    pub vecnormalize: Option<PathBuf>,
    pub no_normalize: bool,
    pub wrapped: bool,
    pub observation_keys: Vec<String>,
    pub rescale_actions: Option<bool>,
    pub workers: Option<usize>,
    pub ray: Option<String>,
    #[serde(alias = "timeout")]
    pub episode_timeout: Option<f64>,
    pub max_steps: Option<u64>,
    pub apply: Option<String>,
    pub no_checks: bool,
    pub constructor: Map<String, Value>,
    pub space: Map<String, Value>,
    pub constraints: Vec<String>,
    pub failure: Map<String, Value>,
    #[serde(skip)]
    pub config_folder: Option<PathBuf>,
}

impl Settings {
    /// Takes the entries that it has fields for, and leaves the others.
    pub(crate) fn from_parts(parts: &impl Serialize) -> Result<Self> {
        let given = json!(parts);
        let mut own = json!(Self::default());
        for (key, value) in own.as_object_mut().into_iter().flatten() {
            if let Some(given) = given.get(key) {
                value.clone_from(given);
            }
        }
        serde_json::from_value(own).map_err(Error::input)
    }
}
