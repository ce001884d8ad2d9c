//! The one place in a native episode for whatever acts or watches at each step.

use crate::{Result, Rollout, Trajectory, Trial};
use serde_json::{Map, Value};

/// Makes a hook for each episode.
pub trait Hooks: Send + Sync {
    fn begin(&self, trial: &Trial) -> Box<dyn StepHook + '_>;

    /// As bytes, for a runner whose episodes are played in other processes.
    fn pack(&self) -> Result<Vec<u8>>;
}

/// Follows one episode. Each step calls `change_observation`, `change_action` and `watch`, in that
/// order.
pub trait StepHook {
    /// Turns the environment's observation into the one that the agent sees.
    fn change_observation(&mut self, observation: &mut [f64]);

    /// Turns the agent's action into the one that the environment gets.
    fn change_action(&mut self, action: &mut [f32]);

    /// Whether `watch` reads the observation. If not, the runner need not compute it.
    fn reads_observations(&self) -> bool;

    fn watch(&mut self, transition: &Transition);

    /// Adds what it has seen to the finished episode, which is judged after this.
    fn finish(&mut self, rollout: &mut Rollout);

    /// The named signals of the finished episode, asked for only if its trajectory is kept.
    fn signals(&self) -> Option<Trajectory>;
}

/// What a step returned, untouched by any hook.
pub struct Transition<'a> {
    pub observation: &'a [f64],
    pub reward: f64,
    /// The signals that the environment supplies itself, such as a native one's state.
    pub supplied: &'a [f64],
    /// The entries of `info` that the hook asked for.
    pub info: &'a [f64],
}

/// What the rules over a whole episode said of it, as a hook has written that in its notes.
pub struct RuleResults {
    /// The names of the broken rules, joined, if any broke.
    pub broken: Option<String>,
    pub least_margin: Option<f64>,
}

impl RuleResults {
    /// The note that lists the broken rules.
    pub const BROKEN: &str = "broken";
    /// The note with each rule's margin, which is null where that is not a finite number.
    pub const MARGINS: &str = "margins";
    /// The note with the step at which each broken rule broke.
    pub const BROKEN_AT: &str = "broken_at";

    /// `None` where the test has no rules.
    pub fn of(notes: &Map<String, Value>) -> Option<Self> {
        let margins = notes.get(Self::MARGINS)?.as_object().filter(|all| !all.is_empty())?;
        let broken: Vec<&str> =
            notes.get(Self::BROKEN)?.as_array()?.iter().filter_map(Value::as_str).collect();
        // A rule that is broken with no finite margin must not look safely far from it.
        let ceiling = (!broken.is_empty()).then_some(0.0);
        Some(Self {
            least_margin: margins
                .values()
                .filter_map(Value::as_f64)
                .chain(ceiling)
                .reduce(f64::min),
            broken: (!broken.is_empty()).then(|| broken.join(", ")),
        })
    }

    /// For an episode that ended in an error, which says nothing of any rule.
    pub(crate) fn clear(notes: &mut Map<String, Value>) {
        notes.insert(Self::BROKEN.into(), Value::Array(Vec::new()));
        notes.insert(Self::MARGINS.into(), Map::new().into());
        notes.shift_remove(Self::BROKEN_AT);
    }
}
