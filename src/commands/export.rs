//! `export`: prints a run's episodes in order.

use crate::command::Command;
use crate::engine::StoredSpec;
use crate::findings::Answer;
use crate::session::{Config, Context};
use crate::spec::{Machine, Part, Parts, Role, RunFolder, Seed, Setting, Table, parts};
use clap::{Args, ValueEnum};
use falter_core::Result;
use falter_store::{Format, Reader};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

pub struct Export;

parts! {
    pub struct Options {
        run: RunFolder,
        rows: Rows,
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Rows {
    /// Print only the failures
    #[arg(long)]
    failures: bool,
    /// JSON lines, or a table [default: jsonl]
    #[arg(long, ignore_case = true)]
    format: Option<RowFormat>,
    /// Print each scenario once, with its failure probability over its repeats
    #[arg(long)]
    by_scenario: bool,
}

impl Part for Rows {
    const ROLE: Role = Role::Argument;
}

#[derive(Clone, Copy, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
enum RowFormat {
    Jsonl,
    Csv,
}

impl Command for Export {
    const NAME: &str = "export";
    const ABOUT: &str = "Print a run's episodes in order";
    type Options = Options;

    /// Scripts pass these to every command.
    fn hidden() -> Vec<Setting> {
        [Seed::settings(), Machine::settings()].concat()
    }

    fn file(_: &Config, _: &Table) -> Option<PathBuf> {
        None
    }

    fn run(
        Options { run, rows }: Options,
        _: Option<StoredSpec>,
        context: &Context,
    ) -> Result<Answer> {
        let format = match (context.session.prints_json.get(), rows.format) {
            (true, Some(_)) => falter_core::refuse!("give either --json or --format"),
            (true, None) => Format::Json,
            (false, Some(RowFormat::Csv)) => Format::Csv,
            (false, _) => Format::Jsonl,
        };
        let export = falter_store::Export {
            format,
            failures_only: rows.failures,
            by_scenario: rows.by_scenario,
        };
        let run = Reader::open(&run.dir)?;
        context.session.out.write_with(&mut |out| export.write(&run, out))?;
        Ok(Answer::already_printed())
    }
}
