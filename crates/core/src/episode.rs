use crate::{Scenario, Trajectory};
use serde_json::{Map, Value};
use strum::{EnumString, IntoStaticStr};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    /// The environment or the agent broke, so the episode says nothing about the agent.
    Error,
    /// No failure rule applied.
    #[default]
    Unjudged,
}

impl Verdict {
    /// Its name in files.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn from_name(name: &str) -> Option<Self> {
        name.parse().ok()
    }

    pub fn is_judged(self) -> bool {
        matches!(self, Self::Pass | Self::Fail)
    }
}

/// Why an episode was run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Purpose {
    /// Read from a scenario file.
    #[default]
    Given,
    /// Drawn from the space's distribution.
    Random,
    /// Chosen by a strategy.
    Search,
    /// The previous scenario again, with another seed.
    Repeat,
    /// Part of the set-up checks.
    Check,
    /// The simplest scenario found for a failure of another run.
    Shrunk,
}

impl Purpose {
    /// Its name in files.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn from_name(name: &str) -> Option<Self> {
        name.parse().ok()
    }
}

/// An episode to be run.
#[derive(Clone, Debug, PartialEq)]
pub struct Trial {
    pub scenario: Scenario,
    pub seed: u64,
    pub purpose: Purpose,
    /// 0 for a scenario's first run.
    pub repeat: u32,
    /// The scenario's density under the space's distribution over that under which it was drawn.
    /// `None` where that is unknown, as in a search.
    pub weight: Option<f64>,
    /// The index of the episode that this scenario was made from.
    pub parent: Option<u64>,
    /// Which of the run's agents acts.
    pub agent: u32,
}

impl Trial {
    pub fn new(scenario: Scenario, seed: u64, purpose: Purpose) -> Self {
        let weight = (purpose == Purpose::Random).then_some(1.0);
        Self { scenario, seed, purpose, repeat: 0, weight, parent: None, agent: 0 }
    }
}

/// What happened in an episode.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rollout {
    pub verdict: Verdict,
    /// How it ended, in the environment's words.
    pub outcome: String,
    pub steps: u64,
    pub total_reward: f64,
    /// How far it stayed from failing, in any unit. Lower is nearer.
    pub margin: Option<f64>,
    /// Set for failures alone, once judged.
    pub kind: Option<String>,
    /// The first observation's leading numbers, where the scenario alone does not fix it.
    pub start: Vec<f32>,
    pub end_state: Vec<f64>,
    pub trajectory: Option<Trajectory>,
    /// The message and traceback of an error.
    pub error: Option<String>,
    /// Whatever else is recorded about it, by name. Each is stored, and is a key of the export.
    pub notes: Map<String, Value>,
    /// Whether a time limit ended it. This and the fields below serve judging, and are not stored.
    pub truncated: bool,
    /// The plain entries of the last step's `info`.
    pub info: Map<String, Value>,
    /// A hash of every observation and reward, for the set-up checks.
    pub digest: u64,
    /// What it exercised, packed, where the runner was told to watch.
    pub coverage: Vec<u8>,
}

impl Rollout {
    pub fn broken(message: impl Into<String>) -> Self {
        let error = Some(message.into());
        Self { verdict: Verdict::Error, outcome: "error".into(), error, ..Self::default() }
    }

    pub fn failed(&self) -> bool {
        self.verdict == Verdict::Fail
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Episode {
    /// The position in its run, from 0.
    pub index: u64,
    pub trial: Trial,
    pub rollout: Rollout,
}

/// An episode from before the run, usually from training.
#[derive(Clone, Debug, PartialEq)]
pub struct PastEpisode {
    pub scenario: Scenario,
    pub failed: bool,
    /// How far training had come, in percent.
    pub progress: Option<f64>,
}
