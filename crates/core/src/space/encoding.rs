//! Scenarios as inputs to a surrogate. A scenario's own slots are the raw encoding.

use super::{Domain, Scenario, Space};
use std::f64::consts::TAU;

/// Numbers that an environment derives from a scenario, without simulating it.
#[derive(Clone, Copy)]
pub struct Features {
    pub names: &'static [&'static str],
    /// For rules: what a low value of each means, and what a high one does.
    pub ends: &'static [[&'static str; 2]],
    pub units: &'static [Unit],
    /// Appends one number for each name, of about unit size.
    pub compute: fn(&Scenario, &mut Vec<f32>),
}

/// How a feature is shown to people.
#[derive(Clone, Copy)]
pub struct Unit {
    /// What the computed number is multiplied by to be in this unit.
    pub scale: f64,
    /// What follows a value, such as " m". `None` for a feature that is only true or false.
    pub suffix: Option<&'static str>,
}

impl Space {
    /// The unit of the feature with this name.
    pub fn feature_unit(&self, name: &str) -> Option<Unit> {
        let features = self.features?;
        features.names.iter().position(|own| *own == name).map(|place| features.units[place])
    }

    pub fn with_features(self, features: Features) -> Self {
        Self { features: Some(features), ..self }
    }

    /// The same space with no features, and with angles encoded as other numbers are.
    pub fn plainly_encoded(self) -> Self {
        Self { features: None, is_plainly_encoded: true, ..self }
    }

    /// Numbers scaled to 0–1, angles as points on a circle, choices one-hot, and subsets as bits
    /// with their share of members. Then the environment's features.
    pub fn encode(&self, scenario: &Scenario) -> Vec<f32> {
        let mut code = Vec::with_capacity(2 * self.slots() + 16);
        for field in &self.fields {
            let slots = field.of(scenario);
            match &field.domain {
                Domain::Number(_) | Domain::Vector(_) => {
                    for (range, &value) in field.domain.ranges().iter().zip(slots) {
                        let position = range.position(value);
                        if range.wraps && !self.is_plainly_encoded {
                            let (sin, cos) = libm::sincosf((TAU * position) as f32);
                            code.extend([0.5 * cos, 0.5 * sin]);
                        } else {
                            code.push(position as f32);
                        }
                    }
                }
                Domain::Choice { options, .. } => {
                    code.extend((0..options.len()).map(|i| f32::from(i as f64 == slots[0])));
                }
                Domain::Subset { .. } => {
                    code.extend(slots.iter().map(|&bit| bit as f32));
                    code.push((slots.iter().sum::<f64>() / slots.len() as f64) as f32);
                }
                Domain::Seed => {}
            }
        }
        if let Some(features) = self.features {
            (features.compute)(scenario, &mut code);
        }
        code
    }

    /// How much each number of [`Self::encode`] counts when scenarios are compared. A subset's
    /// bits share one unit, so that a large subset does not drown the other fields. An
    /// environment's features count for little, since they restate the fields.
    pub fn code_weights(&self) -> Vec<f32> {
        let mut weights = Vec::new();
        for field in &self.fields {
            match &field.domain {
                Domain::Choice { options, .. } => weights.extend(vec![1.0; options.len()]),
                Domain::Subset { members, .. } => {
                    weights.extend(vec![1.0 / members.len() as f32; members.len()]);
                    weights.push(1.0);
                }
                other => {
                    let count = other
                        .ranges()
                        .iter()
                        .map(|range| 1 + usize::from(range.wraps && !self.is_plainly_encoded));
                    weights.extend(vec![1.0; count.sum()]);
                }
            }
        }
        weights.extend(vec![0.15; self.features.map_or(0, |features| features.names.len())]);
        weights
    }
}
