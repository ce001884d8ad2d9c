//! The choices in training that the paper leaves open, or on which its two repositories differ.

use serde::Deserialize;

/// The default is what `study coverage` trains with.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Training {
    /// The reward of the step that reaches the goal.
    pub goal_reward: f64,
    /// Whether the last step before the time limit is worth its reward alone.
    pub ends_at_time_limit: bool,
    /// Without one, a step's target comes from the network that is learning.
    pub has_target_network: bool,
    /// Weights start within this distance of 0, in place of Glorot's bound.
    pub initial_reach: Option<f64>,
}

impl Default for Training {
    fn default() -> Self {
        Self {
            goal_reward: 10.0,
            ends_at_time_limit: true,
            has_target_network: true,
            initial_reach: None,
        }
    }
}
