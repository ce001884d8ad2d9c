//! What a search for tolerances has shown, as plain data.

use super::walk::Outcome;
use falter_core::Verdict;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Of one agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tolerances {
    /// Its `value` is the nominal scenario.
    pub nominal: Tried,
    /// Empty unless nominal holds.
    pub fields: Vec<Measured>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[allow(clippy::large_enum_variant, reason = "there is only one for each field")]
pub enum Tolerance {
    /// `low` and `high` are the farthest values seen to hold. The other two are the nearest that do
    /// not, or `None` where it held to the end of the range.
    Interval {
        nominal: Value,
        low: Value,
        high: Value,
        fails_below: Option<Value>,
        fails_above: Option<Value>,
    },
    /// The options of a choice, or the members of a subset that were added or taken out.
    Options { nominal: Value, holds: Vec<Value>, fails: Vec<Value>, untried: Vec<Value> },
}

/// A tolerance with its evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    pub name: String,
    pub tolerance: Tolerance,
    /// How far a number could be moved.
    pub range: Option<[f64; 2]>,
    /// The episodes that a value had to pass.
    pub repeats: usize,
    /// In rising order.
    pub tried: Vec<Tried>,
}

/// The episodes at one value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tried {
    pub value: Value,
    pub runs: usize,
    pub failures: usize,
    /// Those that ended in an error, or had no verdict.
    pub errors: usize,
    /// The index of the first that failed, or else of the first that did not pass.
    pub episode: Option<u64>,
}

impl Tried {
    pub(super) fn of<'a>(value: Value, outcomes: impl IntoIterator<Item = &'a Outcome>) -> Self {
        let outcomes: Vec<&Outcome> = outcomes.into_iter().collect();
        let unpassed = || outcomes.iter().filter(|outcome| !outcome.passed());
        let failures = unpassed().filter(|outcome| outcome.verdict == Verdict::Fail).count();
        let example = unpassed().min_by_key(|one| (one.verdict != Verdict::Fail, one.episode));
        Self {
            value,
            runs: outcomes.len(),
            failures,
            errors: unpassed().count() - failures,
            episode: example.map(|outcome| outcome.episode),
        }
    }

    pub fn passed(&self) -> bool {
        self.runs > 0 && self.failures + self.errors == 0
    }
}

impl Measured {
    pub fn tried_at(&self, value: &Value) -> Option<&Tried> {
        self.tried.iter().find(|tried| tried.value == *value)
    }

    /// The episodes at the nearest values that do not hold, or at each option that does not.
    pub fn limits(&self) -> Vec<&Tried> {
        let values: Vec<&Value> = match &self.tolerance {
            Tolerance::Interval { fails_below, fails_above, .. } => {
                fails_below.iter().chain(fails_above).collect()
            }
            Tolerance::Options { fails, .. } => fails.iter().collect(),
        };
        values.into_iter().filter_map(|value| self.tried_at(value)).collect()
    }
}
