//! The command line.

mod arguments;
mod init;

use crate::config::{self, stated};
use crate::request::write_report;
use crate::testbed::DEMO_AGENT;
use crate::trainer::Check;
use crate::{Findings, Group, Host, Job, Request, Settings, Summary, inspect};
use arguments::{Cli, Command, Configured, ExportFormat, SurrogateCommand};
use clap::Parser;
use falter_core::{Error, Result};
use falter_store::{Export, Format, Reader};
use serde_json::{Map, Value, json};
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

const DEMO_BUDGET: u64 = 1000;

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

    fn conclude(&mut self, summary: &Summary, settings: &Settings) -> Result<u8> {
        let holds = !(settings.fail_on_failure && summary.failures > 0);
        self.judge(holds, &json!(summary), &summary.to_string())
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
        Command::Run(flags) => run(Job::Run, flags, host, console),
        Command::Hunt(flags) => run(Job::Hunt, flags, host, console),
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
            summary.report =
                Some(falter_report::write(&Reader::open(&summary.out)?)?.display().to_string());
            console.conclude(&summary, &settings)
        }
        Command::Surrogate(SurrogateCommand::Fit { flags, training }) => {
            request("fit", flags, stated(&training)?, &[], host, console)
        }
        Command::Surrogate(SurrogateCommand::Tune { flags, training, tuning }) => {
            let more = stated(&training)?.into_iter().chain(stated(&tuning)?).collect();
            request("tune", flags, more, arguments::TUNED, host, console)
        }
        Command::Study { flags, design } => {
            request("study", flags, stated(&design)?, arguments::NOT_FOR_STUDY, host, console)
        }
        Command::Resume { dir, threads, workers, json } => {
            console.json = json;
            let mut request = Request::of_journal(&dir, host)?;
            (request.settings.threads, request.settings.workers) = (threads, workers);
            let answer = request.execute(host)?;
            console.print(&answer.data, &answer.printout)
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
        Command::Report(run) => {
            console.json = run.json;
            let path = write_report(&run.dir)?.display().to_string();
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
    if let Some(flag) = flags
        .settings
        .stated()?
        .keys()
        .chain(more.keys())
        .find(|key| refused.contains(&key.as_str()))
    {
        falter_core::refuse!("`{command}` takes no --{}", flag.replace('_', "-"));
    }
    let config = config::locate(flags.config.as_deref()).map(PathBuf::from);
    let settings = console.settings(flags, host)?;
    let answer = Request { command: command.into(), settings, more, config }.execute(host)?;
    console.print(&answer.data, &answer.printout)
}

fn run(job: Job, flags: Configured, host: &dyn Host, console: &mut Console) -> Result<u8> {
    let foreign = if job == Job::Run { arguments::HUNT_ONLY } else { arguments::RUN_ONLY };
    if let Some(flag) = flags.settings.stated()?.keys().find(|key| foreign.contains(&key.as_str()))
    {
        falter_core::refuse!(
            "--{} belongs to `falter {}`",
            flag.replace('_', "-"),
            if job == Job::Run { "hunt" } else { "run" }
        );
    }
    let settings = console.settings(flags, host)?;
    let summary = job.execute(&settings, host)?;
    console.conclude(&summary, &settings)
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
