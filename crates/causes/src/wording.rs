//! A region in words, with the user's own field names and units.

use crate::naming::listed_values;
use crate::{Bound, End, Quantity, Region, Test};
use falter_core::Space;
use falter_core::space::Form;
use serde_json::Value;

impl Region {
    /// Such as "friction is under 0.21 and speed is over 0.9".
    pub fn text(&self, space: &Space) -> String {
        let phrases: Vec<String> = self.bounds.iter().map(|bound| bound.text(space)).collect();
        let conditions = joined(&phrases, "and");
        let Some((weights, over)) = &self.slant else { return conditions };
        // A sum whose weights are all negative reads better turned round.
        let sign = if weights.iter().all(|(_, weight)| *weight < 0.0) { -1.0 } else { 1.0 };
        let mut sum = String::new();
        for (quantity, weight) in weights {
            sum += match (sum.is_empty(), sign * weight < 0.0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            if weight.abs() != 1.0 {
                sum += &format!("{} × ", number(weight.abs()));
            }
            sum += &quantity.name(space);
        }
        let side = if sign < 0.0 { "under" } else { "over" };
        format!("{conditions}, together (the edge is near {sum} {side} {})", number(sign * over))
    }
}

impl Quantity {
    /// What each value of a choice or of a member stands for. A number has none.
    pub fn options(self, space: &Space) -> Vec<String> {
        let Some(field) = self.field(space) else { return Vec::new() };
        match self {
            Self::Choice(_) => listed_values(field).iter().map(label).collect(),
            Self::Member(slot) => {
                let member = label(&listed_values(field)[slot - field.slots.start]);
                vec![format!("lacks {member}"), format!("has {member}")]
            }
            _ => Vec::new(),
        }
    }
}

impl Bound {
    pub fn text(&self, space: &Space) -> String {
        let name = self.quantity.name(space);
        match &self.test {
            &Test::Within { low, high, open } => self.range_text(&name, low, high, open, space),
            Test::OneOf(places) => self.options_text(&name, places, space),
        }
    }

    fn range_text(
        &self,
        name: &str,
        low: f64,
        high: f64,
        open: Option<End>,
        space: &Space,
    ) -> String {
        let range = self.quantity.range(space);
        let is_integer = range.is_some_and(|range| range.integer);
        let free_end = match range {
            Some(range) if range.wraps => None,
            Some(range) if low <= range.low => Some(End::Low),
            Some(range) if high >= range.high => Some(End::High),
            _ => open,
        };
        let from = number(low);
        let to = number(high);
        let extent = match free_end {
            _ if low == high && open.is_none() => from,
            Some(End::Low) if is_integer => format!("{to} or less"),
            Some(End::High) if is_integer => format!("{from} or more"),
            Some(End::Low) => format!("under {to}"),
            Some(End::High) => format!("over {from}"),
            None if low > high => format!("over {from} or under {to}"),
            None => format!("between {from} and {to}"),
        };
        let is_feature = matches!(self.quantity, Quantity::Feature(_));
        let suffix = space.feature_unit(name).filter(|_| is_feature).and_then(|unit| unit.suffix);
        if let (Quantity::Feature(column), Some(end)) = (self.quantity, free_end)
            && let Form::Feature([when_low, when_high]) = space.columns(0)[column].form
        {
            let meaning = if end == End::Low { when_low } else { when_high };
            return suffix.map_or(meaning.into(), |suffix| format!("{meaning} ({extent}{suffix})"));
        }
        format!("{name} is {extent}{}", suffix.unwrap_or_default())
    }

    fn options_text(&self, name: &str, places: &[usize], space: &Space) -> String {
        let Some(field) = self.quantity.field(space) else { return name.into() };
        let values = listed_values(field);
        if let Quantity::Member(slot) = self.quantity {
            let verb = if places.contains(&1) { "has" } else { "lacks" };
            return format!("{name} {verb} {}", label(&values[slot - field.slots.start]));
        }
        let labels = |wanted: bool| -> Vec<String> {
            let chosen = (0..values.len()).filter(|place| places.contains(place) == wanted);
            chosen.map(|place| label(&values[place])).collect()
        };
        if places.len() > 3 && 2 * places.len() > values.len() {
            format!("{name} is anything but {}", joined(&labels(false), "or"))
        } else {
            format!("{name} is {}", joined(&labels(true), "or"))
        }
    }
}

fn label(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn number(value: f64) -> String {
    if value != 0.0 && !(1e-4..1e9).contains(&value.abs()) {
        format!("{value:e}")
    } else {
        (value + 0.0).to_string()
    }
}

/// Such as "a, b and c".
fn joined(phrases: &[String], conjunction: &str) -> String {
    match phrases {
        [] => String::new(),
        [only] => only.clone(),
        [rest @ .., last] => format!("{} {conjunction} {last}", rest.join(", ")),
    }
}
