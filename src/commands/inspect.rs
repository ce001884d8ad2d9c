//! `inspect`: describes an agent, and shows what it does with given observations.

use crate::command::Command;
use crate::engine::{StoredSpec, load_agent};
use crate::findings::Answer;
use crate::host::Host;
use crate::session::{Config, Context};
use crate::spec::{
    AgentSettings, Edition, Part, Parts, Role, Seed, Setting, Table, parts, shared_settings,
    without,
};
use clap::Args;
use falter_agent::{Agent, Loaded, Workspace};
use falter_core::{ActionSpace, Entry, Error, Interface, Result, Warning, refuse, text};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

pub struct Inspect;

parts! {
    pub struct Options {
        subject: Subject,
        agent: AgentSettings,
        seed: Seed,
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Subject {
    /// A Stable-Baselines3 zip, an ONNX file or py:module:factory
    #[arg(value_name = "AGENT")]
    name: Option<String>,
    /// Act on each raw observation in this JSON array
    #[arg(long, value_name = "FILE")]
    observations: Option<PathBuf>,
}

impl Part for Subject {
    const ROLE: Role = Role::Argument;
}

impl Command for Inspect {
    const NAME: &str = "inspect";
    const ABOUT: &str = "Show what falter understands of an agent";
    type Options = Options;

    fn hidden() -> Vec<Setting> {
        without(shared_settings(), &Options::settings())
    }

    /// `falter.toml` describes its own agent, and not one that is named here.
    fn file(config: &Config, given: &Table) -> Option<PathBuf> {
        if given.contains_key("name") { config.named() } else { config.path() }
    }

    fn run(options: Options, _: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        let Options { subject, mut agent, seed } = options;
        if subject.name.is_some() {
            context.warn_unused(|key| key == "agent", "beside the agent that is named");
            agent.agent = subject.name;
        }
        let observations =
            subject.observations.as_deref().map_or(Ok(Vec::new()), read_observations)?;
        context.host.add_module_folder(context.module_folder.as_deref());
        let description = describe(&agent, seed.value(), &observations, context.host)?;
        context.warn_all(text::from_stored::<Vec<Warning>>(description["warnings"].clone())?);
        let text = listing(&description);
        Ok(Answer::new(description, text, ""))
    }
}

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
pub fn describe(
    settings: &AgentSettings,
    seed: u64,
    observations: &[Value],
    host: &dyn Host,
) -> Result<Value> {
    let (loaded, sha256) = load_agent(settings, Edition::CURRENT)?.unzip();
    let mut warnings = loaded.as_ref().map_or(Vec::new(), |loaded| loaded.warnings().to_vec());
    let mut description = match loaded {
        None => host.inspect_agent(settings, seed, observations)?,
        Some(Loaded::Graph { reason, .. }) => {
            let actions = if observations.is_empty() {
                json!([])
            } else {
                host.inspect_agent(settings, seed, observations)?["actions"].take()
            };
            json!({"format": "ONNX", "runs": format!("in onnxruntime, since {reason}"), "actions": actions})
        }
        Some(Loaded::Native(agent)) => {
            let mut description = agent.describe();
            description["actions"] =
                actions(&agent, settings, seed, observations, &mut warnings)?.into();
            description
        }
    };
    description["sha256"] = json!(sha256);
    description["warnings"] = json!(warnings);
    Ok(description)
}

fn actions(
    agent: &Agent,
    settings: &AgentSettings,
    seed: u64,
    observations: &[Value],
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Value>> {
    let mut policy = agent.standalone()?;
    let mut entries = agent.entries();
    if let Some(Value::Object(first)) = observations.first() {
        let entry = |(key, value): (&String, &Value)| Ok(Entry::keyed(key, flatten(value)?.len()));
        entries =
            first.iter().map(entry).collect::<Result<_>>().map_err(|e| e.at("observation 1"))?;
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        let interface =
            Interface { observation: entries.clone(), action: policy.action_space().clone() };
        policy = agent.bind(&interface, &settings.options(Edition::CURRENT), warnings)?;
    }
    let mut workspace = Workspace::default();
    let mut action = vec![0.0; policy.action_size()];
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
        let seed = falter_core::episode_seed(seed, index);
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

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => "none".into(),
        Value::Array(items) if items.iter().all(Value::is_string) => {
            items.iter().map(plain).collect::<Vec<_>>().join(", ")
        }
        other => other.to_string(),
    }
}

fn listing(description: &Value) -> String {
    let entries = description
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, value)| *key != "warnings" && **value != json!([]));
    entries
        .map(|(key, value)| format!("{:<15}{}", key.replace('_', " "), plain(value)))
        .collect::<Vec<_>>()
        .join("\n")
}
