//! What a trainer says of itself. It is judged against this and nothing more.

use falter_core::{Result, refuse, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Declared {
    /// Steps that it needs on a probe, and on a plant at each of LPEA's budgets.
    pub steps: Option<u64>,
    pub quick_steps: Option<u64>,
    pub published_steps: Option<u64>,
    pub gae_lambda: Option<f64>,
    /// What rewards are multiplied by.
    pub reward_scale: Option<f64>,
    /// The weight of the entropy that the critic's target holds.
    pub entropy: Option<Entropy>,
    /// Where that weight is tuned, what it starts at.
    pub initial_entropy: Option<f64>,
    /// The weight of the entropy in the policy's loss alone, in the probe `bonus`.
    pub entropy_bonus: Option<f64>,
    pub clip_range: Option<f64>,
    pub normalizes_advantages: bool,
    /// The deviation of the noise on target actions and its limit, for actions within ±1.
    pub target_noise: Option<f64>,
    pub target_noise_clip: Option<f64>,
    /// The deviation of the noise that explores, for actions within ±1.
    pub action_noise: Option<f64>,
    /// Whether the agent has memory, which its `reset` clears.
    pub recurrent: bool,
    pub waive: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Entropy {
    Weight(f64),
    /// "auto": the trainer tunes the weight.
    Tuned(String),
}

impl Declared {
    pub fn parse(table: &Value) -> Result<Self> {
        let declared: Self = text::from_table(table)?;
        let weight = match &declared.entropy {
            Some(Entropy::Tuned(word)) if word != "auto" => {
                refuse!("`entropy` is `{word}`, and must be a number or \"auto\"")
            }
            _ => declared.entropy_weight(),
        };
        let count = |steps: Option<u64>| steps.map(|steps| steps as f64);
        let numbers = [
            ("steps", count(declared.steps), 1.0, 1e9),
            ("quick_steps", count(declared.quick_steps), 1.0, 1e9),
            ("published_steps", count(declared.published_steps), 1.0, 1e9),
            ("gae_lambda", declared.gae_lambda, 0.0, 1.0),
            ("reward_scale", declared.reward_scale, 1e-9, 1e9),
            ("entropy", weight, 0.0, 1e3),
            ("initial_entropy", declared.initial_entropy, 0.0, 1e3),
            ("entropy_bonus", declared.entropy_bonus, 0.0, 1e3),
            ("action_noise", declared.action_noise, 0.0, 1e3),
            ("clip_range", declared.clip_range, 0.0, 1e3),
            ("target_noise", declared.target_noise, 0.0, 1e3),
            ("target_noise_clip", declared.target_noise_clip, 0.0, 1e3),
        ];
        for (name, value, low, high) in numbers {
            if let Some(value) = value.filter(|value| !(low..=high).contains(value)) {
                refuse!("`{name}` is {value}, and must be from {low} to {high}");
            }
        }
        Ok(declared)
    }

    pub(crate) fn entropy_weight(&self) -> Option<f64> {
        match self.entropy {
            Some(Entropy::Weight(weight)) => Some(weight),
            _ => None,
        }
    }
}
