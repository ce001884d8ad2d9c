//! Observations as users write them in JSON, and a native agent's actions on them.

use crate::spec::{AgentSettings, Edition};
use falter_agent::{Agent, Workspace};
use falter_core::{ActionSpace, Entry, Error, Interface, Result, Warning, refuse, text};
use serde_json::{Value, json};
use std::path::Path;

pub fn read_observations(path: &Path) -> Result<Vec<Value>> {
    let parsed = serde_json::from_str(&text::read(path)?)
        .map_err(|cause| Error::input(format!("this is not JSON: {cause}")));
    let file: Value = parsed.map_err(|e| e.at(path.display()))?;
    match file.get("observations").unwrap_or(&file) {
        Value::Array(observations) => Ok(observations.clone()),
        _ => refuse!("{}: expected a JSON array of observations", path.display()),
    }
}

pub fn flatten(value: &Value) -> Result<Vec<f64>> {
    match value {
        Value::Array(items) => Ok(items.iter().map(flatten).collect::<Result<Vec<_>>>()?.concat()),
        Value::Bool(flag) => Ok(vec![f64::from(*flag)]),
        number => Ok(vec![text::number(number)?]),
    }
}

/// The entries of the first observation. Those of a dict are in order of name, as in Gymnasium.
pub fn layout_of(first: &Value) -> Result<Vec<Entry>> {
    let size = |value| Ok(flatten(value).map_err(|cause| cause.at("observation 1"))?.len());
    let Value::Object(parts) = first else { return Ok(vec![Entry::plain(size(first)?)]) };
    let entries = parts.iter().map(|(key, value)| Ok(Entry::keyed(key, size(value)?)));
    let mut entries: Vec<Entry> = entries.collect::<Result<_>>()?;
    entries.sort_by(|a, b| a.key.cmp(&b.key));
    Ok(entries)
}

pub fn flat_observation(observation: &Value, layout: &[Entry]) -> Result<Vec<f64>> {
    let parts: Vec<&Value> = match observation {
        Value::Object(_) => layout
            .iter()
            .map(|entry| &observation[entry.key.as_deref().unwrap_or_default()])
            .collect(),
        flat => vec![flat],
    };
    let numbers = parts.into_iter().map(flatten).collect::<Result<Vec<_>>>()?.concat();
    if numbers.len() != layout.iter().map(|entry| entry.size).sum::<usize>() {
        refuse!(
            "it has {}, and the agent observes {}",
            text::counted(numbers.len() as u64, "number"),
            Entry::describe(layout)
        );
    }
    Ok(numbers)
}

/// The agent's action on each observation. Each begins an episode, unless they are `in_sequence`.
pub fn actions(
    agent: &Agent,
    settings: &AgentSettings,
    seed: u64,
    observations: &[Value],
    in_sequence: bool,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Value>> {
    let mut policy = agent.standalone()?;
    let mut layout = agent.entries();
    if let Some(first @ Value::Object(_)) = observations.first() {
        layout = layout_of(first)?;
        let interface =
            Interface { observation: layout.clone(), action: policy.action_space().clone() };
        policy = agent.bind(&interface, &settings.options(Edition::CURRENT), warnings)?;
    }
    let mut workspace = Workspace::default();
    let mut memory = [falter_agent::Memory::default()];
    let mut action = vec![0.0; policy.action_size()];
    let mut act = |index: u64, observation: &Value| {
        let numbers = flat_observation(observation, &layout)?;
        if index == 0 || !in_sequence {
            memory = [policy.begin(falter_core::episode_seed(seed, index))];
        }
        policy.act(&numbers, &mut memory, &mut action, &mut workspace);
        if action.iter().any(|value| value.is_nan()) {
            refuse!("the agent's action is not a number");
        }
        Ok(match policy.action_space() {
            ActionSpace::Discrete(_) => json!(action[0] as i64),
            ActionSpace::Box { .. } => json!(action),
            _ => action.iter().map(|&value| value as i64).collect(),
        })
    };
    (0..)
        .zip(observations)
        .map(|(index, observation)| {
            act(index, observation).map_err(|e| e.at(format!("observation {}", index + 1)))
        })
        .collect()
}
