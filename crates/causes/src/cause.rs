//! A cause as it is stored and shown. It names fields, and so needs no space to be read.

use falter_core::Rate;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    /// Its place in the list, from 1.
    pub id: usize,
    pub text: String,
    /// By the name of a field, `field[2]` for an entry of a vector, `len(field)` for the size of a
    /// subset, a feature's name, or `first observation[2]`.
    pub conditions: BTreeMap<String, Condition>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slant: Option<Slant>,
    /// Whether fresh episodes have shown that it fails clearly more often than the rest.
    pub checked: bool,
    /// `None` if no episode was drawn to check it.
    pub rate: Option<CheckedRate>,
    /// How many of the run's failures it explains. Each failure counts for one cause only.
    pub failures: u64,
    /// The index of its simplest failure.
    pub example: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Condition {
    /// Both ends belong to it. For an angle, `low` above `high` goes round through the ends.
    Range {
        low: f64,
        high: f64,
        /// A feature or an observation has no declared bounds. This end of its range is then only
        /// the farthest value seen, and values beyond it meet the condition too.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        open: Option<End>,
    },
    Choice {
        #[serde(rename = "in")]
        options: Vec<Value>,
    },
    Members {
        has: Vec<Value>,
        lacks: Vec<Value>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum End {
    Low,
    High,
}

/// The edge of a cause whose fields trade against each other: failures lie where the weighted sum
/// of the fields is over a threshold. The cause's conditions are a box around most of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slant {
    pub weights: BTreeMap<String, f64>,
    pub over: f64,
}

/// The share of the episodes drawn to check a cause that failed, with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckedRate {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
    pub episodes: u64,
}

impl CheckedRate {
    /// `None` with no episodes.
    pub fn of(failures: u64, episodes: u64) -> Option<Self> {
        let Rate { probability, low, high } = Rate::of(failures, episodes)?;
        Some(Self { estimate: probability, low, high, episodes })
    }

    pub fn failures(&self) -> u64 {
        (self.estimate * self.episodes as f64).round() as u64
    }
}
