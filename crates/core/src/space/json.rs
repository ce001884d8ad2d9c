//! Scenarios to and from JSON.

use super::{Domain, Range, Scenario, Space};
use crate::{Error, Result, refuse, text};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;

/// 2⁵³: larger seeds would lose digits in a slot.
const MAX_SEED: f64 = 9_007_199_254_740_992.0;

impl Space {
    /// The scenario as something that serialises to an object with one entry for each field.
    pub fn show<'a>(&'a self, scenario: &'a Scenario) -> impl Serialize + 'a {
        Shown(self, scenario)
    }

    pub fn to_json(&self, scenario: &Scenario) -> Value {
        serde_json::json!(self.show(scenario))
    }

    /// Reads and validates a scenario. Entries that are not fields are left to the caller.
    pub fn parse(&self, value: &Value) -> Result<Scenario> {
        let scenario = self.parse_fields(value)?;
        match self.broken_constraint(&scenario)? {
            Some(constraint) => refuse!("the scenario breaks the constraint `{constraint}`"),
            None => Ok(scenario),
        }
    }

    fn parse_fields(&self, value: &Value) -> Result<Scenario> {
        let Some(entries) = value.as_object() else {
            refuse!(
                "a scenario is an object with {}, not {}",
                self.field_names().join(", "),
                text::brief(value)
            );
        };
        let mut slots = Vec::with_capacity(self.slots());
        for field in &self.fields {
            if let Some(undisturbed) = self.left_off(field, entries)? {
                slots.extend(undisturbed);
                continue;
            }
            let Some(entry) = text::lookup(entries, &field.name) else {
                let found: Vec<&str> = entries.keys().map(String::as_str).take(12).collect();
                refuse!(
                    "field `{}` is missing; this has {}",
                    field.name,
                    if found.is_empty() { "none".into() } else { found.join(", ") }
                );
            };
            let parsed = field.domain.parse(entry);
            slots.extend(parsed.map_err(|e| e.at(format!("field `{}`", field.name)))?);
        }
        Ok(Scenario(slots))
    }
}

impl Domain {
    pub(super) fn parse(&self, value: &Value) -> Result<Vec<f64>> {
        match self {
            Self::Number(range) => Ok(vec![range.parse(value)?]),
            Self::Seed => Ok(vec![Range::integer(0.0, MAX_SEED - 1.0, 0.0).parse(value)?]),
            Self::Choice { options, .. } => Ok(vec![position(options, value)? as f64]),
            Self::Vector(parts) => {
                let items = list(value)?;
                if items.len() != parts.len() {
                    refuse!("expected {} numbers, and got {}", parts.len(), items.len());
                }
                parts.iter().zip(&items).map(|(range, item)| range.parse(item)).collect()
            }
            Self::Subset { members, sizes, .. } => {
                let (items, mut bits) = (list(value)?, vec![0.0; members.len()]);
                for item in &items {
                    if std::mem::replace(&mut bits[position(members, item)?], 1.0) == 1.0 {
                        refuse!("{} is listed twice", text::brief(item));
                    }
                }
                if !sizes.contains(items.len() as f64) {
                    refuse!(
                        "expected {} to {} members, and got {}",
                        sizes.low,
                        sizes.high,
                        items.len()
                    );
                }
                Ok(bits)
            }
        }
    }

    /// The field's value in the given slots, as something that serialises.
    pub fn show<'a>(&'a self, slots: &'a [f64]) -> impl Serialize + 'a {
        ShownField(self, slots)
    }
}

impl Range {
    fn parse(&self, value: &Value) -> Result<f64> {
        let number = text::number(value)?;
        if self.integer && number.fract() != 0.0 {
            refuse!("{number} is not a whole number");
        }
        if !self.contains(number) {
            refuse!("{number} is outside {} to {}", self.low, self.high);
        }
        Ok(number)
    }
}

/// A list, also where it is written as text in a spreadsheet's cell.
fn list(value: &Value) -> Result<Vec<Value>> {
    let parsed = match value {
        Value::Array(items) => Some(items.clone()),
        Value::String(cell) => serde_json::from_str(cell).ok().or_else(|| {
            // With semicolons between the items, a comma is a decimal one.
            serde_json::from_str(&cell.replace(',', ".").replace(';', ","))
                .ok()
                .filter(|_| cell.contains(';'))
        }),
        _ => None,
    };
    parsed.ok_or_else(|| Error::input(format!("{} is not a list", text::brief(value))))
}

/// The option that a value means. A spreadsheet turns numbers and truth values into text.
fn position(options: &[Value], value: &Value) -> Result<usize> {
    let means = |option: &Value| match (option, value) {
        (Value::Number(number), _) => text::number(value).ok() == number.as_f64(),
        (Value::Bool(flag), _) => text::truth(value) == Some(*flag),
        // A table's reader takes "1,5" for a number with a decimal comma.
        (Value::String(word), Value::String(cell)) => {
            text::fold(word) == text::fold(cell)
                || (word.replace(',', ".") == *cell && cell.parse::<f64>().is_ok())
        }
        (_, Value::String(cell)) => serde_json::from_str::<Value>(cell).is_ok_and(|v| v == *option),
        _ => false,
    };
    let exact = options.iter().position(|option| option == value);
    exact.or_else(|| options.iter().position(means)).ok_or_else(|| {
        Error::input(format!(
            "{} is not one of {}",
            text::brief(value),
            text::brief(&options.into())
        ))
    })
}

struct Shown<'a>(&'a Space, &'a Scenario);

impl Serialize for Shown<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.0.fields.len()))?;
        for field in &self.0.fields {
            map.serialize_entry(&field.name, &field.domain.show(field.of(self.1)))?;
        }
        map.end()
    }
}

struct ShownField<'a>(&'a Domain, &'a [f64]);

impl Serialize for ShownField<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(domain, slots) = *self;
        let number = |(range, &value): (&Range, &f64)| match range.integer {
            true => Value::from(value as i64),
            false => Value::from(value),
        };
        match domain {
            Domain::Number(range) => number((range, &slots[0])).serialize(serializer),
            Domain::Vector(parts) => serializer.collect_seq(parts.iter().zip(slots).map(number)),
            Domain::Choice { options, .. } => options[slots[0] as usize].serialize(serializer),
            Domain::Subset { members, .. } => serializer.collect_seq(
                members.iter().zip(slots).filter(|(_, bit)| **bit == 1.0).map(|(m, _)| m),
            ),
            Domain::Seed => serializer.serialize_u64(slots[0] as u64),
        }
    }
}
