//! A command, from one table of settings. Flags, Python and a stopped run all give one.

use crate::config::{self, Group};
use crate::findings::Findings;
use crate::job::Task;
use crate::journal::{self, Journal};
use crate::origin::Origin;
use crate::study::{CoverageStudy, Study, StudyName, StudySettings};
use crate::surrogate::{Fit, Tuning};
use crate::triage::compare::{CompareSettings, Comparison};
use crate::triage::risk::{Risk, RiskSettings};
use crate::triage::{avoidable, explain, shrink};
use crate::{Host, Settings, Summary, suite};
use falter_core::{Error, Result, refuse};
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};

pub struct Request {
    /// A command's name, with `fit` and `tune` for those of `surrogate`.
    pub command: String,
    pub settings: Settings,
    /// The stated settings of the command's own groups.
    pub more: Map<String, Value>,
    pub config: Option<PathBuf>,
    /// The run or the suite that the command starts from.
    pub source: Option<PathBuf>,
}

pub struct Answer {
    pub data: Value,
    pub text: String,
    /// The text, with what to do next.
    pub printout: String,
    /// Whether every check that was asked for held.
    pub holds: bool,
}

impl Answer {
    fn of(findings: impl Findings) -> Self {
        let (text, printout) = (findings.text(), findings.printout());
        Self { data: json!(findings), text, printout, holds: true }
    }

    pub(crate) fn of_run(summary: &Summary, settings: &Settings) -> Self {
        let has_failures =
            summary.comparison.as_ref().map_or(summary.failures > 0, Comparison::has_new_failures);
        Self {
            data: json!(summary),
            text: summary.findings(),
            printout: summary.to_string(),
            holds: !(settings.fail_on_failure && has_failures),
        }
    }
}

impl Request {
    pub fn from_table(command: &str, table: &Value) -> Result<Self> {
        let mut more = table.as_object().cloned().unwrap_or_default();
        let source = more.shift_remove("source").and_then(|path| path.as_str().map(PathBuf::from));
        Ok(Self {
            command: command.into(),
            settings: config::part(&more)?,
            more,
            config: None,
            source,
        })
    }

    /// What was asked for when the folder's journal was begun.
    pub fn of_journal(folder: &Path, host: &dyn Host) -> Result<Self> {
        if !folder.join(journal::FILE).exists() {
            refuse!(
                "{} holds nothing to resume. If its command was stopped as it began, give that again",
                folder.display()
            );
        }
        let plan = Journal::plan(folder)?;
        if let Some(names) = plan.get("objects") {
            refuse!(
                "{} was begun with Python objects as {names}, which no file keeps. To go on, repeat the Python call with that `out`",
                folder.display()
            );
        }
        let mut request =
            Self::from_table(plan["command"].as_str().unwrap_or_default(), &plan["settings"])?;
        config::announce_imports(&request.more, &Map::new(), &folder.join(journal::FILE), host);
        request.settings.out = Some(folder.into());
        request.settings.config_folder = plan["modules"].as_str().map(PathBuf::from);
        Ok(request)
    }

    /// Finishes what a folder holds. The flags may say where to run it, and where the agent now is.
    pub fn resume(folder: &Path, flags: &Settings, host: &dyn Host) -> Result<Answer> {
        let flags = &Settings { out: None, ..flags.clone() };
        if folder.is_dir() && !folder.join(falter_store::FILE_NAME).exists() {
            let mut request = Self::of_journal(folder, host)?;
            let Settings { threads, workers, ray, agent, .. } = flags.clone();
            let agent = agent.or(request.settings.agent.take());
            request.settings = Settings { threads, workers, ray, agent, ..request.settings };
            return request.execute(host);
        }
        let origin = Origin::open(folder)?;
        let (out, mut more) = (Some(folder.into()), origin.run.fact("options")?);
        let settings = Settings { out, resume: true, ..origin.settings(|_| true, flags, host)? };
        config::move_paths::<CompareSettings>(&mut more, |path| origin.locate(path));
        config::announce_imports(&more, &Map::new(), folder, host);
        if let Some(summary) = origin.summary()?.filter(|summary| summary.shrinking.is_some()) {
            return Ok(Answer::of_run(&summary, &settings));
        }
        let request = Self {
            command: origin.run.fact("command")?,
            settings,
            more,
            config: None,
            source: None,
        };
        drop(origin);
        request.execute(host)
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
        let perform = |task: Task| Ok(Answer::of_run(&task.perform(settings, host)?, settings));
        let source = || {
            self.source.as_deref().ok_or_else(|| {
                Error::input(format!("`{}` needs a run to start from", self.command))
            })
        };
        match self.command.as_str() {
            "risk" => {
                let own: RiskSettings = self.group(host)?;
                own.check()?;
                let mut summary = Task::Risk(own.clone()).perform(settings, host)?;
                summary.risk.iter_mut().for_each(|risk| risk.max_risk = own.max_risk);
                let (answer, is_low) =
                    (Answer::of_run(&summary, settings), summary.risk.iter().all(Risk::holds));
                Ok(Answer { holds: answer.holds && is_low, ..answer })
            }
            "compare" if self.source.is_some() => {
                avoidable::mark(source()?, settings, &self.group(host)?, host)
            }
            "compare" => {
                let own: CompareSettings = self.group(host)?;
                let summary = Task::Compare(own.clone()).perform(settings, host)?;
                let (answer, is_worse) = (
                    Answer::of_run(&summary, settings),
                    summary.comparison.iter().any(Comparison::is_worse),
                );
                Ok(Answer { holds: answer.holds && !(own.fail_if_worse && is_worse), ..answer })
            }
            "shrink" => Ok(Answer::of_run(&shrink::shrink(source()?, settings, host)?, settings)),
            "explain" => Ok(explain::explain(source()?, settings, host)?.answer()),
            "suite" => suite::save(source()?, settings, &self.group(host)?, host),
            "replay" => suite::replay(source()?, settings, &self.group(host)?, host),
            "run" => perform(Task::Run),
            "hunt" => perform(Task::Hunt),
            "coverage" => perform(Task::Coverage(self.group(host)?)),
            "fit" => Fit::run(settings, &self.group(host)?, host).map(Answer::of),
            "tune" => {
                Tuning::run(settings, &self.group(host)?, &self.group(host)?, host).map(Answer::of)
            }
            "study" => match self.group::<StudySettings>(host)? {
                design if design.study == Some(StudyName::Coverage) => {
                    CoverageStudy::run(settings, &design, &self.group(host)?, host).map(Answer::of)
                }
                design => Study::run(settings, &design, host).map(Answer::of),
            },
            other => refuse!("this falter has no command `{other}`"),
        }
    }
}
