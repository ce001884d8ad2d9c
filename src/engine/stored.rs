//! What a run, a journal or a suite says of the call that made it, so that it can be set up again.

use super::folder::KEPT_FILES;
use super::identity::{self, Identity};
use crate::host::Host;
use crate::spec::{Catalogue, Edition, Layer, Parts, Role, SourceRun, Table, Test};
use falter_core::files::relative_to;
use falter_core::{Error, Result, refuse, text};
use falter_store::Reader;
use falter_store::journal::{self, Journal};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct StoredSpec {
    /// The folder, or the suite's file.
    pub path: PathBuf,
    pub command: String,
    /// Its paths lead from the current folder.
    pub settings: Table,
    pub identity: Identity,
    pub edition: Edition,
    /// The folder of its `falter.toml`, where its Python modules may lie.
    pub config_folder: Option<PathBuf>,
    /// Where else they may lie.
    pub module_homes: Vec<PathBuf>,
}

impl StoredSpec {
    /// Of the run or the journal in a folder. `None` if it holds neither.
    pub fn find(folder: &Path, catalogue: &Catalogue) -> Result<Option<Self>> {
        if folder.is_file() || folder.join(falter_store::FILE_NAME).exists() {
            return Self::of_run(&Reader::open(folder)?, catalogue).map(Some);
        }
        Journal::plan(folder)?.map(|plan| Self::of_plan(folder, &plan)).transpose()
    }

    /// The test alone of the run that a call starts from, if it names one.
    pub fn of_source(given: &Table, catalogue: &Catalogue) -> Result<Option<Self>> {
        let Some(source) = SourceRun::take(given)?.source else { return Ok(None) };
        Ok(Some(Self::of_run(&Reader::open(&source)?, catalogue)?.test_alone()))
    }

    pub fn of_run(run: &Reader, catalogue: &Catalogue) -> Result<Self> {
        let mut settings: Table = run.fact("settings")?;
        // Formats 1 and 2 kept the command's own settings apart, and the local ones too.
        settings.extend(run.fact::<Table>("options")?);
        settings.retain(|key, _| catalogue.find(key).is_some_and(|own| own.role != Role::Local));
        let home = Home::of(run)?;
        catalogue.move_paths(&mut settings, |path| home.locate(path));
        let mut identity = Identity {
            environment: run.fact("environment")?,
            agents: run.fact("agents")?,
            objects: run.fact("objects")?,
            digests: run.fact("digests")?,
        };
        let surrogate: Option<String> = run.fact("surrogate_sha256")?;
        identity.digests.extend(surrogate.map(|digest| (identity::SURROGATE.into(), digest)));
        let module_home = run.fact::<Option<PathBuf>>("module_home")?.or(run.fact("home")?);
        Ok(Self {
            path: run.folder().into(),
            command: run.fact("command")?,
            settings,
            identity,
            edition: run.fact("edition")?,
            config_folder: home.config_folder(run.fact("modules")?),
            module_homes: module_home.into_iter().collect(),
        })
    }

    fn of_plan(folder: &Path, plan: &Value) -> Result<Self> {
        let place = |cause: Error| cause.at(folder.join(journal::FILE).display());
        let identity = match plan.get("identity") {
            Some(identity) => text::from_stored(identity.clone()).map_err(place)?,
            None => first_edition_identity(plan),
        };
        let edition: Option<Edition> = text::from_stored(plan["edition"].clone()).map_err(place)?;
        Ok(Self {
            path: folder.into(),
            command: plan["command"].as_str().unwrap_or_default().into(),
            settings: text::from_stored(plan["settings"].clone()).map_err(place)?,
            identity,
            edition: edition.unwrap_or_default(),
            config_folder: plan["modules"].as_str().map(PathBuf::from),
            module_homes: Vec::new(),
        })
    }

    /// Without how the run searched, and without any second agent.
    pub fn test_alone(mut self) -> Self {
        let test = Catalogue(Test::settings());
        self.settings.retain(|key, _| test.has(key));
        self.identity.agents.truncate(1);
        self.identity.digests.remove(identity::SURROGATE);
        // Python takes these two entries of `[failure]` as keywords of their own.
        let is_of_test = |name: &String| test.has(name) || name == "kind" || name == "margin";
        self.identity.objects.retain(is_of_test);
        self
    }

    pub fn layer(&self) -> Layer {
        Layer { path: self.path.clone(), table: self.settings.clone() }
    }

    /// The settings that were Python objects, and that are not given again as objects.
    pub fn missing_objects(&self, host: &dyn Host) -> Vec<String> {
        let given = host.objects();
        self.identity.objects.iter().filter(|name| !given.contains(name)).cloned().collect()
    }

    /// Refuses to set up its test without one of its Python objects, unless a setting stands in.
    pub fn require_objects(&self, stated: &Table, host: &dyn Host) -> Result<()> {
        let failure = stated.get("failure").unwrap_or(&Value::Null);
        let mut missing = self.missing_objects(host);
        // A margin only guides a search, so verdicts are the same without it.
        missing.retain(|name| name != "margin");
        missing.retain(|name| !stated.contains_key(name) && failure.get(name).is_none());
        if !missing.is_empty() {
            refuse!(
                "{} was made with Python objects as `{}`, which no file keeps. Pass them again from \
                 Python, or replace them with --env, --agent or --config",
                self.path.display(),
                missing.join("`, `")
            );
        }
        Ok(())
    }
}

/// The first edition's journals spread a test's identity over several entries of their plan.
fn first_edition_identity(plan: &Value) -> Identity {
    let texts = |key: &str| -> Vec<String> {
        serde_json::from_value(plan[key].clone()).unwrap_or_default()
    };
    let agent = plan["agent file or name"].as_str().map(|agent| match agent.contains(':') {
        true => json!({"name": agent}),
        false => json!({"sha256": agent}),
    });
    let mut identity = Identity {
        environment: json!({"version": plan["environment version"]}),
        agents: agent.into_iter().collect(),
        objects: texts("objects"),
        ..Identity::default()
    };
    let history = plan[identity::HISTORY].as_str();
    identity.digests.extend(history.map(|digest| (identity::HISTORY.into(), digest.into())));
    if plan.get(identity::SURROGATE).is_some() {
        identity.digests.insert(identity::SURROGATE.into(), texts(identity::SURROGATE).join(" "));
    }
    identity
}

/// The folder that a run was begun from, which its relative paths lead from.
struct Home {
    run: PathBuf,
    /// `None` where that is the current folder.
    folder: Option<PathBuf>,
    /// Whether the project was copied: the run now lies in the current folder, and not in that.
    is_copy: bool,
}

impl Home {
    fn of(run: &Reader) -> Result<Self> {
        let here = std::env::current_dir().unwrap_or_default();
        let folder = run.fact::<Option<PathBuf>>("home")?.filter(|home| *home != here);
        let whole = run.folder().canonicalize().unwrap_or_default();
        let lies_in = |folder: &Path| folder.canonicalize().is_ok_and(|all| whole.starts_with(all));
        let is_copy = folder.as_ref().is_some_and(|home| lies_in(&here) && !lies_in(home));
        Ok(Self { run: run.folder().into(), folder, is_copy })
    }

    /// Where a path that the run was given leads now.
    fn locate(&self, path: &Path) -> PathBuf {
        if path.starts_with(KEPT_FILES) && self.run.join(path).exists() {
            return self.run.join(path);
        }
        let is_copied_too = self.is_copy && path.exists();
        match self.folder.as_ref().map(|home| home.join(path)) {
            Some(there) if path.is_relative() && !is_copied_too && there.exists() => {
                relative_to(&there, Path::new(""))
            }
            _ => path.into(),
        }
    }

    /// The folder of the run's `falter.toml`, or that of a copied project's own.
    fn config_folder(&self, stored: Option<PathBuf>) -> Option<PathBuf> {
        let home = self.folder.as_ref().filter(|_| self.is_copy);
        let within = home.and_then(|home| stored.as_ref()?.strip_prefix(home).ok());
        let copied = within.map(|folder| Path::new(".").join(folder));
        copied.filter(|folder| folder.is_dir()).or(stored)
    }
}
