//! `inspect`: describes an agent, shows what it does with given observations, and compares it with
//! another.

mod acting;
mod against;

pub use acting::read_observations;

use crate::command::Command;
use crate::engine::{StoredSpec, load_agent};
use crate::findings::Answer;
use crate::host::Host;
use crate::session::{Config, Context};
use crate::spec::{
    AgentSettings, Edition, Part, Parts, Role, Seed, Setting, Table, is_python_name, parts,
    shared_settings, without,
};
use clap::{Args, ValueHint};
use falter_agent::Loaded;
use falter_core::{Result, Warning, text};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::path::PathBuf;

pub struct Inspect;

parts! {
    pub struct Options {
        subject: Subject,
        other: Other,
        agent: AgentSettings,
        seed: Seed,
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Subject {
    /// An agent file or py:module:factory
    #[arg(value_name = "AGENT")]
    name: Option<String>,
    /// Act on each raw observation in this JSON array
    #[arg(long, value_name = "FILE")]
    observations: Option<PathBuf>,
    /// Treat them as the steps of one episode, and not each as a first step
    #[arg(long)]
    sequence: bool,
}

impl Part for Subject {
    const ROLE: Role = Role::Argument;
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Comparison")]
struct Other {
    /// Run this agent on the same episodes, and say how the two differ
    #[arg(long, value_name = "AGENT", value_hint = ValueHint::FilePath)]
    against: Option<String>,
    /// The other agent's observation statistics [default: found beside a zip]
    #[arg(long, value_name = "FILE")]
    against_vecnormalize: Option<PathBuf>,
    /// Which of the other agent's outputs is the action [default: by its name]
    #[arg(long, value_name = "OUTPUT")]
    against_action_output: Option<String>,
}

impl Part for Other {
    const ROLE: Role = Role::Argument;
}

impl Command for Inspect {
    const NAME: &str = "inspect";
    const ABOUT: &str =
        "Show what falter understands of an agent, or whether two are the same policy";
    type Options = Options;

    fn hidden() -> Vec<Setting> {
        without(shared_settings(), &Options::settings())
    }

    /// `falter.toml` describes its own agent, and not one that is named here.
    fn file(config: &Config, given: &Table) -> Option<PathBuf> {
        if given.contains_key("name") { config.named() } else { config.path() }
    }

    fn run(options: Options, _: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        let Options { subject, mut other, mut agent, seed } = options;
        if !context.spec().given.contains_key("against") {
            // The other agent of a config file is for `compare`.
            other = Other::default();
        }
        if subject.name.is_some() {
            context.warn_unused(|key| key == "agent", "beside the agent that is named");
            agent.agent = subject.name;
        }
        let observations =
            subject.observations.as_deref().map_or(Ok(Vec::new()), read_observations)?;
        context.host.add_module_folder(context.module_folder.as_deref());
        context.warn_unused(|key| key == "rescale_actions", "with no environment's bounds");
        agent.rescale_actions = None;
        if other.against.is_none() {
            let is_given = |key: &str| context.spec().given.contains_key(key);
            context.warn_unused(
                |key| key.starts_with("against") && is_given(key),
                "without --against",
            );
            if !observations.first().is_some_and(Value::is_object) {
                context.warn_unused(|key| key == "observation_keys", "without dict observations");
            }
            if !agent.stochastic && !is_python_name(agent.name()?) {
                context.warn_unused(|key| key == "seed", "without --stochastic or --against");
            }
            if observations.is_empty() {
                context.warn_unused(|key| key == "sequence", "without --observations");
            }
            let description =
                describe(&agent, seed.value(), &observations, subject.sequence, context.host)?;
            context.warn_all(text::from_stored::<Vec<Warning>>(description["warnings"].clone())?);
            let text = listing(&description);
            return Ok(Answer::new(description, text, ""));
        }

        let other = AgentSettings {
            agent: other.against,
            vecnormalize: other.against_vecnormalize,
            action_output: other.against_action_output,
            ..agent.clone()
        };
        let difference = against::compare([&agent, &other], &observations, seed.value(), context)?;
        let text = against::text(&difference, [agent.name()?, other.name()?]);
        let mut data = json!(difference);
        data["warnings"] = json!(context.warnings());
        Ok(Answer::new(data, text, ""))
    }
}

/// Each observation is treated as the first of an episode, unless they are `in_sequence`.
pub fn describe(
    settings: &AgentSettings,
    seed: u64,
    observations: &[Value],
    in_sequence: bool,
    host: &dyn Host,
) -> Result<Value> {
    let (loaded, sha256) = load_agent(settings, Edition::CURRENT)?.unzip();
    let mut warnings = loaded.as_ref().map_or(Vec::new(), |loaded| loaded.warnings().to_vec());
    let hosted_actions = || -> Result<Value> {
        Ok(match observations {
            [] => json!([]),
            _ if in_sequence => {
                host.play_agent(settings, seed, &[observations.to_vec()])?.concat().into()
            }
            _ => host.inspect_agent(settings, seed, observations)?["actions"].take(),
        })
    };
    let mut description = match loaded {
        None if in_sequence => {
            let mut description = host.inspect_agent(settings, seed, &[])?;
            description["actions"] = hosted_actions()?;
            description
        }
        None => host.inspect_agent(settings, seed, observations)?,
        Some(Loaded::Graph { reason, wiring, .. }) => json!({
            "format": "ONNX",
            "runs": format!("in onnxruntime, since it has {reason}"),
            "action_output": wiring.action,
            "actions": hosted_actions()?,
        }),
        Some(Loaded::Native(agent)) => {
            let mut description = agent.describe();
            let actions =
                acting::actions(&agent, settings, seed, observations, in_sequence, &mut warnings);
            description["actions"] = actions?.into();
            description
        }
    };
    let metadata = falter_agent::metadata(settings.name()?.as_ref())?;
    if !metadata.is_empty() {
        description["metadata"] = json!(metadata);
    }
    description["sha256"] = json!(sha256);
    description["warnings"] = json!(warnings);
    Ok(description)
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => "none".into(),
        Value::Array(items) if items.iter().all(Value::is_string) => {
            items.iter().map(plain).collect::<Vec<_>>().join(", ")
        }
        // The values of an exporter's metadata are long.
        Value::Object(entries) => entries.keys().cloned().collect::<Vec<_>>().join(", "),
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
