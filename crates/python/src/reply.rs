//! A rollout as the plain dict that workers send.

use crate::data::Data;
use falter_core::{Rollout, Trajectory, Verdict};
use pyo3::prelude::*;
use serde_json::{Map, Value};

#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub struct Reply {
    #[pyo3(default)]
    verdict: String,
    #[pyo3(default)]
    outcome: String,
    steps: u64,
    #[pyo3(default)]
    total_reward: f64,
    #[pyo3(default)]
    margin: Option<f64>,
    #[pyo3(default)]
    kind: Option<String>,
    /// Why the user's `kind` function gave nothing. It matters only if the episode failed.
    #[pyo3(default)]
    pub kind_error: Option<String>,
    /// What that function gave, which wins over the names of broken rules.
    #[pyo3(default)]
    pub own_kind: Option<String>,
    /// Why the episode cannot count as a pass. A failure stands.
    #[pyo3(default)]
    pub error_unless_failed: Option<String>,
    #[pyo3(default)]
    start: Vec<f32>,
    #[pyo3(default)]
    end_state: Vec<f64>,
    #[pyo3(default)]
    trajectory: Option<(Vec<u32>, Vec<f32>)>,
    #[pyo3(default)]
    signals: Option<(Vec<u32>, Vec<f32>)>,
    #[pyo3(default)]
    error: Option<String>,
    /// Whether the error is that the environment, the agent and the space do not fit together.
    #[pyo3(default)]
    mismatch: bool,
    #[pyo3(default)]
    truncated: bool,
    #[pyo3(default)]
    info: Data<Map<String, Value>>,
    #[pyo3(default)]
    digest: u64,
    #[pyo3(default)]
    coverage: Vec<u8>,
    #[pyo3(default)]
    notes: Data<Map<String, Value>>,
}

impl Reply {
    pub fn mismatch(&self) -> Option<&str> {
        self.error.as_deref().filter(|_| self.mismatch)
    }
}

impl From<Reply> for Rollout {
    fn from(reply: Reply) -> Self {
        let Reply {
            outcome,
            steps,
            total_reward,
            margin,
            kind,
            start,
            end_state,
            truncated,
            digest,
            coverage,
            ..
        } = reply;
        if let Some(message) = reply.error {
            return Self { steps, coverage, ..Self::broken(message) };
        }
        let series = |(steps, values)| Trajectory::new(steps, values);
        let signals = reply.signals.map(series).map(Box::new);
        Self {
            verdict: Verdict::from_name(&reply.verdict).unwrap_or_default(),
            trajectory: reply.trajectory.map(|states| Trajectory { signals, ..series(states) }),
            info: reply.info.0,
            error: None,
            notes: reply.notes.0,
            outcome,
            steps,
            total_reward,
            margin,
            kind,
            start,
            end_state,
            truncated,
            digest,
            coverage,
        }
    }
}

impl From<Rollout> for Reply {
    fn from(rollout: Rollout) -> Self {
        let Rollout {
            outcome,
            steps,
            total_reward,
            margin,
            kind,
            start,
            end_state,
            error,
            truncated,
            digest,
            ..
        } = rollout;
        Self {
            verdict: rollout.verdict.name().into(),
            trajectory: rollout.trajectory.map(|trajectory| (trajectory.steps, trajectory.values)),
            info: Data(rollout.info),
            kind_error: None,
            own_kind: None,
            signals: None,
            error_unless_failed: None,
            mismatch: false,
            coverage: rollout.coverage,
            notes: Data(rollout.notes),
            outcome,
            steps,
            total_reward,
            margin,
            kind,
            start,
            end_state,
            error,
            truncated,
            digest,
        }
    }
}
