//! What an environment has that can be disturbed or watched.

use falter_core::{ActionSpace, Interface};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Bounds further apart than this stand for "none", and say nothing of an action's size.
const WIDEST_REAL_RANGE: f64 = 2e6;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Offer {
    /// `None` where an observation is not made of arrays, as with text or graphs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observation: Option<Shape>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<Shape>,
    /// One for each number of a flattened action.
    pub action_entries: Vec<ActionEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_per_step: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_steps: Option<u64>,
    /// Whether steps return an `info`.
    pub has_info: bool,
    /// The environment's own disturbances, each as a declaration with its default range.
    pub disturbances: Map<String, Value>,
    /// Why a disturbance that environments like this one have does not apply to it, by name.
    pub refusals: Map<String, Value>,
    /// The signals that it supplies itself.
    pub signals: Vec<String>,
    /// Those of them that are recorded even where no rule reads them.
    pub plotted_signals: Vec<String>,
    /// Whether it is known to end an episode early only when the agent has failed.
    pub terminates_on_failure: bool,
    /// The return at which its makers count it as solved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub solved_return: Option<f64>,
}

/// How the numbers of an observation or an action are arranged. They are flattened in this order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// `is_real` is false for labels, such as a choice, to which no noise can be added.
    Array {
        dimensions: Vec<usize>,
        is_real: bool,
    },
    Dict(Vec<(String, Shape)>),
    Tuple(Vec<Shape>),
}

/// The values that one number of an action may take. Both ends belong to them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActionEntry {
    pub low: f64,
    pub high: f64,
    pub is_real: bool,
}

impl ActionEntry {
    /// Half the distance between its bounds, if it is real and has real bounds.
    pub(crate) fn half_range(&self) -> Option<f64> {
        let range = self.high - self.low;
        (self.is_real && range <= WIDEST_REAL_RANGE).then_some(0.5 * range)
    }

    pub(crate) fn clip(&self, value: f64) -> f64 {
        value.max(self.low).min(self.high)
    }
}

impl Shape {
    pub fn size(&self) -> usize {
        match self {
            Self::Array { dimensions, .. } => dimensions.iter().product(),
            Self::Dict(parts) => parts.iter().map(|(_, part)| part.size()).sum(),
            Self::Tuple(parts) => parts.iter().map(Self::size).sum(),
        }
    }

    /// Whether each flattened number is real.
    pub(crate) fn real_entries(&self) -> Vec<bool> {
        match self {
            Self::Array { is_real, .. } => vec![*is_real; self.size()],
            Self::Dict(parts) => parts.iter().flat_map(|(_, part)| part.real_entries()).collect(),
            Self::Tuple(parts) => parts.iter().flat_map(Self::real_entries).collect(),
        }
    }

    /// Each key of a dict, with the positions of its numbers.
    pub(crate) fn keys(&self) -> Vec<(&str, std::ops::Range<usize>)> {
        let Self::Dict(parts) = self else { return Vec::new() };
        let mut keys = Vec::new();
        let mut first = 0;
        for (key, part) in parts {
            keys.push((key.as_str(), first..first + part.size()));
            first += part.size();
        }
        keys
    }
}

impl Offer {
    /// The offer of an environment that has observations and actions, and nothing else.
    pub fn of_interface(interface: &Interface) -> Self {
        let reals = |size: usize| Shape::Array { dimensions: vec![size], is_real: true };
        let observation = match &interface.observation[..] {
            [only] if only.key.is_none() => reals(only.size),
            entries => Shape::Dict(
                entries
                    .iter()
                    .map(|entry| (entry.key.clone().unwrap_or_default(), reals(entry.size)))
                    .collect(),
            ),
        };
        let choice =
            |count: &usize| ActionEntry { low: 0.0, high: *count as f64 - 1.0, is_real: false };
        let action_entries: Vec<_> = match &interface.action {
            ActionSpace::Discrete(count) => vec![choice(count)],
            ActionSpace::MultiDiscrete(counts) => counts.iter().map(choice).collect(),
            ActionSpace::MultiBinary(size) => vec![choice(&2); *size],
            ActionSpace::Box { low, high } => low
                .iter()
                .zip(high)
                .map(|(&low, &high)| ActionEntry {
                    low: low.into(),
                    high: high.into(),
                    is_real: true,
                })
                .collect(),
        };
        let action = match &interface.action {
            ActionSpace::Discrete(_) => Shape::Array { dimensions: Vec::new(), is_real: false },
            other => Shape::Array {
                dimensions: vec![other.size()],
                is_real: matches!(other, ActionSpace::Box { .. }),
            },
        };
        Self {
            observation: Some(observation),
            action: Some(action),
            action_entries,
            ..Self::default()
        }
    }

    pub fn observation_size(&self) -> usize {
        self.observation.as_ref().map_or(0, Shape::size)
    }
}
