//! One entry of `[disturb]`, joined with the defaults of the disturbance that it names.

use super::applicable;
use super::fields::{
    SPREAD_KEYS, Table, choice_field, favour_nominal, nominal_choice, number_field,
};
use crate::catalogue::BuiltIn;
use crate::setup::{Edge, Window};
use crate::{Disturbance, Offer};
use falter_core::space::{Curve, Domain, Field};
use falter_core::{Error, Result, refuse, text};
use serde_json::{Map, Value};

const OTHER_KEYS: [&str; 12] = [
    // Limits it to these positions of the observation or the action, or to these keys of a dict.
    "on",
    // It begins to act once this many steps have passed. A range makes that a field.
    "start",
    // It stops once this many steps have passed. A range makes that a field.
    "stop",
    // In place of `stop`, the number of steps for which it acts. A range makes that a field.
    "duration",
    // Makes it vary in time. It is a count of points spread evenly over the window, or else over
    // the step limit, or a list of their steps.
    "curve",
    "nominal",
    "decimals",
    // For a choice such as `stuck_sensor`, the options to draw from, which may include "none".
    "choices",
    "weights",
    "type",
    "subset_of",
    // A disturbance of your own, as `py:module:Class` or `py:module:function`.
    "use",
];

/// Who applies a disturbance.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    BuiltIn(BuiltIn),
    Environment,
    User,
}

impl Source {
    pub fn of(name: &str, offer: &Offer) -> Option<Self> {
        if offer.disturbances.contains_key(name) {
            return Some(Self::Environment);
        }
        BuiltIn::named(name).map(Self::BuiltIn)
    }
}

pub(super) struct Entry {
    pub name: String,
    source: Source,
    /// What the user wrote, as a table.
    stated: Table,
    /// The default declaration.
    offered: Value,
    on: Option<Vec<usize>>,
}

impl Entry {
    pub fn new(name: &str, stated: &Value, offer: &Offer) -> Result<Self> {
        let mut stated = as_table(stated)?;
        let source = match stated.remove("use") {
            Some(_) => Source::User,
            None => Source::of(name, offer).unwrap_or(Source::Environment),
        };
        let mut on = None;
        let offered = match (source, stated.remove("on")) {
            (Source::BuiltIn(built_in), limit) => {
                let misfit = |reason: String| {
                    let others = applicable(offer).join(", ");
                    Error::input(format!(
                        "it does not apply to this environment: {reason}. These do: {others}"
                    ))
                };
                let possible = built_in.entries(offer).map_err(misfit)?;
                on = limit
                    .map(|limit| limited_entries(&limit, built_in, &possible, offer))
                    .transpose()
                    .map_err(|cause| cause.at("`on`"))?;
                built_in.offered(offer, on.as_ref().unwrap_or(&possible)).map_err(misfit)?
            }
            (_, Some(_)) => {
                refuse!("`on` is for the ready-made disturbances of observations and actions")
            }
            (Source::Environment, None) => {
                offer.disturbances.get(name).cloned().unwrap_or_default()
            }
            (Source::User, None) => own_defaults(&stated)?,
        };
        Ok(Self { name: name.into(), source, stated, offered, on })
    }

    /// The names that it takes in a scenario, in lower case.
    pub fn field_names(&self) -> Vec<String> {
        let details = self.offered["details"].as_object().into_iter().flat_map(Map::keys);
        let edges = ["start", "stop", "duration"]
            .into_iter()
            .filter(|edge| self.stated.get(*edge).is_some_and(Value::is_object))
            .map(|edge| format!("{}_{edge}", self.name));
        let names = [self.name.clone()].into_iter().chain(details.cloned()).chain(edges);
        names.map(|name| text::fold(&name)).collect()
    }

    /// `request` is the whole table, which may set its details. It is one of `count` disturbances.
    pub fn resolve(mut self, request: &Table, offer: &Offer, count: usize) -> Result<Disturbance> {
        let mut details = Table::new();
        for (name, offered) in self.offered["details"].as_object().into_iter().flatten() {
            let stated = text::lookup(request, name).map_or_else(|| Ok(Table::new()), as_table);
            let detail = stated.and_then(|stated| number_field(offered, stated));
            details.insert(name.clone(), detail.map_err(|e| e.at(format!("`{name}`")))?.into());
        }
        let window = self.take_window(&mut details, offer)?;
        let moment = self.offered["moment"].as_str().map(String::from);
        let varies_in_time = !window.is_whole() || self.stated.contains_key("curve");
        match &moment {
            Some(moment) if varies_in_time => {
                refuse!("it acts once, so it takes no window or curve; set `{moment}`")
            }
            _ if varies_in_time && self.offered["constant"] == true => {
                refuse!("it holds for a whole episode, so it takes no window or curve")
            }
            _ => {}
        }
        let has_default_distribution = self.source != Source::User
            && !SPREAD_KEYS
                .iter()
                .chain(&["choices", "weights"])
                .any(|key| self.stated.contains_key(*key));
        let (field, off) = if self.offered.get("choices").is_some() {
            let field = choice_field(
                &self.offered,
                self.stated,
                has_default_distribution.then_some(count),
            )?;
            (field, nominal_choice(&self.offered))
        } else {
            let mut field = number_field(&self.offered, self.stated)?;
            if has_default_distribution {
                favour_nominal(&mut field, count);
            }
            (field, self.offered["nominal"].clone())
        };
        let disturbance = Disturbance {
            name: self.name,
            field,
            off,
            is_external: !matches!(self.source, Source::BuiltIn(_)),
            has_default_distribution,
            about: self.offered["about"].as_str().unwrap_or_default().into(),
            least: self.offered["least"].as_f64(),
            most: self.offered["most"].as_f64(),
            on: self.on,
            details,
            moment,
            window,
        };
        let has_end = disturbance.window.stop.is_some() || disturbance.window.duration.is_some();
        if disturbance.fields()?[0].curve == Some(Curve::Even)
            && !has_end
            && offer.max_steps.is_none()
        {
            refuse!(
                "the episode has no step limit to spread a curve over; list the steps, as `curve = [0, 50, 100]`"
            );
        }
        Ok(disturbance)
    }

    /// Takes the window's keys. An edge that varies becomes a detail, nominal at the longest window.
    fn take_window(&mut self, details: &mut Table, offer: &Offer) -> Result<Window> {
        let mut take = |key: &str| -> Result<Option<(Edge, f64, f64)>> {
            let Some(stated) = self.stated.remove(key) else { return Ok(None) };
            let Value::Object(mut declaration) = stated else {
                let steps = text::number(&stated)
                    .ok()
                    .filter(|steps| *steps >= 0.0 && steps.fract() == 0.0);
                let Some(steps) = steps else {
                    refuse!(
                        "`{key}` is a whole number of steps or a range of them, not {}",
                        text::brief(&stated)
                    );
                };
                return Ok(Some((Edge::Steps(steps as u64), steps, steps)));
            };
            declaration.insert("type".into(), "integer".into());
            let field = Field::declared(key, &declaration.clone().into())
                .map_err(|e| e.at(format!("`{key}`")))?;
            let range = match &field.domain {
                Domain::Number(range) if range.low >= 0.0 => range,
                _ => refuse!("`{key}` is one range of steps, from 0 up"),
            };
            declaration
                .entry("nominal")
                .or_insert(if key == "start" { range.low } else { range.high }.into());
            let name = format!("{}_{key}", self.name);
            details.insert(name.clone(), declaration.into());
            Ok(Some((Edge::Detail(name), range.low, range.high)))
        };
        let start = take("start")?;
        let stop = take("stop")?;
        let duration = take("duration")?;
        let earliest = start.as_ref().map_or(0.0, |(_, low, _)| *low);
        match (&stop, &duration) {
            (Some(_), Some(_)) => refuse!("give `stop` or `duration`, not both"),
            (Some((_, _, latest)), _) if *latest <= earliest => {
                refuse!("`stop` ({latest}) is not after `start` ({earliest})")
            }
            (_, Some((_, _, longest))) if *longest == 0.0 => {
                refuse!("`duration` is 0, so it would never act")
            }
            _ => {}
        }
        if let Some(limit) = offer.max_steps.filter(|&limit| earliest >= limit as f64) {
            refuse!(
                "`start` ({earliest}) is past the episode's {limit} steps, so it would never act"
            );
        }
        let edge = |taken: Option<(Edge, f64, f64)>| taken.map(|(edge, ..)| edge);
        Ok(Window { start: edge(start), stop: edge(stop), duration: edge(duration) })
    }
}

/// An entry in any of its forms as a table with known keys.
fn as_table(stated: &Value) -> Result<Table> {
    let entries = match stated {
        Value::Object(entries) => entries,
        Value::Bool(true) | Value::Null => return Ok(Table::new()),
        Value::Array(_) | Value::Bool(false) => {
            refuse!(
                "expected a value to hold, or a table such as {{ low = 0, high = 1 }}, not {}",
                text::brief(stated)
            )
        }
        fixed => return Ok(Table::from_iter([("value".to_string(), fixed.clone())])),
    };
    let known = [&SPREAD_KEYS[..], &OTHER_KEYS].concat();
    let mut table = Table::new();
    for (key, value) in entries {
        if !known.contains(&text::fold(key).as_str()) {
            refuse!("{}", text::unknown("key", key, &known));
        }
        table.insert(text::fold(key), value.clone());
    }
    Ok(table)
}

/// The defaults of a user's own disturbance, which are only its type and its nominal value.
fn own_defaults(stated: &Table) -> Result<Value> {
    let kept = ["type", "choices", "nominal"];
    let mut offered: Table =
        stated.clone().into_iter().filter(|(key, _)| kept.contains(&key.as_str())).collect();
    if stated.contains_key("subset_of") {
        refuse!("a disturbance is a number, a vector or a choice");
    }
    if !offered.contains_key("choices") && !offered.contains_key("nominal") {
        let bound = |key: &str| stated.get(key).and_then(Value::as_f64).unwrap_or(0.0);
        if bound("low") > 0.0 || bound("high") < 0.0 {
            refuse!("it needs `nominal`, the value at which it does nothing");
        }
        offered.insert("nominal".into(), 0.into());
    }
    Ok(offered.into())
}

/// Reads `on`: positions in the flattened observation or action, or keys of a dict.
fn limited_entries(
    limit: &Value,
    built_in: BuiltIn,
    possible: &[usize],
    offer: &Offer,
) -> Result<Vec<usize>> {
    let what = if built_in.is_on_actions() { "action" } else { "observation" };
    let target = built_in.target(offer);
    let size = target.map_or(0, |shape| shape.size());
    let keys = target.map(|shape| shape.keys()).unwrap_or_default();
    let mut entries = Vec::new();
    for item in limit.as_array().map_or(std::slice::from_ref(limit), Vec::as_slice) {
        match (item.as_u64(), item.as_str()) {
            (Some(entry), _) if (entry as usize) < size => entries.push(entry as usize),
            (_, Some(name)) if !keys.is_empty() => {
                match keys.iter().find(|(key, _)| *key == name) {
                    Some((_, positions)) => entries.extend(positions.clone()),
                    None => {
                        let names: Vec<&str> = keys.iter().map(|(key, _)| *key).collect();
                        refuse!("{}", text::unknown("key", name, &names));
                    }
                }
            }
            _ => refuse!(
                "the {what} has the entries 0 to {}, and not {}",
                size - 1,
                text::brief(item)
            ),
        }
    }
    entries.sort_unstable();
    entries.dedup();
    match entries.iter().find(|entry| possible.binary_search(entry).is_err()) {
        Some(entry) => refuse!("entry {entry} of the {what} is discrete"),
        None if entries.is_empty() => refuse!("it lists no entry"),
        None => Ok(entries),
    }
}
