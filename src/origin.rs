//! What a stored run says of the test that made it, so that the test can be set up again.

use crate::config::{self, PASSING};
use crate::testbed::Testbed;
use crate::{Group, Host, Settings, Summary};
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
    let surrogate = settings.surrogate.as_deref().filter(|_| command == "hunt");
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

    pub fn has_episodes(&self) -> Result<bool> {
        Ok(self.run.episode(0).is_ok())
    }

    /// `None` until the run has finished.
    pub fn summary(&self) -> Result<Option<Summary>> {
        let stored: Option<Summary> = self.run.fact("summary")?;
        Ok(stored.map(|stored| Summary { out: self.folder().into(), ..stored }))
    }

    /// Where a path that the run was given leads now. If the project has moved, that is from the
    /// current folder.
    pub fn locate(&self, path: &Path) -> PathBuf {
        let home: Option<PathBuf> = self.run.fact("home").unwrap_or_default();
        home.map(|home| home.join(path)).filter(|path| path.exists()).unwrap_or_else(|| path.into())
    }

    /// The stored settings whose keys are kept, under the flags. It says what they will import.
    pub fn settings(
        &self,
        keep: impl Fn(&str) -> bool,
        flags: &Settings,
        host: &dyn Host,
    ) -> Result<Settings> {
        let (mut table, flags): (Map<String, Value>, _) =
            (self.run.fact("settings")?, flags.stated()?);
        table.retain(|key, _| keep(key) && !PASSING.contains(&key.as_str()));
        config::move_paths::<Settings>(&mut table, |path| self.locate(path));
        config::announce_imports(&table, &flags, self.folder(), host);
        config::lay_over(&mut table, flags);
        host.add_module_folder(self.run.fact::<Option<PathBuf>>("home")?.as_deref());
        Ok(Settings { config_folder: self.run.fact("modules")?, ..Settings::parse(&table.into())? })
    }

    /// The arguments that were Python objects, and that the host does not have now.
    pub fn missing_objects(&self, host: &dyn Host) -> Result<Vec<String>> {
        let (mut names, given): (Vec<String>, _) = (self.run.fact("objects")?, host.objects());
        names.retain(|name| !given.contains(name));
        Ok(names)
    }

    pub fn require_objects(&self, host: &dyn Host) -> Result<()> {
        match &self.missing_objects(host)?[..] {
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
                || ["episode_timeout", "fail_on_failure", "max_risk"].contains(&key)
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
            let differs = |key: &&String| !is_free(key) && before.get(*key) != now.get(*key);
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

/// How an agent differs from the one described before, as far as files can tell.
pub fn agent_change(before: &Value, now: &Value) -> Option<String> {
    let name = now["name"].as_str().unwrap_or_default();
    let statistics = &before["statistics_sha256"];
    match () {
        () if before["sha256"] != now["sha256"] => {
            Some(format!("the agent {name} has changed (its SHA-256 differs)"))
        }
        () if before["sha256"].is_null() && before["name"] != name => {
            Some(format!("the agent has changed from {} to {name}", before["name"].as_str()?))
        }
        () if statistics.is_string() && *statistics != now["statistics_sha256"] => {
            Some(format!("the observation statistics of {name} have changed"))
        }
        () => None,
    }
}

pub fn environment_change(before: &Value, now: &Value) -> Option<String> {
    let version = |about: &Value| {
        let parts = [&about["version"], &about["revision"]].into_iter().filter_map(Value::as_str);
        parts.collect::<Vec<_>>().join(", revision ")
    };
    let is_same = before["version"] == now["version"]
        && (before["revision"].is_null() || before["revision"] == now["revision"]);
    (!is_same).then(|| {
        format!(
            "the environment's version has changed from `{}` to `{}`",
            version(before),
            version(now)
        )
    })
}
