//! What a stored run says of the test that made it, so that the test can be set up again.

use crate::changes::{agent_change, environment_change, test_change};
use crate::config::{self, PASSING};
use crate::settings::TEST_KEYS;
use crate::testbed::Testbed;
use crate::{Group, Host, Settings, Summary};
use falter_core::files::relative_to;
use falter_core::{Result, Space, refuse};
use falter_store::Reader;
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};

pub const REPEAT_THE_CALL: &str =
    "To go on, repeat the Python call with that `out` and resume=True.";

pub type Facts = Vec<(&'static str, Value)>;

/// The facts that a run begins with.
pub fn facts(
    command: &str,
    settings: &Settings,
    options: Map<String, Value>,
    testbed: &Testbed,
    space: &Space,
    host: &dyn Host,
) -> Result<Facts> {
    let surrogate =
        settings.surrogate.as_deref().filter(|_| command == "hunt" || command == "compare");
    let home = std::env::current_dir().ok().map(|folder| folder.to_string_lossy().into_owned());
    Ok(vec![
        ("falter", json!(env!("CARGO_PKG_VERSION"))),
        ("command", json!(command)),
        ("settings", settings.stated()?.into()),
        ("options", options.into()),
        ("environment", testbed.environment.clone()),
        ("agents", json!(testbed.agents)),
        ("surrogate_sha256", json!(surrogate.and_then(crate::method::saved_digest))),
        ("fields", json!(space.field_names())),
        ("objects", json!(host.objects())),
        ("home", json!(home)),
        ("modules", json!(config::module_folder(settings))),
    ])
}

pub struct Origin {
    pub run: Reader,
}

impl Origin {
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self { run: Reader::open(folder)? })
    }

    pub fn folder(&self) -> &Path {
        self.run.folder()
    }

    pub fn has_episodes(&self) -> bool {
        self.run.episode(0).is_ok()
    }

    /// `None` until the run has finished.
    pub fn summary(&self) -> Result<Option<Summary>> {
        Summary::of_finished(&self.run)
    }

    /// The folder that it was run from, unless that is the current one. The flag says that the
    /// project was copied: the run now lies in the current folder, and not in that.
    fn other_home(&self) -> Option<(PathBuf, bool)> {
        let (here, run) = (std::env::current_dir().ok()?, self.folder().canonicalize().ok()?);
        let home = self.run.fact::<Option<PathBuf>>("home").ok()?.filter(|home| *home != here)?;
        let lies_in = |folder: &Path| folder.canonicalize().is_ok_and(|all| run.starts_with(all));
        let is_copy = lies_in(&here) && !lies_in(&home);
        Some((home, is_copy))
    }

    /// Where a path that the run was given leads now. If the project has been moved or copied, that
    /// is from the current folder.
    pub fn locate(&self, path: &Path) -> PathBuf {
        self.other_home()
            .filter(|(_, is_copy)| path.is_relative() && !(*is_copy && path.exists()))
            .map(|(home, _)| home.join(path))
            .filter(|path| path.exists())
            .map_or_else(|| path.into(), |path| relative_to(&path, Path::new("")))
    }

    /// The folder that its Python modules were first looked for in.
    pub fn module_home(&self) -> Result<Option<PathBuf>> {
        Ok(self.run.fact::<Option<PathBuf>>("module_home")?.or(self.run.fact("home")?))
    }

    /// The folder of its `falter.toml`, or that of a copied project's own.
    pub fn config_folder(&self) -> Result<Option<PathBuf>> {
        let stored: Option<PathBuf> = self.run.fact("modules")?;
        let copied = self.other_home().filter(|(_, is_copy)| *is_copy).and_then(|(home, _)| {
            Some(Path::new(".").join(stored.as_ref()?.strip_prefix(home).ok()?))
        });
        Ok(copied.filter(|folder| folder.is_dir()).or(stored))
    }

    /// The stored settings whose keys are kept, with paths that lead from the current folder.
    pub fn table(&self, keep: impl Fn(&str) -> bool) -> Result<Map<String, Value>> {
        let mut table: Map<String, Value> = self.run.fact("settings")?;
        table.retain(|key, _| keep(key) && !PASSING.contains(&key.as_str()));
        config::move_paths::<Settings>(&mut table, |path| self.locate(path));
        Ok(table)
    }

    /// Those under the flags. It says what they will import.
    pub fn settings(
        &self,
        keep: impl Fn(&str) -> bool,
        flags: &Settings,
        host: &dyn Host,
    ) -> Result<Settings> {
        let (mut table, stated) = (self.table(keep)?, flags.stated()?);
        config::announce_imports(&table, &stated, self.folder(), host);
        config::lay_over(&mut table, stated);
        self.module_home()?.iter().for_each(|folder| host.add_fallback_folder(folder));
        let config_folder = flags.config_folder.clone().or(self.config_folder()?);
        Ok(Settings { config_folder, ..Settings::parse(&table.into())? })
    }

    /// The settings of its test alone, for another command.
    pub fn test(&self, flags: &Settings, host: &dyn Host) -> Result<Settings> {
        require_test_objects(&self.test_objects()?, flags, self.folder(), host)?;
        self.settings(|key| TEST_KEYS.contains(&key), flags, host)
    }

    /// Whether the flags change its test, apart from the agent.
    pub fn is_changed_by(&self, flags: &Settings) -> Result<bool> {
        Ok(test_change(&self.table(|_| true)?, &flags.stated()?))
    }

    /// The parts of its test that were Python objects.
    pub fn test_objects(&self) -> Result<Vec<String>> {
        let mut names: Vec<String> = self.run.fact("objects")?;
        names.retain(|name| TEST_KEYS.contains(&name.as_str()) || name == "kind");
        Ok(names)
    }

    pub fn require_objects(&self, host: &dyn Host) -> Result<()> {
        let (mut names, given): (Vec<String>, _) = (self.run.fact("objects")?, host.objects());
        names.retain(|name| !given.contains(name));
        match &names[..] {
            [] => Ok(()),
            names => refuse!(
                "{} was begun with Python objects as `{}`, which no file keeps. {REPEAT_THE_CALL}",
                self.folder().display(),
                names.join("`, `")
            ),
        }
    }

    /// Refuses to go on as another command, or with settings that would change the result.
    pub fn require_settings(
        &self,
        command: &str,
        settings: &Settings,
        options: &Map<String, Value>,
    ) -> Result<()> {
        let (stored, folder): (String, _) = (self.run.fact("command")?, self.folder().display());
        if stored != command {
            refuse!("{folder} holds a `{stored}`, and not a `{command}`; choose another --out");
        }
        // Files may move. Those that are read again have their hashes checked.
        let is_free = |key: &str| {
            PASSING.contains(&key)
                || ["episode_timeout", "fail_on_failure", "max_risk", "fail_if_worse"]
                    .contains(&key)
                || key.starts_with("against")
                || (Settings::PATHS.contains(&key) && key != "surrogate")
                || (key == "surrogate"
                    && self
                        .run
                        .fact::<Value>("surrogate_sha256")
                        .is_ok_and(|hash| hash.is_string()))
        };
        for (fact, now) in [("settings", &settings.stated()?), ("options", options)] {
            let before: Map<String, Value> = self.run.fact(fact)?;
            let stated = |table: &Map<String, Value>, key: &str| {
                table.get(key).filter(|value| key != "seed" || **value != 0).cloned()
            };
            let differs = |key: &&String| !is_free(key) && stated(&before, key) != stated(now, key);
            if let Some(key) = before.keys().chain(now.keys()).find(differs) {
                refuse!(
                    "{folder} was begun with another `{key}`; give the same again, or choose another --out"
                );
            }
        }
        Ok(())
    }

    /// Refuses an agent, an environment or a surrogate that is not the one that the run began with.
    pub fn require_same(&self, facts: &Facts) -> Result<()> {
        let now =
            |name| facts.iter().find(|fact| fact.0 == name).map_or(&Value::Null, |fact| &fact.1);
        let (folder, agents): (_, Vec<Value>) = (self.folder().display(), self.run.fact("agents")?);
        for (before, now) in agents.iter().zip(now("agents").as_array().into_iter().flatten()) {
            if let Some(change) = agent_change(before, now) {
                refuse!(
                    "{change} since {folder} was begun. Put it back, or name the original with --agent; the run is left as it is"
                );
            }
        }
        if let Some(change) = environment_change(&self.run.fact("environment")?, now("environment"))
        {
            refuse!(
                "{change} since {folder} was begun, so the run cannot go on; it is left as it is"
            );
        }
        let surrogate: Value = self.run.fact("surrogate_sha256")?;
        if surrogate.is_string() && surrogate != *now("surrogate_sha256") {
            refuse!(
                "the saved surrogate has changed since {folder} was begun. Put it back; the run is left as it is"
            );
        }
        Ok(())
    }
}

/// Refuses to set up a test without one of its Python objects, unless a flag stands in for it.
pub fn require_test_objects(
    names: &[String],
    flags: &Settings,
    source: &Path,
    host: &dyn Host,
) -> Result<()> {
    let (given, stated) = (host.objects(), flags.stated()?);
    let stands_in = |name: &String| {
        stated.contains_key(name) || (name == "kind" && flags.failure.contains_key(name))
    };
    let missing: Vec<_> =
        names.iter().filter(|name| !given.contains(name) && !stands_in(name)).cloned().collect();
    if !missing.is_empty() {
        refuse!(
            "{} was made with Python objects as `{}`, which no file keeps. Pass them again from Python, or replace them with --env, --agent or --config",
            source.display(),
            missing.join("`, `")
        );
    }
    Ok(())
}
