//! One command in progress: its spec, its clock and its warnings.

use super::entry::{Config, Invocation, Session};
use crate::flat_settings::Settings;
use crate::host::Host;
use crate::spec::{Edition, Machine, Parts, Setting, Spec, Table, Workers};
use falter_core::{Result, Warning, refuse};
use serde_json::Value;
use std::cell::{Cell, Ref, RefCell};
use std::path::PathBuf;
use std::time::Instant;

pub struct Context<'a> {
    pub session: &'a Session<'a>,
    pub host: &'a dyn Host,
    pub command: &'static str,
    pub config: Config,
    pub is_from_command_line: bool,
    /// Whether `falter resume` called it.
    pub is_resuming: bool,
    /// The folder of the settings' file, where Python modules may lie.
    pub module_folder: Option<PathBuf>,
    /// Where the stored test that it starts from found its modules.
    pub module_homes: Vec<PathBuf>,
    pub started: Instant,
    pub edition: Cell<Edition>,
    /// The hashes of the agent files in the stored test that it starts from.
    pub stored_agents: Vec<Value>,
    spec: RefCell<Spec>,
    warnings: RefCell<Vec<Warning>>,
}

impl<'a> Context<'a> {
    pub fn new(session: &'a Session<'a>, command: &'static str, spec: Spec) -> Self {
        Self {
            session,
            host: session.host,
            command,
            config: Config::None,
            is_from_command_line: false,
            is_resuming: false,
            module_folder: None,
            module_homes: Vec::new(),
            started: Instant::now(),
            edition: Cell::new(Edition::CURRENT),
            stored_agents: Vec::new(),
            spec: RefCell::new(spec),
            warnings: RefCell::default(),
        }
    }

    pub fn spec(&self) -> Ref<'_, Spec> {
        self.spec.borrow()
    }

    /// Adds a setting that falter has worked out, so that it is stored with the others.
    pub fn settle(&self, key: &str, value: Value) {
        self.spec.borrow_mut().given.insert(key.into(), value);
    }

    /// The parts as the user states them in this call, with nothing from a stored run.
    pub fn stated<P: Parts>(&self) -> Result<P> {
        P::take(&self.spec().stated())
    }

    /// The settings in the form that version 0.1 showed them to a host.
    pub fn flat_settings(&self) -> Result<Settings> {
        let settings = Settings::from_parts(&self.spec().merged())?;
        Ok(Settings { config_folder: self.module_folder.clone(), ..settings })
    }

    /// The module folder as a path that holds from anywhere.
    pub fn absolute_module_folder(&self) -> Option<String> {
        let folder = std::path::absolute(self.module_folder.as_ref()?.join(".")).ok()?;
        Some(folder.to_string_lossy().into_owned())
    }

    /// A call of another command on this one's behalf, with no settings yet.
    pub fn inner_call(&self) -> Invocation {
        Invocation {
            is_from_command_line: self.is_from_command_line,
            module_folder: self.module_folder.clone(),
            warnings: self.warnings(),
            ..Invocation::default()
        }
    }

    pub fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    /// Tells the user at once, and keeps the warning for the result. Each is given once.
    pub fn warn(&self, warning: Warning) {
        if !self.warnings.borrow().contains(&warning) {
            self.host.warn(std::slice::from_ref(&warning));
            self.warnings.borrow_mut().push(warning);
        }
    }

    /// Keeps warnings for the result that the user has already been told.
    pub fn remember(&self, mut told: Vec<Warning>) {
        told.retain(|warning| !self.warnings.borrow().contains(warning));
        self.warnings.borrow_mut().extend(told);
    }

    pub fn warn_all(&self, warnings: impl IntoIterator<Item = Warning>) {
        warnings.into_iter().for_each(|warning| self.warn(warning));
    }

    /// Calls a function that reports warnings by adding them to a list.
    pub fn heeding<T>(&self, work: impl FnOnce(&mut Vec<Warning>) -> Result<T>) -> Result<T> {
        let mut warnings = Vec::new();
        let outcome = work(&mut warnings);
        self.warn_all(warnings);
        outcome
    }

    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings.borrow().clone()
    }

    /// Warns of those of these settings that the user has stated, since they do nothing here.
    /// `reason` follows their names, as in "with random scenarios".
    pub fn warn_unused(&self, is_unused: impl Fn(&str) -> bool, reason: &str) {
        let spec = self.spec();
        // Scripts pass the threads and workers to every command, and no result depends on them.
        let machine = Machine::settings();
        let ray = Workers::take(&spec.stated()).is_ok_and(|workers| workers.ray.is_some());
        let is_harmless = |key: &str| !ray && machine.iter().any(|setting| setting.key == key);
        let says_nothing = |key: &str, value: &Value| {
            self.session.catalogue.find(key).is_some_and(|setting| setting.is_default(value))
        };
        let unused = |table: &Table| -> Vec<String> {
            let entries = table.iter().filter(|(key, value)| !says_nothing(key, value));
            let keys = entries.map(|(key, _)| key.clone());
            keys.filter(|key| is_unused(key) && !is_harmless(key)).collect()
        };
        let mut names: Vec<String> = Vec::new();
        for key in unused(&spec.given) {
            names.push(match self.is_from_command_line {
                true => format!("--{}", key.replace('_', "-")),
                false => format!("`{key}`"),
            });
        }
        if let Some(file) = &spec.file {
            let keys = unused(&file.table).into_iter().filter(|key| !spec.given.contains_key(key));
            names.extend(keys.map(|key| format!("`{key}` in {}", file.path.display())));
        }
        if !names.is_empty() {
            let verb = if names.len() == 1 { "does" } else { "do" };
            let message = format!("{} {verb} nothing {reason}", names.join(", "));
            self.warn(Warning::new("setting-unused", message));
        }
    }

    /// Warns of these settings as [`Self::warn_unused`] does, and leaves them out of what is stored.
    pub fn ignore(&self, settings: &[Setting], reason: &str) {
        let is_listed = |key: &str| settings.iter().any(|setting| setting.key == key);
        self.warn_unused(is_listed, reason);
        self.spec.borrow_mut().taken.0.retain(|setting| !is_listed(&setting.key));
    }

    /// Refuses these settings as flags, and ignores them where a file or Python states them.
    pub fn forbid(&self, settings: &[Setting], reason: &str) -> Result<()> {
        let is_flagged = |setting: &&Setting| self.spec().given.contains_key(&setting.key);
        if let Some(setting) = settings.iter().find(is_flagged)
            && self.is_from_command_line
        {
            refuse!("`{}` takes no --{} {reason}", self.command, setting.key.replace('_', "-"));
        }
        self.ignore(settings, reason);
        Ok(())
    }
}
