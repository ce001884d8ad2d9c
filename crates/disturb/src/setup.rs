//! A test's disturbances with every default filled in, as they are stored with a run or a suite.
//!
//! Nothing here reads the catalogue's defaults or the environment, so a stored run means the same
//! after either has changed, and opens without the user's code.

use crate::catalogue::BuiltIn;
use crate::{Offer, Scales};
use falter_core::space::{Domain, Field, Role};
use falter_core::{Error, Result, Space, Warning, refuse, text};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    pub offer: Offer,
    pub disturbances: Vec<Disturbance>,
    /// Measured once in nominal episodes, where a disturbance needs them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scales: Option<Scales>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Disturbance {
    pub name: String,
    /// As under `[space]`.
    pub field: Map<String, Value>,
    /// The value at which it does nothing.
    pub off: Value,
    /// Whether the environment or the user's own code applies it, and not this crate.
    pub is_external: bool,
    /// Whether it is drawn from a distribution that the user did not state.
    pub has_default_distribution: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub about: String,
    /// The bounds, if any, past which its value would mean nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most: Option<f64>,
    /// The entries of the observation or the action that it is limited to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on: Option<Vec<usize>>,
    /// The declarations of the fields that say when or where it acts, by name.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub details: Map<String, Value>,
    /// For one that acts once, the detail that holds the time, in seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moment: Option<String>,
    #[serde(skip_serializing_if = "Window::is_whole")]
    pub window: Window,
}

/// The steps in which a disturbance acts: from `start`, up to but not including `stop`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Window {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<Edge>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<Edge>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration: Option<Edge>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Edge {
    Steps(u64),
    /// The name of the detail that holds the steps.
    Detail(String),
}

impl Window {
    pub fn is_whole(&self) -> bool {
        *self == Self::default()
    }

    /// The value of a detail that makes the window shortest, if that detail moves its length.
    fn shortest(&self, detail: &Field) -> Option<f64> {
        let range = detail.domain.ranges().first()?;
        let is =
            |edge: &Option<Edge>| matches!(edge, Some(Edge::Detail(name)) if *name == detail.name);
        if is(&self.stop) || is(&self.duration) {
            Some(range.low)
        } else {
            (is(&self.start) && self.duration.is_none()).then_some(range.high)
        }
    }
}

impl Disturbance {
    pub(crate) fn built_in(&self) -> Option<BuiltIn> {
        BuiltIn::named(&self.name).filter(|_| !self.is_external)
    }

    /// The nearest value that it could be given. One that is never negative by default, as a
    /// factor is not, stays so.
    pub fn within_limits(&self, value: f64) -> f64 {
        let is_unsigned =
            self.field.get("low").and_then(Value::as_f64).is_some_and(|low| low >= 0.0);
        let floor = if is_unsigned { 0.0 } else { f64::NEG_INFINITY };
        value.max(floor).max(self.least.unwrap_or(floor)).min(self.most.unwrap_or(f64::INFINITY))
    }

    /// Its own field, and then those of its details.
    pub fn fields(&self) -> Result<Vec<Field>> {
        let mut field = Field::declared(&self.name, &self.field.clone().into())?;
        field.role = Role::Disturbance { off: self.off_slots(&field.domain)? };
        let mut fields = vec![field];
        for (name, declaration) in &self.details {
            let mut detail =
                Field::declared(name, declaration).map_err(|e| e.at(format!("`{name}`")))?;
            let shortest = self.window.shortest(&detail);
            detail.role = Role::Detail { of: self.name.clone(), shortest };
            fields.push(detail);
        }
        Ok(fields)
    }

    fn off_slots(&self, domain: &Domain) -> Result<Vec<f64>> {
        match (domain, &self.off) {
            (Domain::Choice { options, .. }, off) => {
                match options.iter().position(|option| option == off) {
                    Some(index) => Ok(vec![index as f64]),
                    None => refuse!("its choices lack the nominal one, {}", text::brief(off)),
                }
            }
            (Domain::Number(_) | Domain::Vector(_), Value::Number(_)) => {
                Ok(vec![text::number(&self.off)?; domain.slots()])
            }
            (Domain::Seed, _) => refuse!("a disturbance cannot be a seed"),
            _ => Ok(domain.nominal()),
        }
    }
}

impl Setup {
    /// The space with a field for each disturbance and each detail.
    pub fn extend(&self, space: Space) -> Result<Space> {
        let mut fields = Vec::new();
        for disturbance in &self.disturbances {
            fields
                .extend(disturbance.fields().map_err(|cause| in_entry(&disturbance.name, cause))?);
        }
        Ok(space.with_disturbances(fields))
    }

    /// Whether any disturbance is sized by the nominal standard deviations.
    pub fn needs_scales(&self) -> bool {
        let has_unbounded_actions = self
            .offer
            .action_entries
            .iter()
            .any(|entry| entry.is_real && entry.half_range().is_none());
        self.disturbances.iter().filter_map(Disturbance::built_in).any(|built_in| match built_in {
            BuiltIn::ObservationNoise | BuiltIn::ObservationBias => true,
            BuiltIn::ActionNoise => has_unbounded_actions,
            _ => false,
        })
    }

    /// Tells of the entries that noise and bias cannot move, since they never varied in the
    /// nominal episodes. Passing under those disturbances says nothing of such an entry.
    pub fn unscaled_entries(&self) -> Option<Warning> {
        let scales = &self.scales.as_ref()?.observation;
        let mut constant = BTreeSet::new();
        for disturbance in &self.disturbances {
            if let Some(built_in @ (BuiltIn::ObservationNoise | BuiltIn::ObservationBias)) =
                disturbance.built_in()
            {
                let entries =
                    disturbance.on.clone().or_else(|| built_in.entries(&self.offer).ok())?;
                constant
                    .extend(entries.into_iter().filter(|&entry| scales.get(entry) == Some(&0.0)));
            }
        }
        let message = format!(
            "the observation's entries {} never varied in the nominal episodes, so they get no noise or bias",
            text::brief(&Value::from_iter(constant.iter().copied()))
        );
        (!constant.is_empty()).then(|| Warning::new("constant-observations", message))
    }

    /// The names of the disturbances whose distributions are falter's guesses.
    pub fn with_default_distributions(&self) -> Vec<&str> {
        let defaults = self.disturbances.iter().filter(|one| one.has_default_distribution);
        defaults.map(|one| one.name.as_str()).collect()
    }
}

pub(crate) fn in_entry(name: &str, cause: Error) -> Error {
    cause.at(format!("[disturb] `{name}`"))
}
