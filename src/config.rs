//! Reads `falter.toml`, and lays the flags over it.

use crate::coverage::CoverageSettings;
use crate::study::StudySettings;
use crate::suite::{ReplaySettings, SuiteSettings};
use crate::surrogate::{FitSettings, TuneSettings};
use crate::testbed::{DEMO_AGENT, declared_space, is_python_name};
use crate::trainer::CheckSettings;
use crate::triage::compare::CompareSettings;
use crate::triage::risk::RiskSettings;
use crate::{Host, Settings};
use falter_core::{Error, Result, refuse, text};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};

pub const DEFAULT_FILE: &str = "falter.toml";

const CODE_KEYS: [&str; 9] = [
    "env",
    "agent",
    "against",
    "apply",
    "trainer",
    "strategy",
    "strategies",
    "surrogate",
    "surrogates",
];
/// The settings that change no result.
pub const PASSING: [&str; 6] = ["out", "json", "threads", "workers", "ray", "resume"];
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
    const PATHS: &[&str] = &["agent", "scenarios", "history", "surrogate", "out", "vecnormalize"];
}

fn keys<T: Group>() -> Vec<String> {
    json!(T::default()).as_object().into_iter().flat_map(Map::keys).cloned().collect()
}

pub fn every_key() -> Vec<String> {
    let mut all = [
        keys::<Settings>(),
        keys::<CheckSettings>(),
        keys::<FitSettings>(),
        keys::<TuneSettings>(),
        keys::<StudySettings>(),
        keys::<CoverageSettings>(),
        keys::<RiskSettings>(),
        keys::<CompareSettings>(),
        keys::<SuiteSettings>(),
        keys::<ReplaySettings>(),
    ]
    .concat();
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

/// One group's share of a table that may hold any group's keys.
pub fn part<T: Group>(table: &Map<String, Value>) -> Result<T> {
    let (mut own, all) = (keys::<T>(), every_key());
    // As a flag, this is short for `episode_timeout` too.
    own.extend(own.iter().any(|key| key == "episode_timeout").then(|| "timeout".into()));
    if let Some(key) = table.keys().find(|key| !all.contains(&text::fold(key))) {
        refuse!(
            "{}",
            text::unknown("key", key, &all.iter().map(String::as_str).collect::<Vec<_>>())
        );
    }
    let entries = table.iter().filter(|(key, _)| own.contains(&text::fold(key)));
    text::from_table(
        &entries.map(|(key, value)| (key.clone(), value.clone())).collect::<Map<_, _>>().into(),
    )
}

/// The stated settings that can change a result, with paths that hold from any folder.
pub fn lasting<T: Group>(settings: &T) -> Result<Map<String, Value>> {
    let mut table = stated(settings)?;
    table.retain(|key, _| !PASSING.contains(&key.as_str()));
    move_paths::<T>(&mut table, |path| std::path::absolute(path).unwrap_or(path.into()));
    Ok(table)
}

/// The folder of the settings' file, where Python modules may lie.
pub fn module_folder(settings: &Settings) -> Option<String> {
    let folder = std::path::absolute(settings.config_folder.as_ref()?.join(".")).ok()?;
    Some(folder.to_string_lossy().into_owned())
}

pub fn move_paths<T: Group>(table: &mut Map<String, Value>, moved: impl Fn(&Path) -> PathBuf) {
    for (key, value) in table.iter_mut().filter(|(key, _)| T::PATHS.contains(&key.as_str())) {
        for entry in entries(value) {
            let is_name = |name: &str| match key.as_str() {
                "agent" | "against" => is_python_name(name) || name == DEMO_AGENT,
                "surrogate" | "surrogates" => {
                    is_python_name(name)
                        || !moved(Path::new(name)).exists()
                        || crate::method::model(name).is_some()
                }
                _ => false,
            };
            if let Some(path) = entry.as_str().filter(|name| !is_name(name)) {
                *entry = moved(Path::new(path)).to_string_lossy().into();
            }
        }
    }
}

/// A list's entries, or else the value itself.
fn entries(value: &mut Value) -> &mut [Value] {
    match value {
        Value::Array(entries) => entries,
        single => std::slice::from_mut(single),
    }
}

/// Says which code a file has named, where no flag replaces it.
pub fn announce_imports(
    table: &Map<String, Value>,
    flags: &Map<String, Value>,
    path: &Path,
    host: &dyn Host,
) {
    for key in CODE_KEYS.into_iter().filter(|&key| !flags.contains_key(key)) {
        let mut value = table.get(key).cloned().unwrap_or_default();
        for name in entries(&mut value).iter().filter_map(|entry| entry.as_str()) {
            if key == "trainer" || (is_python_name(name) && !name.starts_with("object:")) {
                host.say(&format!("Importing {name}, which {} names as `{key}`.", path.display()));
            }
        }
    }
}

/// Tables are merged, and a flag also replaces its rival.
pub fn lay_over(table: &mut Map<String, Value>, flags: Map<String, Value>) {
    for rivals in RIVALS.iter().filter(|rivals| rivals.iter().any(|&key| flags.contains_key(key))) {
        table.retain(|key, _| !rivals.contains(&key.as_str()));
    }
    for (key, value) in flags {
        match (table.entry(key).or_insert(Value::Null), value) {
            (Value::Object(entries), Value::Object(more)) => entries.extend(more),
            (stated, value) => *stated = value,
        }
    }
}

impl Settings {
    /// As [`Group::over_file`], with [`lay_over`].
    pub fn over_config(self, named: Option<&Path>, host: &dyn Host) -> Result<Self> {
        let Some(path) = locate(named) else { return Ok(self) };
        let folder = path.parent().unwrap_or(Path::new(""));
        let (flags, place) = (self.stated()?, |cause: Error| cause.at(path.display()));
        let mut table = read::<Self>(path)?;
        announce_imports(&table, &flags, path, host);
        lay_over(&mut table, flags);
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
    let whole = crate::toml_file::read(path)?;
    let mut table =
        part::<T>(&whole).and_then(|own| stated(&own)).map_err(|cause| cause.at(path.display()))?;
    move_paths::<T>(&mut table, |relative| path.with_file_name("").join(relative));
    Ok(table)
}
