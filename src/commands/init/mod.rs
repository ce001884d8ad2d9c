//! `init`: writes a commented `falter.toml`.

mod disturbances;
mod robot;

use crate::command::Command;
use crate::engine::StoredSpec;
use crate::findings::Answer;
use crate::session::{Config, Context};
use crate::spec::{
    DEFAULT_FILE, DeployConfig, Part, Parts, Setting, Table, Test, parts, shared_settings, without,
};
use clap::Args;
use falter_core::space::{Domain, Field, Range};
use falter_core::{Error, Result};
use falter_sim::registry;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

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
    /// The disturbances to fit to the agent, or `none` [default: all]
    #[arg(long, value_name = "NAMES")]
    disturb: Option<falter_disturb::Request>,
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
        let path = context.config.named().unwrap_or_else(|| DEFAULT_FILE.into());
        if path.exists() {
            return Err(already_there(&path));
        }
        let mut settings = context.spec().implied.clone();
        settings.extend(context.spec().merged());
        let test = Test::take(&settings)?;
        let robot = robot::tables(&test.env, context)?;
        let section = disturbances::section(test, context)?;
        write(&options.names, robot, &section.text, &path)?;
        let path = path.display().to_string();
        let text = format!("{}Wrote {path}. Edit it, and then run: falter hunt", section.summary());
        Ok(Answer::new(json!({"config": path, "disturbances": section.entries()}), text, ""))
    }
}

fn already_there(path: &Path) -> Error {
    Error::input("it is already there, and is left as it is").at(path.display())
}

fn write(flags: &Names, robot: Option<String>, disturb: &str, path: &Path) -> Result<()> {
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
    let tables = format!("{space}\n{disturb}");
    let content = TEMPLATE.replace("# SPACE\n", &tables).replacen("# NAMES", &names.join("\n"), 1);
    match std::fs::File::create_new(path).and_then(|mut file| file.write_all(content.as_bytes())) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Err(already_there(path)),
        written => written.map_err(|cause| Error::file(path, cause)),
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
