//! The `[require]` table: how far each tolerance must reach.

use super::axis::{Motion, ends};
use super::layout::{Movable, movables};
use super::result::{Measured, Tolerance};
use falter_core::space::{Range, Role};
use falter_core::{Error, Result, Space, refuse, text};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Requirement {
    /// The tolerance must reach both of these. Nominal lies between them.
    Between([f64; 2]),
    /// Each of these options, or members of a subset, must hold.
    Options(Vec<Value>),
}

/// By the name of a tolerance.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Requirements(Vec<(String, Requirement)>);

impl Requirements {
    /// Refuses whatever no search in this space could show. A vector's name stands for each part.
    pub fn new(table: &Map<String, Value>, space: &Space) -> Result<Self> {
        let movables = movables(space);
        let mut requirements = Self::default();
        for (key, value) in table {
            let is_named = |one: &&Movable| {
                [&one.name, &one.field.name].iter().any(|name| text::fold(name) == text::fold(key))
            };
            let named: Vec<&Movable> = movables.iter().filter(is_named).collect();
            if named.is_empty() {
                return Err(no_such_tolerance(key, space, &movables).at("[require]"));
            }
            for Movable { name, motion, .. } in named {
                if requirements.of(name).is_some() {
                    refuse!("[require]: `{name}` is given twice");
                }
                let requirement = match motion {
                    Motion::Number(range) => between(value, range),
                    Motion::Among { nominal, labels, .. } => options(value, nominal, labels),
                };
                let requirement = requirement.map_err(|e| e.at(format!("[require] `{key}`")))?;
                requirements.0.push((name.clone(), requirement));
            }
        }
        Ok(requirements)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn of(&self, name: &str) -> Option<&Requirement> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, requirement)| requirement)
    }

    /// A phrase for each requirement that the tolerances do not show to be met.
    pub fn shortfalls(&self, measured: &[Measured]) -> Vec<String> {
        let shortfall = |(name, requirement): &(String, Requirement)| {
            let phrase = match measured.iter().find(|field| field.name == *name) {
                Some(field) => requirement.shortfall(&field.tolerance)?,
                None => "has no tolerance".into(),
            };
            Some(format!("`{name}` {phrase}"))
        };
        self.0.iter().filter_map(shortfall).collect()
    }
}

impl Requirement {
    /// `None` where the tolerance meets it.
    pub fn shortfall(&self, tolerance: &Tolerance) -> Option<String> {
        match (self, tolerance) {
            (&Self::Between([least, most]), Tolerance::Interval { low, high, .. }) => {
                let mut phrases = Vec::new();
                if low.as_f64().is_none_or(|low| low > least) {
                    phrases.push(format!("holds down to {low}, and must reach {least}"));
                }
                if high.as_f64().is_none_or(|high| high < most) {
                    phrases.push(format!("holds up to {high}, and must reach {most}"));
                }
                (!phrases.is_empty()).then(|| phrases.join(", and "))
            }
            (Self::Options(options), Tolerance::Options { holds, .. }) => {
                let unmet: Vec<Value> =
                    options.iter().filter(|option| !holds.contains(option)).cloned().collect();
                (!unmet.is_empty())
                    .then(|| format!("does not hold at {}", text::brief(&unmet.into())))
            }
            _ => Some("has a tolerance of another type".into()),
        }
    }
}

fn no_such_tolerance(key: &str, space: &Space, movables: &[Movable]) -> Error {
    let field = space.fields().iter().find(|field| text::fold(&field.name) == text::fold(key));
    Error::input(match field.map(|field| &field.role) {
        Some(Role::Detail { of, .. }) => {
            format!("`{key}` has no tolerance of its own; `{of}` is tried over it")
        }
        Some(_) => format!("`{key}` is not moved, so it has no tolerance; give it a range"),
        None => {
            let names: Vec<&str> = movables.iter().map(|one| one.name.as_str()).collect();
            text::unknown("field", key, &names)
        }
    })
}

fn between(value: &Value, range: &Range) -> Result<Requirement> {
    let stated = match value {
        Value::Array(pair) if pair.len() == 2 => &pair[..],
        Value::Array(_) | Value::Object(_) => {
            refuse!("expected a number, or two as [low, high], not {}", text::brief(value))
        }
        single => std::slice::from_ref(single),
    };
    let [low, high] = ends(range);
    let mut required = [range.nominal; 2];
    for number in stated {
        let mut number = text::number(number)?;
        if range.wraps && range.contains(number) && !(low..=high).contains(&number) {
            number += (high - low) * (range.nominal - number).signum();
        }
        if !(low..=high).contains(&number) {
            refuse!(
                "{number} is outside the field's range, {low} to {high}; widen that to test it"
            );
        }
        if range.integer && number.fract() != 0.0 {
            refuse!("the field is a whole number, and {number} is not");
        }
        required = [required[0].min(number), required[1].max(number)];
    }
    Ok(Requirement::Between(required))
}

fn options(value: &Value, nominal: &Value, labels: &[Value]) -> Result<Requirement> {
    let word = |label: &Value| label.as_str().map_or_else(|| label.to_string(), String::from);
    let stated = match value {
        one if labels.contains(one) => std::slice::from_ref(one),
        Value::String(all) if all == "all" => labels,
        Value::Array(listed) if listed.is_empty() => refuse!("it lists nothing to require"),
        Value::Array(listed) => listed,
        one => std::slice::from_ref(one),
    };
    let mut required = Vec::new();
    for option in stated.iter().filter(|option| *option != nominal) {
        let is_meant = |label: &&Value| {
            word(label) == word(option) || (label.is_number() && label.as_f64() == option.as_f64())
        };
        let Some(label) = labels.iter().find(is_meant) else {
            let words: Vec<String> = labels.iter().map(word).collect();
            let words: Vec<&str> = words.iter().map(String::as_str).collect();
            refuse!("{}", text::unknown("choice", &word(option), &words));
        };
        required.push(label.clone());
    }
    Ok(Requirement::Options(required))
}
