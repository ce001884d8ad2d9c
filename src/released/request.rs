//! Version 0.1's ways of calling a command.

use super::summary::Summary;
use crate::api::in_session;
use crate::engine::StoredSpec;
use crate::findings::Answer;
use crate::flat_settings::Settings;
use crate::host::{Host, Standalone};
use crate::session::{Config, Invocation};
use crate::spec::Table;
use falter_core::{Error, Result, text};
use serde_json::Value;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq)]
pub enum Job {
    /// Given or random scenarios.
    Run,
    Hunt,
}

impl Job {
    pub fn execute(self, settings: &Settings, host: &dyn Host) -> Result<Summary> {
        let command = if self == Self::Hunt { "hunt" } else { "run" };
        let request = Request { settings: settings.clone(), ..Request::empty(command) };
        text::from_stored(request.execute(host)?.data)
    }
}

pub struct Request {
    /// A command's name, with `fit` and `tune` for those of `surrogate`.
    pub command: String,
    pub settings: Settings,
    /// The command's own settings.
    pub more: Table,
    pub config: Option<PathBuf>,
    /// The run or the suite that the command starts from.
    pub source: Option<PathBuf>,
}

impl Request {
    fn empty(command: &str) -> Self {
        Self {
            command: command.into(),
            settings: Settings::default(),
            more: Table::new(),
            config: None,
            source: None,
        }
    }

    pub fn from_table(command: &str, table: &Value) -> Result<Self> {
        let given = table.as_object().cloned().unwrap_or_default();
        let mut more =
            in_session(&Standalone::default(), |session| session.catalogue.tidy(&given))?;
        let source = more.shift_remove("source").and_then(|path| path.as_str().map(PathBuf::from));
        let settings = Settings::from_parts(&more)?;
        let flat = serde_json::json!(settings);
        more.retain(|key, _| flat.get(key).is_none());
        Ok(Self { settings, more, source, ..Self::empty(command) })
    }

    /// What was asked for when the folder's journal was begun.
    pub fn of_journal(folder: &Path, host: &dyn Host) -> Result<Self> {
        let begun = in_session(host, |session| StoredSpec::find(folder, &session.catalogue))?;
        let begun =
            begun.ok_or_else(|| Error::input("it holds nothing to resume").at(folder.display()))?;
        let mut request = Self::from_table(&begun.command, &begun.settings.into())?;
        request.settings.out = Some(folder.into());
        request.settings.config_folder = begun.config_folder;
        Ok(request)
    }

    /// Finishes what a folder holds. The flags may say where to run it, and where the agent now is.
    pub fn resume(folder: &Path, flags: &Settings, host: &dyn Host) -> Result<Answer> {
        let more = Table::from_iter([("dir".into(), folder.to_string_lossy().into())]);
        Self { settings: flags.clone(), more, ..Self::empty("resume") }.execute(host)
    }

    pub fn execute(&self, host: &dyn Host) -> Result<Answer> {
        let mut given = self.more.clone();
        given.extend(self.settings.stated()?);
        given.extend(
            self.source.as_ref().map(|path| ("source".into(), path.to_string_lossy().into())),
        );
        let invocation = Invocation {
            given,
            config: self.config.clone().map_or(Config::None, Config::Named),
            module_folder: self.settings.config_folder.clone(),
            ..Invocation::default()
        };
        in_session(host, |session| session.invoke(&self.command, invocation))
    }
}
