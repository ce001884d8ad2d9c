//! A fit, a tuning or a study, from one table of settings. Flags, Python and a journal all give one.

use crate::config::{self, Group};
use crate::findings::Findings;
use crate::journal::{self, Journal};
use crate::study::Study;
use crate::surrogate::{Fit, Tuning};
use crate::trainer::Check;
use crate::{Host, Kept, Settings};
use falter_core::{Result, refuse};
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};

pub struct Request {
    /// `fit`, `tune` or `study`.
    pub command: String,
    pub settings: Settings,
    /// The stated settings of the command's own groups.
    pub more: Map<String, Value>,
    pub config: Option<PathBuf>,
}

pub struct Answer {
    pub data: Value,
    pub text: String,
    /// The text, with what to do next.
    pub printout: String,
}

fn answer(findings: impl Findings) -> Answer {
    Answer { data: json!(findings), text: findings.text(), printout: findings.printout() }
}

impl Request {
    pub fn from_table(command: &str, table: &Value) -> Result<Self> {
        let more = table.as_object().cloned().unwrap_or_default();
        Ok(Self { command: command.into(), settings: config::part(&more)?, more, config: None })
    }

    /// What was asked for when the folder's journal was begun.
    pub fn of_journal(folder: &Path, host: &dyn Host) -> Result<Self> {
        if !folder.join(journal::FILE).exists() {
            refuse!("{} holds no study or tuning to resume", folder.display());
        }
        let plan = Journal::plan(folder)?;
        let mut request =
            Self::from_table(plan["command"].as_str().unwrap_or_default(), &plan["settings"])?;
        config::announce_imports(&request.more, &Map::new(), &folder.join(journal::FILE), host);
        request.settings.out = Some(folder.into());
        request.settings.config_folder = plan["modules"].as_str().map(PathBuf::from);
        Ok(request)
    }

    fn group<T: Group>(&self, host: &dyn Host) -> Result<T> {
        let stated: T = config::part(&self.more)?;
        if self.config.is_some() {
            stated.over_file(self.config.as_deref(), host)
        } else {
            Ok(stated)
        }
    }

    pub fn execute(&self, host: &dyn Host) -> Result<Answer> {
        let settings = &self.settings;
        match self.command.as_str() {
            "fit" => Fit::run(settings, &self.group(host)?, host).map(answer),
            "tune" => {
                Tuning::run(settings, &self.group(host)?, &self.group(host)?, host).map(answer)
            }
            "study" => Study::run(settings, &self.group(host)?, host).map(answer),
            other => refuse!("this falter has no command `{other}`"),
        }
    }
}

/// Writes `report.html` for whatever the folder holds.
pub fn write_report(folder: &Path) -> Result<PathBuf> {
    fn page<T: Findings>(folder: &Path) -> Option<Result<PathBuf>> {
        T::is_in(folder).then(|| T::open(folder)?.page().write(folder))
    }
    let pages = [page::<Check>, page::<Fit>, page::<Tuning>, page::<Study>];
    pages.iter().find_map(|page| page(folder)).unwrap_or_else(|| {
        if folder.join(journal::FILE).exists() {
            refuse!(
                "{} is not finished. {}",
                folder.display(),
                crate::folder::how_to_resume(folder)
            );
        }
        falter_report::write(&falter_store::Reader::open(folder)?)
    })
}

/// The files that mark a folder as taken.
pub const RESULT_FILES: [&str; 5] =
    [Check::FILE, Fit::FILE, Tuning::FILE, Study::FILE, journal::FILE];
