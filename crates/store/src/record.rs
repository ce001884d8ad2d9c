use falter_core::{Episode, Purpose, Result, Rollout, Space, Trial, Verdict};
use serde_json::{Map, Value, json};

/// The note that says whether another agent passed a failure.
pub const AVOIDABLE: &str = "avoidable";

/// A stored episode. Its scenario stays JSON, so that reading a run needs no environment.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub index: u64,
    pub scenario: Value,
    pub seed: u64,
    pub purpose: Purpose,
    pub agent: u32,
    pub repeat: u32,
    pub weight: Option<f64>,
    pub parent: Option<u64>,
    pub rollout: Rollout,
}

impl Record {
    /// What `export` prints after the index and the scenario, and before any other notes.
    pub const COLUMNS: [&str; 16] = [
        "seed",
        "failed",
        "verdict",
        "outcome",
        "steps",
        "return",
        "kind",
        "margin",
        "purpose",
        "repeat",
        "weight",
        "parent",
        "end_state",
        "error",
        "agent",
        AVOIDABLE,
    ];

    /// Of a failure, whether another agent passed it. `None` if none was tried.
    pub fn avoidable(&self) -> Option<bool> {
        self.rollout.notes.get(AVOIDABLE)?.as_bool()
    }

    pub fn cells(&self) -> [Value; Self::COLUMNS.len()] {
        let rollout = &self.rollout;
        [
            json!(self.seed),
            json!(rollout.failed()),
            json!(rollout.verdict.name()),
            json!(rollout.outcome),
            json!(rollout.steps),
            json!((rollout.verdict != Verdict::Error).then_some(rollout.total_reward)),
            json!(rollout.kind),
            json!(rollout.margin),
            json!(self.purpose.name()),
            json!(self.repeat),
            json!(self.weight),
            json!(self.parent),
            json!(rollout.end_state),
            json!(rollout.error),
            json!(self.agent),
            json!(self.avoidable()),
        ]
    }

    pub fn to_json(&self) -> Value {
        let head = [("index", json!(self.index)), ("scenario", self.scenario.clone())];
        let entries = head.into_iter().chain(Self::COLUMNS.into_iter().zip(self.cells()));
        let mut row: Map<_, _> = entries.map(|(name, value)| (name.to_string(), value)).collect();
        row.extend(self.rollout.notes.clone());
        row.into()
    }

    pub fn into_episode(self, space: &Space) -> Result<Episode> {
        let Self { index, seed, purpose, agent, repeat, weight, parent, rollout, .. } = self;
        let trial = Trial {
            scenario: space.parse(&self.scenario)?,
            seed,
            purpose,
            repeat,
            weight,
            parent,
            agent,
        };
        Ok(Episode { index, trial, rollout })
    }
}
