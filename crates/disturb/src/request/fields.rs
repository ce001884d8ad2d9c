//! The field of a disturbance, declared as under `[space]`, from what was stated and what was offered.

use falter_core::space::Field;
use falter_core::{Error, Result, refuse, text};
use serde_json::{Map, Value, json};

pub(super) type Table = Map<String, Value>;

/// The keys that say how a number is drawn. With none of them, the default distribution holds.
pub(super) const SPREAD_KEYS: [&str; 7] = [
    "low",
    "high",
    "distribution",
    "mean",
    "sd",
    "nominal_share",
    // Holds it fixed at this value, where the entry has other keys too.
    "value",
];
/// The keys of an offer that declare its field. The others describe the disturbance.
const FIELD_KEYS: [&str; 6] = ["type", "low", "high", "nominal", "choices", "decimals"];

/// Under the default distributions, about this many disturbances are off nominal in one scenario. Real
/// faults come a few at a time, and a scenario with all of them at once would teach nothing.
const USUALLY_ACTIVE: f64 = 1.5;
/// The greatest default chance that a number is off nominal, and that a part is broken outright.
const MOST_ACTIVE: f64 = 0.75;
const MOST_BROKEN: f64 = 0.25;

/// The declaration of a number: what the user stated, over the default range.
pub(super) fn number_field(offered: &Value, mut stated: Table) -> Result<Table> {
    let defaults = offered.as_object().into_iter().flatten();
    let mut field: Table = defaults
        .filter(|(key, _)| FIELD_KEYS.contains(&key.as_str()))
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect();
    let offered_type = offered["type"].as_str().unwrap_or("real");
    if stated.contains_key("choices") || stated.contains_key("subset_of") {
        refuse!("it is a number; give `low` and `high`, or one value to hold");
    }
    // Whole numbers are real too, but a delay cannot be made a fraction of a step.
    if offered_type == "integer" {
        stated.remove("type");
    }
    if let Some(value) = stated.remove("value") {
        if SPREAD_KEYS.iter().any(|key| stated.contains_key(*key)) {
            refuse!("give `value` to hold it fixed, or a range, not both");
        }
        let value = text::number(&value)?;
        stated.extend([("low".into(), value.into()), ("high".into(), value.into())]);
    }
    if stated.contains_key("low") || stated.contains_key("high") {
        field.remove("decimals");
        // Part of a circle has two real ends, and a user's range for a direction is seldom all of it.
        if offered_type == "angle" {
            field.remove("type");
        }
    }
    let has_own_nominal = stated.contains_key("nominal");
    field.extend(stated);
    let is_vector = |key: &str| field.get(key).is_some_and(Value::is_array);
    if offered.get("low").is_some_and(Value::is_number)
        && !field.contains_key("curve")
        && (is_vector("low") || is_vector("high"))
    {
        refuse!(
            "it is one number, so `low` and `high` are too; for one that varies in time, add `curve`"
        );
    }
    check_limits(&field, offered)?;
    let bound = |key: &str| field.get(key).and_then(|bound| text::number(bound).ok());
    if let (Some(low), Some(high), Some(nominal)) = (bound("low"), bound("high"), bound("nominal"))
        && (!has_own_nominal || low == high)
    {
        field.insert("nominal".into(), nominal.max(low).min(high).into());
    }
    Field::declared("", &field.clone().into())?;
    Ok(field)
}

/// Refuses bounds that mean nothing, such as a delay under 0 or a chance over 1.
fn check_limits(field: &Table, offered: &Value) -> Result<()> {
    let bounds = ["low", "high"].into_iter().filter_map(|key| field.get(key));
    let numbers = bounds
        .flat_map(|bound| bound.as_array().map_or(std::slice::from_ref(bound), Vec::as_slice));
    for number in numbers.filter_map(|number| text::number(number).ok()) {
        if let Some(least) = offered["least"].as_f64().filter(|&least| number < least) {
            refuse!("it cannot be under {least}, and {number} is");
        }
        if let Some(most) = offered["most"].as_f64().filter(|&most| number > most) {
            refuse!("it cannot be over {most}, and {number} is");
        }
        if offered["type"] == "integer" && number.fract() != 0.0 {
            refuse!("it is a whole number, and {number} is not");
        }
    }
    Ok(())
}

/// The default distribution of a number: often exactly nominal, and else likelier near it.
pub(super) fn favour_nominal(field: &mut Table, count: usize) {
    let active = (USUALLY_ACTIVE / count as f64).min(MOST_ACTIVE);
    field.insert("distribution".into(), "triangular".into());
    field.insert("nominal_share".into(), text::rounded(1.0 - active, 2).into());
    let bound = |key: &str| field.get(key).and_then(Value::as_f64);
    if let (Some(low), Some(high)) = (bound("low"), bound("high"))
        && field.get("type").is_none_or(|kind| kind != "integer")
    {
        // Two hundred steps across the range are finer than any real system is known.
        let decimals = libm::log10(200.0 / (high - low)).ceil().clamp(0.0, 15.0);
        field.entry("decimals").or_insert((decimals as u8).into());
    }
}

pub(super) fn nominal_choice(offered: &Value) -> Value {
    offered.get("nominal").unwrap_or(&offered["choices"][0]).clone()
}

/// The declaration of a choice. The nominal one is always among the options, if only with no
/// weight, so that the disturbance can be switched off. `default_among` is the number of
/// disturbances, where the default weights hold.
pub(super) fn choice_field(
    offered: &Value,
    mut stated: Table,
    default_among: Option<usize>,
) -> Result<Table> {
    let possible = offered["choices"].as_array().cloned().unwrap_or_default();
    let off = nominal_choice(offered);
    let fixed = stated.remove("value");
    let listed = match (&fixed, stated.remove("choices")) {
        (Some(value), _) => vec![value.clone()],
        (None, Some(Value::Array(listed))) => listed,
        (None, Some(other)) => refuse!("`choices` is a list, not {}", text::brief(&other)),
        (None, None) => possible.clone(),
    };
    let find = |choice: &Value| {
        let is_same = |option: &&Value| {
            *option == choice
                || (option.is_number() && option.as_f64() == text::number(choice).ok())
        };
        match possible.iter().find(is_same) {
            Some(option) => Ok(option.clone()),
            None if choice.is_null() => Ok(off.clone()),
            None => {
                let labels: Vec<String> = possible.iter().map(label).collect();
                let labels: Vec<&str> = labels.iter().map(String::as_str).collect();
                refuse!("{}", text::unknown("choice", &label(choice), &labels))
            }
        }
    };
    let mut options: Vec<Value> = listed.iter().map(find).collect::<Result<_>>()?;
    let mut weights: Vec<f64> = match (stated.remove("weights"), default_among) {
        (Some(weights), _) => serde_json::from_value(weights)
            .map_err(|_| Error::input("`weights` is a list of numbers"))?,
        (None, Some(count)) => {
            let broken = (USUALLY_ACTIVE / count as f64).min(MOST_BROKEN);
            let nominal_weight =
                ((options.len() - 1) as f64 * (1.0 - broken) / broken).round().max(1.0);
            options.iter().map(|option| if *option == off { nominal_weight } else { 1.0 }).collect()
        }
        (None, None) => vec![1.0; options.len()],
    };
    let nominal = match (stated.remove("nominal"), &options[..]) {
        (_, [only]) => only.clone(),
        (Some(nominal), _) => find(&nominal)?,
        (None, _) => off.clone(),
    };
    stated.remove("type");
    if let Some(key) = stated.keys().next() {
        refuse!("it is a choice, so it takes `choices` and `weights`, and no `{key}`");
    }
    if !options.contains(&off) {
        options.insert(0, off);
        weights.insert(0, 0.0);
    }
    Ok(Table::from_iter([
        ("choices".to_string(), json!(options)),
        ("weights".to_string(), json!(weights)),
        ("nominal".to_string(), nominal),
    ]))
}

fn label(choice: &Value) -> String {
    choice.as_str().map_or_else(|| choice.to_string(), String::from)
}
