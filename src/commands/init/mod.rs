//! `init`: writes a commented `falter.toml`.

mod robot;

use crate::command::Command;
use crate::engine::StoredSpec;
use crate::findings::Answer;
use crate::session::{Config, Context};
use crate::spec::{
    DEFAULT_FILE, DeployConfig, EnvSettings, Part, Parts, Setting, Table, parts, shared_settings,
    without,
};
use clap::Args;
use falter_core::space::{Domain, Field, Range};
use falter_core::{Error, Result};
use falter_sim::registry;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

const PYTHON_SPACE: &str = include_str!("python-space.toml");
const TEMPLATE: &str = include_str!("template.toml");

pub struct Init;

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Names {
    /// The environment to name in the file
    #[arg(long)]
    env: Option<String>,
    /// The agent to name in it
    #[arg(long)]
    agent: Option<String>,
}

impl Part for Names {}

parts! {
    pub struct Options {
        names: Names,
        _deploy: DeployConfig,
    }
}

impl Command for Init {
    const NAME: &str = "init";
    const ABOUT: &str = "Write a commented falter.toml, or the file that --config names";
    const WRITES_CONFIG: bool = true;
    type Options = Options;

    fn hidden() -> Vec<Setting> {
        without(shared_settings(), &Options::settings())
    }

    fn file(_: &Config, _: &Table) -> Option<PathBuf> {
        None
    }

    fn run(options: Options, _: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        let mut settings = context.spec().implied.clone();
        settings.insert("env".into(), json!(options.names.env));
        let robot = robot::tables(&EnvSettings::take(&settings)?, context)?;
        let path = write(&options.names, robot, context.config.named())?.display().to_string();
        let text = format!("Wrote {path}. Edit it, and then run: falter hunt");
        Ok(Answer::new(json!({"config": path}), text, ""))
    }
}

fn write(flags: &Names, robot: Option<String>, path: Option<PathBuf>) -> Result<PathBuf> {
    let line = |key: &str, value: &Option<String>, example: &str| match value {
        Some(value) => format!("{key} = {}", toml_edit::Value::from(value.as_str())),
        None => format!("# {key} = \"{example}\""),
    };
    let space = match flags.env.as_deref().and_then(registry::find) {
        Some(native) => {
            let fields: String = (native.space)().fields().iter().map(declaration).collect();
            format!(
                "# These are the built-in bounds. Change any of them, or add a distribution.\n[space]\n{fields}"
            )
        }
        None => robot.unwrap_or(PYTHON_SPACE.into()),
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
