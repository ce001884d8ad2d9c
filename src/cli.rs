//! The command line. It parses, prints, and sets the exit status.

use crate::commands;
use crate::findings::Answer;
use crate::host::Host;
use crate::session::{Entry, Session, clap_command, read_flags};
use clap::ArgMatches;
use clap::error::{ContextKind, ErrorKind};
use falter_core::{Error, Result};
use serde_json::json;
use std::cell::RefCell;
use std::ffi::OsString;
use std::io::Write;

/// Runs a command, and returns its exit status. Results go to `out`, and all else to the host.
pub fn main(
    arguments: impl IntoIterator<Item = OsString>,
    host: &dyn Host,
    out: &mut dyn Write,
) -> u8 {
    let arguments: Vec<OsString> = arguments.into_iter().collect();
    let out = RefCell::new(out);
    let session = Session::new(host, commands::ALL, &out);
    let outcome = match clap_command(commands::ALL).try_get_matches_from(&arguments) {
        Ok(flags) => execute(&flags, &session),
        Err(help) if !help.use_stderr() => print(help.to_string().trim_end(), &session).map(|()| 0),
        Err(usage) => match misplaced_flag(&usage, &arguments) {
            Some(error) => {
                session.prints_json.set(arguments.iter().any(|argument| argument == "--json"));
                Err(error)
            }
            None => {
                host.say(usage.to_string().trim_end());
                Ok(2)
            }
        },
    };
    outcome.unwrap_or_else(|error| {
        if !matches!(error, Error::OutputClosed) {
            host.say(&format!("error: {error}"));
        }
        if session.prints_json.get() {
            // The status tells of the error even where this cannot be printed.
            let _ = print(json!({"error": error.to_string(), "warnings": []}), &session);
        }
        error.exit_status()
    })
}

fn execute(mut flags: &ArgMatches, session: &Session) -> Result<u8> {
    let mut words = Vec::new();
    while let Some((word, rest)) = flags.subcommand() {
        words.push(word);
        flags = rest;
    }
    let command = commands::ALL.iter().find(|command| command.words == words);
    let command = command.ok_or_else(|| Error::input("name a command"))?;
    let Answer { data, printout, holds, .. } =
        (command.invoke)(read_flags(command, flags)?, session)?;
    let printed = match (data.is_null(), session.prints_json.get()) {
        (true, _) => Ok(()),
        (false, true) => print(data, session),
        (false, false) => print(printout, session),
    };
    // A check's status stands even if nobody reads the output.
    match printed {
        Ok(()) | Err(Error::OutputClosed) => Ok(u8::from(!holds)),
        Err(other) => Err(other),
    }
}

fn print(line: impl std::fmt::Display, session: &Session) -> Result<()> {
    let mut write = |out: &mut dyn Write| {
        writeln!(out, "{line}").and_then(|()| out.flush()).map_err(Error::output)
    };
    session.out.write_with(&mut write)
}

/// Where a flag that this command lacks belongs to others, an error that names them.
fn misplaced_flag(usage: &clap::Error, arguments: &[OsString]) -> Option<Error> {
    let flag = usage.get(ContextKind::InvalidArg)?.to_string();
    let long = flag.strip_prefix("--").filter(|_| usage.kind() == ErrorKind::UnknownArgument)?;
    let shows = |command: &&Entry| {
        let shown = crate::spec::without((command.settings)(), &(command.hidden)());
        shown.into_iter().filter_map(|setting| setting.flag).any(|own| own.get_long() == Some(long))
    };
    let name = |command: &Entry| format!("`falter {}`", command.words.join(" "));
    let owners: Vec<_> = commands::ALL.iter().filter(shows).map(name).collect();
    let command = arguments.get(1)?.to_string_lossy();
    let message = format!("`{command}` takes no {flag}; it belongs to {}", owners.join(", "));
    (!owners.is_empty()).then(|| Error::input(message))
}
