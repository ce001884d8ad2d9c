//! The command line.

mod arguments;
mod flags;
mod init;

use crate::config::{self, stated};
use crate::coverage::CoverageSettings;
use crate::request::Answer;
use crate::testbed::DEMO_AGENT;
use crate::trainer::Check;
use crate::{Findings, Group, Host, Job, Request, Settings, inspect, report};
use arguments::{Cli, Command, Configured, ExportFormat, Stored, SurrogateCommand};
use clap::{CommandFactory, Parser};
use falter_core::{Error, Result, refuse};
use falter_store::{Export, Format, Reader};
use serde_json::{Map, Value, json};
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

/// Episodes for the demo's hunt, and for its rules.
const DEMO_BUDGET: u64 = 1000;
const DEMO_EXPLANATION: u64 = 4000;

/// Runs a command, and returns its exit status. Results go to `out`, and all else to the host.
pub fn main(
    arguments: impl IntoIterator<Item = OsString>,
    host: &dyn Host,
    out: &mut dyn Write,
) -> u8 {
    let command = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli.command,
        Err(usage) if usage.use_stderr() => {
            host.say(usage.to_string().trim_end());
            return 2;
        }
        Err(help) => {
            return write!(out, "{help}")
                .map_or_else(|cause| Error::output(cause).exit_status(), |()| 0);
        }
    };
    let mut console = Console { out, json: false };
    execute(command, host, &mut console).unwrap_or_else(|error| {
        if !matches!(error, Error::OutputClosed) {
            host.say(&format!("error: {error}"));
        }
        if console.json {
            let _ = console.print(&json!({"error": error.to_string(), "warnings": []}), "");
        }
        error.exit_status()
    })
}

struct Console<'a> {
    out: &'a mut dyn Write,
    json: bool,
}

impl Console<'_> {
    fn print(&mut self, for_programs: &Value, for_people: &str) -> Result<u8> {
        let written = if self.json {
            writeln!(self.out, "{for_programs}")
        } else {
            writeln!(self.out, "{for_people}")
        };
        written.and_then(|()| self.out.flush()).map(|()| 0).map_err(Error::output)
    }

    fn settings(&mut self, flags: Configured, host: &dyn Host) -> Result<Settings> {
        self.json = flags.settings.json;
        let settings = flags.settings.over_config(flags.config.as_deref(), host)?;
        self.json = settings.json;
        Ok(settings)
    }

    fn answer(&mut self, answer: &Answer) -> Result<u8> {
        self.judge(answer.holds, &answer.data, &answer.printout)
    }

    /// Prints a check's result. Its status stands even if nobody reads the output.
    fn judge(&mut self, holds: bool, for_programs: &Value, for_people: &str) -> Result<u8> {
        match self.print(for_programs, for_people) {
            Ok(_) | Err(Error::OutputClosed) => Ok(u8::from(!holds)),
            Err(other) => Err(other),
        }
    }
}

fn execute(command: Command, host: &dyn Host, console: &mut Console) -> Result<u8> {
    match command {
        Command::Run(flags) => request("run", flags, Map::new(), flags::HUNT_ONLY, host, console),
        Command::Hunt(flags) => request("hunt", flags, Map::new(), flags::RUN_ONLY, host, console),
        Command::Coverage { flags, own } => {
            request("coverage", flags, stated(&own)?, flags::HUNT_ONLY, host, console)
        }
        Command::Risk { flags, own } => {
            request("risk", flags, stated(&own)?, flags::NOT_FOR_RISK, host, console)
        }
        Command::Compare { dir: None, flags, own } => {
            request("compare", flags, stated(&own)?, flags::NOT_FOR_COMPARE, host, console)
        }
        Command::Compare { dir: Some(dir), flags, own } => {
            request_from("compare", Stored { dir, flags }, stated(&own)?, host, console)
        }
        Command::Explain(run) => request_from("explain", run, Map::new(), host, console),
        Command::Shrink(run) => request_from("shrink", run, Map::new(), host, console),
        Command::Suite { run, own } => request_from("suite", run, stated(&own)?, host, console),
        Command::Replay { dir, flags, own } => {
            request_from("replay", Stored { dir, flags }, stated(&own)?, host, console)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "falter", &mut script);
            console.out.write_all(&script).map(|()| 0).map_err(Error::output)
        }
        Command::Demo(flags) => {
            console.json = flags.settings.json;
            // A falter.toml in this folder describes the user's own test, so only a named one is read.
            let mut settings = if flags.config.is_some() {
                console.settings(flags, host)?
            } else {
                flags.settings
            };
            settings.env = Some(falter_sim::registry::DEMO.name.into());
            settings.agent = Some(DEMO_AGENT.into());
            settings.budget = settings.budget.or(settings.time.is_none().then_some(DEMO_BUDGET));
            host.say(&format!(
                "Hunting for failures of falter's own agent in {}.",
                settings.env()?
            ));
            let mut summary = Job::Hunt.execute(&settings, host)?;
            let Settings { seed, threads, .. } = settings;
            let few =
                Settings { seed, threads, budget: Some(DEMO_EXPLANATION), ..Settings::default() };
            crate::triage::explain::explain(&summary.out, &few, host)?;
            summary.report = Some(report::write(&summary.out, None)?.display().to_string());
            console.answer(&Answer::of_run(&summary, &settings))
        }
        Command::Surrogate(SurrogateCommand::Fit { flags, training }) => {
            request("fit", flags, stated(&training)?, &[], host, console)
        }
        Command::Surrogate(SurrogateCommand::Tune { flags, training, tuning }) => {
            let more = stated(&training)?.into_iter().chain(stated(&tuning)?).collect();
            request("tune", flags, more, flags::TUNED, host, console)
        }
        Command::Study { flags, design, threshold } => {
            let mut more = stated(&design)?;
            more.extend(stated(&CoverageSettings { threshold, ..Default::default() })?);
            request("study", flags, more, flags::NOT_FOR_STUDY, host, console)
        }
        Command::Resume(Stored { dir, flags }) => {
            console.json = flags.settings.json;
            console.answer(&Request::resume(&dir, &flags.settings, host)?)
        }
        Command::CheckTrainer(flags) => {
            console.json = flags.settings.json;
            let mut settings = flags.settings.over_file(flags.config.as_deref(), host)?;
            (console.json, settings.config) = (settings.json, flags.config);
            let check = Check::run(&settings, host)?;
            console.judge(
                check.verdict == falter_oracle::Verdict::Pass,
                &json!(check),
                &check.printout(),
            )
        }
        Command::Export { run, failures, format, by_scenario } => {
            console.json = run.json;
            let format = match format {
                _ if run.json => Format::Json,
                ExportFormat::Jsonl => Format::Jsonl,
                ExportFormat::Csv => Format::Csv,
            };
            Export { format, failures_only: failures, by_scenario }
                .write(&Reader::open(&run.dir)?, console.out)
                .map(|()| 0)
        }
        Command::Report { run, out } => {
            console.json = run.json;
            let path = report::write(&run.dir, out.as_deref())?.display().to_string();
            console.print(&json!({"report": path, "warnings": []}), &format!("Wrote {path}"))
        }
        Command::Inspect { name, observations, flags } => {
            console.json = flags.settings.json;
            let named = name.is_some() && flags.config.is_none();
            let mut settings =
                if named { flags.settings } else { console.settings(flags, host)? };
            settings.agent = name.or(settings.agent);
            let observations =
                observations.as_deref().map_or(Ok(Vec::new()), inspect::read_observations)?;
            let description = inspect::inspect(&settings, &observations, host)?;
            for warning in description["warnings"].as_array().into_iter().flatten() {
                host.say(&format!("warning: {}", plain(&warning["message"])));
            }
            console.print(&description, &listing(&description))
        }
        Command::Init(flags) => {
            console.json = flags.settings.json;
            let path = init::write(&flags.settings, flags.config)?.display().to_string();
            console.print(
                &json!({"config": path, "warnings": []}),
                &format!("Wrote {path}. Edit it, and then run: falter hunt"),
            )
        }
    }
}

/// `more` holds the flags of the command's own groups. Those in `refused` mean nothing to it.
fn request(
    command: &str,
    flags: Configured,
    more: Map<String, Value>,
    refused: &[&str],
    host: &dyn Host,
    console: &mut Console,
) -> Result<u8> {
    console.json = flags.settings.json;
    refuse_flags(command, flags.settings.stated()?.keys().chain(more.keys()), refused)?;
    let config = config::locate(flags.config.as_deref()).map(PathBuf::from);
    let settings = console.settings(flags, host)?;
    console.answer(
        &Request { command: command.into(), settings, more, config, source: None }.execute(host)?,
    )
}

/// The same for a command that starts from a run or a suite. That states the test, so only a named file is read.
fn request_from(
    command: &str,
    Stored { dir, flags }: Stored,
    more: Map<String, Value>,
    host: &dyn Host,
    console: &mut Console,
) -> Result<u8> {
    console.json = flags.settings.json;
    refuse_flags(command, flags.settings.stated()?.keys(), flags::NOT_FROM_A_RUN)?;
    let (config, Settings { budget, out, .. }) = (flags.config.clone(), flags.settings.clone());
    let settings = if config.is_some() { console.settings(flags, host)? } else { flags.settings };
    // A file's budget and folder are those of its hunt.
    let settings = Settings { budget, out, ..settings };
    console.answer(
        &Request { command: command.into(), settings, more, config, source: Some(dir) }
            .execute(host)?,
    )
}

fn refuse_flags<'a>(
    command: &str,
    mut given: impl Iterator<Item = &'a String>,
    refused: &[&str],
) -> Result<()> {
    match (
        command,
        given.find(|key| refused.contains(&key.as_str())).map(|key| key.replace('_', "-")),
    ) {
        (_, None) => Ok(()),
        ("run", Some(flag)) => refuse!("--{flag} belongs to `falter hunt`"),
        ("hunt", Some(flag)) => refuse!("--{flag} belongs to `falter run`"),
        (_, Some(flag)) => refuse!("`{command}` takes no --{flag}"),
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => "none".into(),
        Value::Array(items) if items.iter().all(Value::is_string) => {
            items.iter().map(plain).collect::<Vec<_>>().join(", ")
        }
        other => other.to_string(),
    }
}

fn listing(description: &Value) -> String {
    let entries = description
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, value)| *key != "warnings" && **value != json!([]));
    entries
        .map(|(key, value)| format!("{:<15}{}", key.replace('_', " "), plain(value)))
        .collect::<Vec<_>>()
        .join("\n")
}
