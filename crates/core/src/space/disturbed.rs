//! What a space does differently for disturbances. In all else they are ordinary fields.

use super::{Domain, Field, Role, Scenario, Space};
use crate::{Result, refuse, text};
use serde_json::{Map, Value};

/// A key at least this like a missing field's name is taken for a slip of the pen.
const MISSPELT: f64 = 0.85;

impl Space {
    /// Adds disturbances and their details after the space's own fields.
    ///
    /// A seed that was a field only for want of others stops being one, since every episode has
    /// a seed of its own anyway.
    pub fn with_disturbances(mut self, fields: Vec<Field>) -> Self {
        if self.has_implied_seed && !fields.iter().all(Field::is_fixed) {
            self.fields.clear();
            self.has_implied_seed = false;
        }
        for field in fields {
            self.append(field);
        }
        self
    }

    pub fn has_disturbances(&self) -> bool {
        self.fields.iter().any(|field| field.role != Role::Own)
    }

    /// The same scenario with every disturbance off, those that are held fixed too.
    pub fn undisturbed(&self, scenario: &Scenario) -> Scenario {
        let mut undisturbed = scenario.clone();
        for field in &self.fields {
            match &field.role {
                Role::Own => {}
                Role::Disturbance { off } => {
                    undisturbed.0[field.slots.clone()].copy_from_slice(off)
                }
                Role::Detail { .. } => {
                    undisturbed.0[field.slots.clone()].copy_from_slice(&field.domain.nominal());
                }
            }
        }
        undisturbed
    }

    /// The same space with each window nominal where it is shortest, which is what shrinking seeks.
    pub fn with_shortest_windows(mut self) -> Self {
        for field in &mut self.fields {
            if let (Role::Detail { shortest: Some(shortest), .. }, Domain::Number(range)) =
                (&field.role, &mut field.domain)
            {
                range.nominal = *shortest;
            }
        }
        self
    }

    /// The slots of a disturbance that a written scenario leaves out or switches off. It may do
    /// either whatever the field's range, so that scenarios from before the disturbance still read.
    pub(super) fn left_off(
        &self,
        field: &Field,
        entries: &Map<String, Value>,
    ) -> Result<Option<Vec<f64>>> {
        let off = match &field.role {
            Role::Own => return Ok(None),
            Role::Disturbance { off } => off.clone(),
            Role::Detail { .. } => field.domain.nominal(),
        };
        let Some(entry) = text::lookup(entries, &field.name) else {
            let is_near = |key: &&String| {
                strsim::normalized_damerau_levenshtein(key, &field.name) >= MISSPELT
                    && self.fields.iter().all(|other| text::fold(&other.name) != text::fold(key))
            };
            if let Some(key) = entries.keys().find(is_near) {
                refuse!("unknown field `{key}`; did you mean `{}`?", field.name);
            }
            return Ok(Some(if field.is_fixed() { field.domain.nominal() } else { off }));
        };
        let is_off = match &field.domain {
            Domain::Number(_) => text::number(entry).is_ok_and(|number| number == off[0]),
            Domain::Choice { .. } => entry.is_null(),
            _ => *entry == serde_json::json!(field.domain.show(&off)),
        };
        Ok(is_off.then_some(off))
    }
}
