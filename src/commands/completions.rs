//! `completions`: prints a script that completes falter's commands in a shell.

use crate::command::Command;
use crate::engine::StoredSpec;
use crate::findings::Answer;
use crate::session::{Config, Context, clap_command};
use crate::spec::{Part, Role, Table};
use clap::Args;
use clap::builder::{EnumValueParser, TypedValueParser};
use clap_complete::Shell;
use falter_core::{Error, Result};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

pub struct Completions;

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The shell to print the script for
    #[arg(value_parser = EnumValueParser::<Shell>::new().map(|shell| shell.to_string()))]
    shell: String,
}

impl Part for Options {
    const ROLE: Role = Role::Argument;
}

impl Command for Completions {
    const NAME: &str = "completions";
    const ABOUT: &str = "Print a script that completes falter's commands in a shell";
    type Options = Options;

    fn file(_: &Config, _: &Table) -> Option<PathBuf> {
        None
    }

    fn run(options: Options, _: Option<StoredSpec>, context: &Context) -> Result<Answer> {
        let shell: Shell = options.shell.parse().map_err(Error::input)?;
        let mut script = Vec::new();
        clap_complete::generate(
            shell,
            &mut clap_command(context.session.commands),
            "falter",
            &mut script,
        );
        context.session.out.write_with(&mut |out| out.write_all(&script).map_err(Error::output))?;
        Ok(Answer::already_printed())
    }
}
