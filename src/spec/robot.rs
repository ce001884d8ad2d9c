//! The settings of a `mujoco:` environment: its `[robot]` table, its deploy config and its commands.

use super::part::{Part, Parts, Role, Table};
use clap::Args;
use falter_core::{Result, refuse, text};
use falter_robot::deploy::{self, Deploy};
use falter_robot::{COMMANDS, PREFIX, RobotTable};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

/// The scene that an environment's name stands for, if it is one.
pub fn scene_of(env: &str) -> Option<&Path> {
    env.strip_prefix(PREFIX).map(Path::new)
}

#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DeployConfig {
    /// A robot's deploy config, from unitree_rl_gym or unitree_rl_lab, which fills in [robot]
    #[arg(long, value_name = "FILE")]
    pub deploy: Option<PathBuf>,
}

impl Part for DeployConfig {
    /// A run keeps what the file says, as `[robot]` and `[space]`, and so needs it no longer.
    const ROLE: Role = Role::Local;
}

/// The `[robot]` and `[space]` entries that a deploy config stands for, or else the metadata of
/// the agent's file. `settings` are all that the command has from elsewhere.
pub fn implied_by_deploy(settings: &Table, is_from_stored_test: bool) -> Result<Table> {
    let text_of = |key: &str| settings.get(key).and_then(Value::as_str);
    let path = DeployConfig::take(settings)?.deploy;
    if text_of("env").and_then(scene_of).is_none() {
        if path.is_some() {
            refuse!("a deploy config is for a robot; name its scene with --env {PREFIX}scene.xml");
        }
        return Ok(Table::new());
    }
    let config = match (path, text_of("agent").map(Path::new)) {
        (Some(path), _) => Some(deploy::read(&path)?),
        // A stored test has its wiring already, and a new agent is tested under that same one.
        (None, Some(agent)) if agent.is_file() && !is_from_stored_test => from_metadata(agent)?,
        _ => None,
    };
    let Some(config) = config else { return Ok(Table::new()) };
    let has_observation = settings
        .get("robot")
        .and_then(Value::as_object)
        .and_then(|own| text::lookup(own, "observation"));
    let robot = config.table(has_observation.is_some())?.entries();
    let ranges = COMMANDS.iter().zip(config.command_ranges).filter_map(|((name, _), range)| {
        range.map(|[low, high]| (name.to_string(), json!({"low": low, "high": high})))
    });
    Ok(Table::from_iter([
        ("robot".into(), robot.into()),
        ("space".into(), ranges.collect::<Table>().into()),
    ]))
}

fn from_metadata(agent: &Path) -> Result<Option<Deploy>> {
    deploy::from_metadata(&falter_agent::metadata(agent)?)
        .map_err(|cause| cause.at(agent.display()))
}

/// A key of the user's may be spelt in another letter case than the config's, and is the later one.
pub fn read_table(entries: &Table) -> Result<RobotTable> {
    let folded = entries.iter().map(|(key, value)| (text::fold(key), value.clone()));
    RobotTable::parse(&folded.collect::<Table>().into())
}

/// The fields of a robot's `[space]`, with the nominal value and the route of each command.
pub fn command_fields(space: &Table) -> Result<Table> {
    let mut fields = Table::new();
    for (name, declared) in space {
        let command = COMMANDS.iter().find(|(command, _)| command == name);
        let mut field = match (command, declared) {
            (Some(_), Value::Number(fixed)) => json!({"low": fixed, "high": fixed}),
            _ => declared.clone(),
        };
        match (command, field.as_object_mut()) {
            (Some((_, usual)), Some(entries)) => complete_command(entries, *usual),
            (None, Some(entries)) if !is_users_own(entries) => {
                let unknown = text::unknown("command", name, &COMMANDS.map(|(name, _)| name));
                refuse!("[space] of a robot: {unknown}. Its other fields go under [disturb]");
            }
            _ => {}
        }
        fields.insert(name.clone(), field);
    }
    Ok(fields)
}

/// Whether a field is a seed, or is left to the user's `apply`.
fn is_users_own(field: &Table) -> bool {
    let says = |key: &str, word: &str| text::lookup(field, key).is_some_and(|value| value == word);
    says("via", "function") || says("type", "seed")
}

fn complete_command(field: &mut Table, usual: f64) {
    let bound = |key: &str| text::lookup(field, key).and_then(|value| text::number(value).ok());
    if let (Some(low), Some(high), None) =
        (bound("low"), bound("high"), text::lookup(field, "nominal"))
    {
        field.insert("nominal".into(), usual.max(low).min(high).into());
    }
    if text::lookup(field, "via").is_none() {
        field.insert("via".into(), "attribute".into());
    }
}
