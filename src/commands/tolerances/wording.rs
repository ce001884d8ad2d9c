//! A tolerance in words, for the terminal and the report alike.

use falter_core::text::rounded;
use falter_triage::tolerance::{Measured, Tolerance, Tried};
use serde_json::Value;

/// The most options that are named in a row.
const NAMED: usize = 5;
const SIGNIFICANT_DIGITS: i32 = 5;

pub fn shown(value: &Value) -> String {
    match (value, value.as_f64()) {
        (Value::String(word), _) => word.clone(),
        (_, Some(number)) if value.is_f64() && number != 0.0 => {
            let magnitude = number.abs().log10().floor() as i32;
            rounded(number, (SIGNIFICANT_DIGITS - 1 - magnitude).max(2)).to_string()
        }
        (_, Some(0.0)) => "0".into(),
        _ => value.to_string(),
    }
}

pub fn nominal_of(field: &Measured) -> &Value {
    let (Tolerance::Interval { nominal, .. } | Tolerance::Options { nominal, .. }) =
        &field.tolerance;
    nominal
}

/// Such as "0.31 to 1.5", or "8 of 11 others".
pub fn held(field: &Measured) -> String {
    match &field.tolerance {
        Tolerance::Interval { low, high, .. } if low == high => format!("{} only", shown(low)),
        Tolerance::Interval { low, high, .. } => format!("{} to {}", shown(low), shown(high)),
        Tolerance::Options { holds, fails, untried, .. } => {
            let share = format!("{} of {} others", holds.len(), holds.len() + fails.len());
            match untried.len() {
                0 => share,
                untried => format!("{share}, with {untried} untried"),
            }
        }
    }
}

/// The nearest values that do not hold, if there are any.
pub fn fails_at(field: &Measured) -> Option<String> {
    let limits = field.limits();
    let named = |tried: &&Tried| match tried.failures {
        0 => format!("{} (an error)", shown(&tried.value)),
        _ => shown(&tried.value),
    };
    let mut text = limits.iter().take(NAMED).map(named).collect::<Vec<_>>().join(", ");
    if limits.len() > NAMED {
        text += &format!(" and {} more", limits.len() - NAMED);
    }
    (!limits.is_empty()).then_some(text)
}
