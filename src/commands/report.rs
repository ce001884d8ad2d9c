//! `report`: draws whatever a folder holds. It runs no episode, and imports no user code.

use crate::command::Command;
use crate::engine::{StoredSpec, how_to_resume};
use crate::findings::{Answer, quoted};
use crate::session::{Config, Context, Session};
use crate::spec::{Machine, Nominal, Part, Parts, Role, RunFolder, Seed, Setting, Table, parts};
use clap::Args;
use falter_core::files::write_whole;
use falter_core::{Result, refuse};
use falter_report::{Document, PageOptions};
use falter_store::{Reader, journal};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::path::{Path, PathBuf};

pub struct Report;

parts! {
    pub struct Options {
        run: RunFolder,
        file: ReportFile,
    }
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ReportFile {
    /// Write it here [default: DIR/report.html]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Part for ReportFile {
    const ROLE: Role = Role::Local;
}

impl Command for Report {
    const NAME: &str = "report";
    const ABOUT: &str = "Write a run's report.html";
    type Options = Options;

    /// Scripts pass these to every command.
    fn hidden() -> Vec<Setting> {
        [Seed::settings(), Machine::settings()].concat()
    }

    fn file(_: &Config, _: &Table) -> Option<PathBuf> {
        None
    }

    fn run(
        Options { run, file }: Options,
        _: Option<StoredSpec>,
        context: &Context,
    ) -> Result<Answer> {
        let path = write(&run.dir, file.out.as_deref(), context.session)?.display().to_string();
        Ok(Answer::new(json!({"report": path}), format!("Wrote {path}"), ""))
    }
}

/// Writes `report.html` in the folder, or else the file named.
pub fn write(folder: &Path, file: Option<&Path>, session: &Session) -> Result<PathBuf> {
    let (page, folder) = match session.commands.iter().find_map(|command| (command.page)(folder)) {
        Some(page) => (page?.render()?, folder.to_path_buf()),
        None if folder.join(journal::FILE).exists() => {
            refuse!("{} is not finished. {}", folder.display(), how_to_resume(folder))
        }
        None => {
            let run = Reader::open(folder)?;
            (render(&run, falter_report::MAX_CARDS, true, session)?, run.folder().into())
        }
    };
    let path = file.map_or_else(|| folder.join("report.html"), PathBuf::from);
    write_whole(&path, page).map(|()| path)
}

/// A run's page, with at most `cards` episodes drawn.
pub fn render(run: &Reader, cards: usize, has_script: bool, session: &Session) -> Result<String> {
    let mut lead = Document::new("", "");
    let command = session.command_of(run)?;
    let summary = run.fact::<serde_json::Value>("summary")?;
    let gates: Vec<crate::findings::Gate> =
        serde_json::from_value(summary["gates"].clone()).unwrap_or_default();
    for complaint in gates.iter().filter_map(|gate| gate.complaint()) {
        lead.notice(complaint.trim_end());
    }
    let nominal: Option<Nominal> =
        serde_json::from_value(summary["nominal"].clone()).unwrap_or_default();
    for notice in nominal.iter().flat_map(Nominal::notices) {
        lead.notice(&notice);
    }
    (command.add_to_report)(run, &mut lead)?;
    lead.embed_clips(run.folder())?;
    let folder = quoted(run.folder());
    falter_report::render_with(run, PageOptions { cards, lead, folder, has_script })
}
