//! Version 0.1's ways of reading and merging settings.

use crate::api::in_session;
use crate::flat_settings::Settings;
use crate::host::Host;
use crate::session::Config;
use crate::spec::{
    self, AgentSettings, Catalogue, CheckSettings, EnvSettings, History, Layer, Parts, Spec, Table,
    Test,
};
use falter_core::{Error, FailureRule, Result, Space, text};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::path::Path;

/// A struct of settings that share the top level of `falter.toml`.
pub trait Group: Serialize + DeserializeOwned + Default {
    /// The keys that hold paths. In a file, those are relative to its folder.
    const PATHS: &[&str];

    /// These settings over those in the file named, or else in `falter.toml` if there is one.
    fn over_file(self, named: Option<&Path>, host: &dyn Host) -> Result<Self> {
        let Some(path) = named.map(Path::to_path_buf).or(Config::Usual.path()) else {
            return Ok(self);
        };
        let known = in_session(host, |session| session.catalogue.clone());
        let fields = json!(Self::default());
        let taken = Catalogue(
            known.0.iter().filter(|own| fields.get(&own.key).is_some()).cloned().collect(),
        );
        let table = Catalogue([&taken.0[..], &known.0].concat()).read_file(&path)?;
        let file = Some(Layer { path, table });
        let spec = Spec {
            taken,
            assumed: Table::new(),
            implied: Table::new(),
            stored: None,
            file,
            given: spec::stated(&self)?,
        };
        spec.imports().iter().for_each(|notice| host.say(notice));
        text::from_table(&spec.merged().into())
    }
}

impl Group for Settings {
    const PATHS: &[&str] = &["agent", "scenarios", "history", "surrogate", "out", "vecnormalize"];
}

impl Group for CheckSettings {
    const PATHS: &[&str] = &["out"];
}

pub fn declared_space(settings: &Settings) -> Result<Space> {
    settings.part::<EnvSettings>()?.declared_space()
}

impl Settings {
    pub(super) fn part<P: Parts>(&self) -> Result<P> {
        P::take(&self.stated()?)
    }

    pub fn parse(table: &Value) -> Result<Self> {
        text::from_table(table)
    }

    /// The settings that differ from their defaults.
    pub fn stated(&self) -> Result<Table> {
        spec::stated(self)
    }

    pub fn over_config(self, named: Option<&Path>, host: &dyn Host) -> Result<Self> {
        let path = named.map(Path::to_path_buf).or(Config::Usual.path());
        let config_folder = path.map(|path| path.with_file_name("")).or(self.config_folder.clone());
        let merged = Self { config_folder, ..self.over_file(named, host)? };
        merged.part::<Test>().map(|_| merged)
    }

    pub fn env(&self) -> Result<&str> {
        self.env.as_deref().map_or_else(|| EnvSettings::default().name().map(|_| ""), Ok)
    }

    pub fn agent(&self) -> Result<&str> {
        self.agent.as_deref().map_or_else(|| AgentSettings::default().name().map(|_| ""), Ok)
    }

    pub fn min_progress(&self) -> f64 {
        History { history: None, min_progress: self.min_progress }.min_progress()
    }

    pub fn failure_rule(&self) -> Result<FailureRule> {
        text::from_table(&self.failure.clone().into()).map_err(|cause: Error| cause.at("[failure]"))
    }

    pub fn records_passes(&self) -> bool {
        self.trajectories == Some(spec::Trajectories::All)
    }

    pub fn agent_options(&self) -> falter_agent::Options {
        self.part::<AgentSettings>().unwrap_or_default().options(spec::Edition::CURRENT)
    }

    pub fn check_ranges(&self) -> Result<()> {
        self.part::<Test>()?;
        self.part::<spec::Scenarios>()?;
        self.part::<spec::Effort>()?;
        self.part::<spec::Search>()?;
        self.part::<spec::Repeats>()?;
        self.part::<spec::Machine>().map(drop)
    }
}
