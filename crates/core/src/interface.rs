//! What passes between an environment and an agent.

use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interface {
    /// An observation is these entries, flattened and joined in this order.
    pub observation: Vec<Entry>,
    pub action: ActionSpace,
}

/// A whole observation, or one entry of a dict observation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub key: Option<String>,
    pub size: usize,
}

impl Entry {
    pub fn plain(size: usize) -> Self {
        Self { key: None, size }
    }

    pub fn keyed(key: &str, size: usize) -> Self {
        Self { key: Some(key.into()), size }
    }

    pub fn describe(entries: &[Entry]) -> String {
        let describe = |entry: &Entry| match &entry.key {
            Some(key) => format!("`{key}` ({})", entry.size),
            None => crate::text::counted(entry.size as u64, "number"),
        };
        entries.iter().map(describe).collect::<Vec<_>>().join(", ")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionSpace {
    Discrete(usize),
    MultiDiscrete(Vec<usize>),
    MultiBinary(usize),
    /// An unbounded side is ±`f32::MAX`.
    Box {
        low: Vec<f32>,
        high: Vec<f32>,
    },
}

impl ActionSpace {
    /// Real actions within ±`reach`.
    pub fn symmetric(size: usize, reach: f32) -> Self {
        Self::Box { low: vec![-reach; size], high: vec![reach; size] }
    }

    /// The numbers in one action.
    pub fn size(&self) -> usize {
        match self {
            Self::Discrete(_) => 1,
            Self::MultiDiscrete(counts) => counts.len(),
            Self::MultiBinary(size) => *size,
            Self::Box { low, .. } => low.len(),
        }
    }
}

impl fmt::Display for ActionSpace {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Discrete(count) => write!(f, "Discrete({count})"),
            Self::MultiDiscrete(counts) => write!(f, "MultiDiscrete({counts:?})"),
            Self::MultiBinary(size) => write!(f, "MultiBinary({size})"),
            Self::Box { low, high } => write!(f, "Box({low:?} to {high:?})"),
        }
    }
}
