//! Writes a commented `falter.toml`.

use crate::Settings;
use crate::config::DEFAULT_FILE;
use falter_core::space::{Domain, Field, Range};
use falter_core::{Error, Result};
use falter_sim::registry;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

const PYTHON_SPACE: &str = include_str!("init/python-space.toml");
const TEMPLATE: &str = include_str!("init/template.toml");

pub fn write(flags: &Settings, path: Option<PathBuf>) -> Result<PathBuf> {
    let line = |key: &str, value: &Option<String>, example: &str| match value {
        Some(value) => format!("{key} = {}", toml::Value::from(value.as_str())),
        None => format!("# {key} = \"{example}\""),
    };
    let space = match flags.env.as_deref().and_then(registry::find) {
        Some(native) => {
            let fields: String = (native.space)().fields().iter().map(declaration).collect();
            format!(
                "# These are the built-in bounds. Change any of them, or add a distribution.\n[space]\n{fields}"
            )
        }
        None => PYTHON_SPACE.into(),
    };
    let names =
        [line("env", &flags.env, "gym:LunarLander-v3"), line("agent", &flags.agent, "agent.zip")];
    let content = TEMPLATE.replace("# SPACE\n", &space).replacen("# NAMES", &names.join("\n"), 1);
    let path = path.unwrap_or_else(|| DEFAULT_FILE.into());
    match std::fs::File::create_new(&path).and_then(|mut file| file.write_all(content.as_bytes())) {
        Ok(()) => Ok(path),
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
            Err(Error::input("it is already there, and is left as it is").at(path.display()))
        }
        Err(cause) => Err(Error::file(&path, cause)),
    }
}

fn declaration(field: &Field) -> String {
    let bound = |end: fn(&Range) -> f64| match &field.domain {
        Domain::Number(range) | Domain::Subset { sizes: range, .. } => end(range).to_string(),
        other => format!("{:?}", other.ranges().iter().map(end).collect::<Vec<_>>()),
    };
    format!(
        "# {} = {{ low = {}, high = {} }}\n",
        field.name,
        bound(|range| range.low),
        bound(|range| range.high)
    )
}
