//! The disturbances that any environment has, with their default ranges.

use crate::{Offer, Shape};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The choice of no entry, which is nominal for a choice of one.
pub(crate) const NONE: &str = "none";

/// With more entries than this, as in an image, one stuck sensor is no likely fault.
const MOST_CHOICES: usize = 1024;

/// The numbers pick each one's stream of random numbers, so they must never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum BuiltIn {
    ActionDelay = 0,
    ObservationDelay = 1,
    ActionDrop = 2,
    ActionNoise = 3,
    ActionScale = 4,
    ObservationNoise = 5,
    ObservationBias = 6,
    StuckSensor = 7,
    DeadActuator = 8,
}

use BuiltIn::*;

impl BuiltIn {
    pub const ALL: [Self; 9] = [
        ActionDelay,
        ObservationDelay,
        ActionDrop,
        ActionNoise,
        ActionScale,
        ObservationNoise,
        ObservationBias,
        StuckSensor,
        DeadActuator,
    ];

    pub fn name(self) -> &'static str {
        match self {
            ActionDelay => "action_delay",
            ObservationDelay => "observation_delay",
            ActionDrop => "action_drop",
            ActionNoise => "action_noise",
            ActionScale => "action_scale",
            ObservationNoise => "observation_noise",
            ObservationBias => "observation_bias",
            StuckSensor => "stuck_sensor",
            DeadActuator => "dead_actuator",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|built_in| built_in.name() == name)
    }

    pub fn is_on_actions(self) -> bool {
        matches!(self, ActionDelay | ActionDrop | ActionNoise | ActionScale | DeadActuator)
    }

    /// The observation or the action, whichever it acts on.
    pub fn target(self, offer: &Offer) -> Option<&Shape> {
        if self.is_on_actions() { offer.action.as_ref() } else { offer.observation.as_ref() }
    }

    /// The entries that it can act on, or why there are none.
    pub fn entries(self, offer: &Offer) -> Result<Vec<usize>, String> {
        let what = if self.is_on_actions() { "actions" } else { "observations" };
        let Some(target) = self.target(offer) else {
            return Err(format!("its {what} are not made of arrays"));
        };
        let is_real = target.real_entries();
        let fits = |entry: &usize| match self {
            ActionScale | ObservationNoise | ObservationBias => is_real[*entry],
            // One choice among actions has no actuators, but each of several choices is one.
            DeadActuator => is_real[*entry] || is_real.len() > 1,
            _ => true,
        };
        let entries: Vec<usize> = (0..is_real.len()).filter(fits).collect();
        if entries.is_empty() { Err(format!("its {what} are discrete")) } else { Ok(entries) }
    }

    /// Its declaration on those entries, in the form in which an environment offers its own.
    pub fn offered(self, offer: &Offer, entries: &[usize]) -> Result<Value, String> {
        let share = |high: f64, about: &str| json!({"low": 0.0, "high": high, "nominal": 0.0, "least": 0.0, "about": about});
        let chance = |high: f64, about: &str| {
            let mut declaration = share(high, about);
            declaration["most"] = 1.into();
            declaration
        };
        let delay = |about: &str| {
            let high = longest_delay(offer);
            json!({"type": "integer", "low": 0, "high": high, "nominal": 0, "least": 0, "about": about})
        };
        let choice = |about: &str| {
            if entries.len() > MOST_CHOICES {
                return Err(format!(
                    "it has over {MOST_CHOICES} entries to choose from; name some with `on`"
                ));
            }
            let mut choices = vec![Value::from(NONE)];
            choices.extend(entries.iter().map(|&entry| Value::from(entry)));
            Ok(json!({"choices": choices, "about": about}))
        };
        Ok(match self {
            ActionDelay => delay("steps before an action takes effect"),
            ObservationDelay => delay("steps by which the observation is late"),
            ActionDrop => chance(0.4, "the chance at each step that the previous action is held"),
            ActionNoise if entries.iter().any(|&entry| !offer.action_entries[entry].is_real) => {
                chance(0.3, "the chance at each step of a random action")
            }
            ActionNoise => share(0.3, "Gaussian, as a share of half the action's range"),
            ActionScale => {
                json!({"low": 0.6, "high": 1.4, "nominal": 1.0, "about": "multiplies the action"})
            }
            ObservationNoise => {
                share(0.3, "Gaussian, as a share of each entry's nominal standard deviation")
            }
            ObservationBias => share(
                0.3,
                "a constant offset, as a share of each entry's nominal standard deviation",
            ),
            StuckSensor => choice("the entry of the observation that freezes")?,
            DeadActuator => choice("the entry of the action that gives zero")?,
        })
    }
}

/// Real control loops lag by up to about 50 ms, and slow ones by a few of their own steps.
fn longest_delay(offer: &Offer) -> u64 {
    offer.seconds_per_step.map_or(4, |seconds| ((0.05 / seconds).round() as u64).clamp(4, 10))
}
