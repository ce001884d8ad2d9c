//! Reads `falter.toml`, and lays the flags over it.

use crate::testbed::{DEMO_AGENT, declared_space, is_python_name};
use crate::{Host, Settings};
use falter_core::{Error, Result, refuse, text};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use std::path::Path;

pub const DEFAULT_FILE: &str = "falter.toml";

/// Pairs of settings of which one replaces the other.
const RIVALS: [[&str; 2]; 3] =
    [["budget", "time"], ["scenarios", "random"], ["vecnormalize", "no_normalize"]];

/// The settings of some commands. All groups share the file's top level, and each takes its own keys.
pub trait Group: Serialize + DeserializeOwned + Default {
    /// The keys that hold paths. In a file, those are relative to its folder.
    const PATHS: &[&str];

    /// These settings over those in the file named, or else in `falter.toml` if there is one.
    fn over_file(self, named: Option<&Path>, host: &dyn Host) -> Result<Self> {
        let Some(path) = locate(named) else { return Ok(self) };
        let (mut table, flags) = (read::<Self>(path)?, stated(&self)?);
        announce_imports(&table, &flags, path, host);
        table.extend(flags);
        text::from_table(&table.into())
    }
}

impl Group for Settings {
    const PATHS: &[&str] = &["scenarios", "history", "out", "vecnormalize"];
}

fn keys<T: Group>() -> Vec<String> {
    json!(T::default()).as_object().into_iter().flat_map(Map::keys).cloned().collect()
}

fn every_key() -> Vec<String> {
    let mut all = [keys::<Settings>(), keys::<crate::trainer::CheckSettings>()].concat();
    all.sort();
    all.dedup();
    all
}

/// The settings that differ from their defaults.
pub fn stated<T: Group>(settings: &T) -> Result<Map<String, Value>> {
    let Value::Object(mut table) = serde_json::to_value(settings).map_err(Error::input)? else {
        refuse!("the settings are not a table")
    };
    let defaults = json!(T::default());
    table.retain(|key, value| defaults[key] != *value);
    Ok(table)
}

pub fn locate(named: Option<&Path>) -> Option<&Path> {
    named.or(Some(Path::new(DEFAULT_FILE)).filter(|path| path.exists()))
}

fn announce_imports(
    table: &Map<String, Value>,
    flags: &Map<String, Value>,
    path: &Path,
    host: &dyn Host,
) {
    for key in
        ["env", "agent", "apply", "trainer"].into_iter().filter(|&key| !flags.contains_key(key))
    {
        let name = table.get(key).and_then(Value::as_str);
        if let Some(name) = name.filter(|name| key == "trainer" || is_python_name(name)) {
            host.say(&format!("Importing {name}, which {} names as `{key}`.", path.display()));
        }
    }
}

impl Settings {
    /// As [`Group::over_file`], but tables are merged, and a flag also replaces its rival.
    pub fn over_config(self, named: Option<&Path>, host: &dyn Host) -> Result<Self> {
        let Some(path) = locate(named) else { return Ok(self) };
        let folder = path.parent().unwrap_or(Path::new(""));
        let (flags, place) = (self.stated()?, |cause: Error| cause.at(path.display()));
        let mut table = read::<Self>(path)?;
        if let Some(Value::String(agent)) = table.get_mut("agent")
            && !is_python_name(agent)
            && agent != DEMO_AGENT
        {
            *agent = folder.join(&agent).to_string_lossy().into_owned();
        }
        announce_imports(&table, &flags, path, host);
        for rivals in
            RIVALS.iter().filter(|rivals| rivals.iter().any(|&key| flags.contains_key(key)))
        {
            table.retain(|key, _| !rivals.contains(&key.as_str()));
        }
        for (key, value) in flags {
            match (table.entry(key).or_insert(Value::Null), value) {
                (Value::Object(entries), Value::Object(more)) => entries.extend(more),
                (stated, value) => *stated = value,
            }
        }
        let settings = Self { config_folder: Some(folder.into()), ..Self::parse(&table.into())? };
        // Checked here, so that a message about a table names the file.
        settings.failure_rule().and_then(|rule| falter_core::Judge::new(&rule)).map_err(place)?;
        if settings.env.is_some() && !(settings.space.is_empty() && settings.constraints.is_empty())
        {
            declared_space(&settings).map_err(place)?;
        }
        Ok(settings)
    }
}

/// What the file states of one group.
fn read<T: Group>(path: &Path) -> Result<Map<String, Value>> {
    let own_entries = |content: &str| {
        let (own, all) = (keys::<T>(), every_key());
        let mut table = parse(content)?;
        if let Some(key) = table.keys().find(|key| !all.contains(&text::fold(key))) {
            refuse!(
                "{}",
                text::unknown("key", key, &all.iter().map(String::as_str).collect::<Vec<_>>())
            );
        }
        table.retain(|key, _| own.contains(&text::fold(key)));
        stated(&text::from_table::<T>(&to_json(table.into())?)?)
    };
    let mut table = own_entries(&text::read(path)?).map_err(|cause| cause.at(path.display()))?;
    for &key in T::PATHS {
        if let Some(Value::String(relative)) = table.get_mut(key) {
            *relative = path.with_file_name("").join(&relative).to_string_lossy().into_owned();
        }
    }
    Ok(table)
}

/// TOML, but `True` and `TRUE` are true too.
fn parse(content: &str) -> Result<toml::Table> {
    let mut content = content.to_string();
    loop {
        let cause = match content.parse() {
            Ok(table) => return Ok(table),
            Err::<_, toml::de::Error>(cause) => cause,
        };
        let span = cause.span().unwrap_or_default();
        let word = content.get(span.clone()).unwrap_or_default();
        let lower = word.to_lowercase();
        if word == lower || !["true", "false"].contains(&lower.as_str()) {
            let line = 1 + content.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
            let written = content.lines().nth(line - 1).unwrap_or_default().trim();
            refuse!(
                "line {line}: {}, in `{}`",
                cause.message().trim(),
                written.chars().take(80).collect::<String>()
            );
        }
        content.replace_range(span, &lower);
    }
}

fn to_json(value: toml::Value) -> Result<Value> {
    Ok(match value {
        toml::Value::Float(number) if !number.is_finite() => {
            refuse!("{number} is not a finite number")
        }
        toml::Value::Datetime(moment) => moment.to_string().into(),
        toml::Value::Array(items) => {
            Value::Array(items.into_iter().map(to_json).collect::<Result<_>>()?)
        }
        toml::Value::Table(table) => {
            let entry = |(key, value)| {
                to_json(value).map_err(|e| e.at(format!("`{key}`"))).map(|value| (key, value))
            };
            Value::Object(table.into_iter().map(entry).collect::<Result<_>>()?)
        }
        plain => json!(plain),
    })
}
