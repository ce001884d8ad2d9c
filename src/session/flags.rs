//! The command line's flags, built from the commands' settings and read back into a table.

use super::entry::{Config, Entry, Invocation};
use crate::spec::{Setting, Table, without};
use clap::{Arg, ArgMatches, value_parser};
use falter_core::Result;
use std::path::PathBuf;

const CONFIG: &str = "config";

/// The commands whose names have two words are grouped under the first.
const GROUP_ABOUT: &str = "Train and score a model of where the agent fails";

pub fn clap_command(commands: &[Entry]) -> clap::Command {
    let mut falter = clap::Command::new("falter")
        .about("Finds where a reinforcement learning agent fails")
        .bin_name("falter")
        .version(env!("CARGO_PKG_VERSION"))
        .max_term_width(100);
    for group in commands.chunk_by(|one, next| one.words[0] == next.words[0]) {
        let command = match group {
            [single] => subcommand(single),
            several => needing_one_of(several.iter().map(subcommand), several[0].words[0]),
        };
        falter = falter.subcommand(command);
    }
    falter.subcommand_required(true).arg_required_else_help(true)
}

fn needing_one_of(all: impl Iterator<Item = clap::Command>, name: &'static str) -> clap::Command {
    let group = clap::Command::new(name).about(GROUP_ABOUT).subcommands(all);
    group.subcommand_required(true).arg_required_else_help(true)
}

/// The settings that a command has flags for, each once.
fn flagged(command: &Entry) -> Vec<Setting> {
    let mut all = Vec::new();
    for setting in [(command.settings)(), (command.hidden)()].concat() {
        all.extend(without(vec![setting], &all));
    }
    all.retain(|setting| setting.flag.is_some());
    all
}

fn subcommand(command: &Entry) -> clap::Command {
    let hidden = (command.hidden)();
    let config = Arg::new(CONFIG)
        .long(CONFIG)
        .value_name("FILE")
        .value_parser(value_parser!(PathBuf))
        .help("A file with the space, the failure rule and any flag's value");
    let flags = flagged(command).into_iter().filter_map(|setting| {
        let is_hidden = hidden.iter().any(|other| other.key == setting.key);
        setting.flag.map(|flag| if is_hidden { flag.hide(true) } else { flag })
    });
    let ordered = flags.chain([config]).enumerate().map(|(place, flag)| flag.display_order(place));
    let name = command.words[command.words.len() - 1];
    clap::Command::new(name).about(command.about).args(ordered)
}

/// What the flags of one command say.
pub fn read_flags(command: &Entry, flags: &ArgMatches) -> Result<Invocation> {
    let mut given = Table::new();
    for setting in flagged(command) {
        if let Some(value) = setting.given_in(flags)? {
            given.insert(setting.key, value);
        }
    }
    let config = flags.get_one::<PathBuf>(CONFIG).cloned().map_or(Config::Usual, Config::Named);
    Ok(Invocation { given, config, is_from_command_line: true, ..Invocation::default() })
}
