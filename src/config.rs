//! Reads `falter.toml`, and lays the flags over it.

use crate::testbed::{DEMO_AGENT, declared_space, is_python_name};
use crate::{Host, Settings};
use falter_core::{Error, Result, refuse, text};
use serde_json::Value;
use std::path::Path;

pub const DEFAULT_FILE: &str = "falter.toml";

/// Pairs of settings of which one replaces the other.
const RIVALS: [[&str; 2]; 3] =
    [["budget", "time"], ["scenarios", "random"], ["vecnormalize", "no_normalize"]];

impl Settings {
    /// These settings over those in the file named, or else in `falter.toml` if there is one.
    pub fn over_config(self, named: Option<&Path>, host: &dyn Host) -> Result<Self> {
        let path = named.unwrap_or(Path::new(DEFAULT_FILE));
        if named.is_none() && !path.exists() {
            return Ok(self);
        }
        let (content, folder) = (text::read(path)?, path.parent().unwrap_or(Path::new("")));
        let (flags, place) = (self.stated()?, |cause: Error| cause.at(path.display()));
        let mut table =
            read(&content, folder).and_then(|settings| settings.stated()).map_err(place)?;
        for key in ["env", "agent", "apply"].into_iter().filter(|&key| !flags.contains_key(key)) {
            if let Some(name) =
                table.get(key).and_then(Value::as_str).filter(|name| is_python_name(name))
            {
                host.say(&format!("Importing {name}, which {} names as `{key}`.", path.display()));
            }
        }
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

/// Paths in the file are relative to its folder.
fn read(content: &str, folder: &Path) -> Result<Settings> {
    let mut settings = Settings::parse(&to_json(parse(content)?.into())?)?;
    let paths = [
        &mut settings.scenarios,
        &mut settings.history,
        &mut settings.out,
        &mut settings.vecnormalize,
    ];
    for path in paths.into_iter().flatten() {
        *path = folder.join(&path);
    }
    if let Some(agent) =
        settings.agent.as_mut().filter(|agent| !is_python_name(agent) && *agent != DEMO_AGENT)
    {
        *agent = folder.join(&agent).to_string_lossy().into_owned();
    }
    Ok(settings)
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
        plain => serde_json::json!(plain),
    })
}
