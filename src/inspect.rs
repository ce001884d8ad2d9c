//! Describes an agent, and shows what it does with given observations.

use crate::testbed::load_agent;
use crate::{Host, Settings};
use falter_agent::{Agent, Loaded, Workspace};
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

/// Each observation is treated as the first of an episode.
pub fn inspect(settings: &Settings, observations: &[Value], host: &dyn Host) -> Result<Value> {
    let (loaded, sha256) = load_agent(settings)?.unzip();
    let mut warnings = Vec::new();
    let mut description = match loaded {
        None => host.inspect(settings, observations)?,
        Some(Loaded::Graph { reason, .. }) => {
            let actions = if observations.is_empty() {
                json!([])
            } else {
                host.inspect(settings, observations)?["actions"].take()
            };
            json!({"format": "ONNX", "runs": format!("in onnxruntime, since {reason}"), "actions": actions})
        }
        Some(Loaded::Native(agent)) => {
            let mut description = agent.describe();
            warnings.clone_from(&agent.warnings);
            description["actions"] = actions(&agent, settings, observations, &mut warnings)?.into();
            description
        }
    };
    description["sha256"] = json!(sha256);
    description["warnings"] = json!(warnings);
    Ok(description)
}

fn actions(
    agent: &Agent,
    settings: &Settings,
    observations: &[Value],
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Value>> {
    let (mut policy, mut entries) = (agent.standalone()?, agent.entries());
    if let Some(Value::Object(first)) = observations.first() {
        let entry = |(key, value): (&String, &Value)| Ok(Entry::keyed(key, flatten(value)?.len()));
        entries =
            first.iter().map(entry).collect::<Result<_>>().map_err(|e| e.at("observation 1"))?;
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        let interface =
            Interface { observation: entries.clone(), action: policy.action_space().clone() };
        policy = agent.bind(&interface, &settings.agent_options(), warnings)?;
    }
    let (mut workspace, mut action) = (Workspace::default(), vec![0.0; policy.action_size()]);
    let mut act = |index: u64, observation: &Value| {
        let parts: Vec<&Value> = match observation {
            Value::Object(_) => entries
                .iter()
                .map(|entry| &observation[entry.key.as_deref().unwrap_or_default()])
                .collect(),
            flat => vec![flat],
        };
        let numbers = parts.into_iter().map(flatten).collect::<Result<Vec<_>>>()?.concat();
        if numbers.len() != policy.observation_size() {
            refuse!(
                "it has {}, and the agent observes {}",
                text::counted(numbers.len() as u64, "number"),
                Entry::describe(&entries)
            );
        }
        let seed = falter_core::episode_seed(settings.seed.unwrap_or(0), index);
        policy.act(&numbers, &mut [policy.begin(seed)], &mut action, &mut workspace);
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

fn flatten(value: &Value) -> Result<Vec<f64>> {
    match value {
        Value::Array(items) => Ok(items.iter().map(flatten).collect::<Result<Vec<_>>>()?.concat()),
        Value::Bool(flag) => Ok(vec![f64::from(*flag)]),
        number => Ok(vec![text::number(number)?]),
    }
}
