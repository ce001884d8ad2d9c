//! A suite as TOML: the test as in `falter.toml`, what it was recorded with, and its cases.

use crate::engine::{Identity, StoredSpec};
use crate::input::toml_file;
use crate::spec::{Catalogue, Edition, Parts, Table, Test};
use falter_core::files::{relative_to, write_whole};
use falter_core::{Error, Result, refuse, text};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use toml_edit::{ArrayOfTables, DocumentMut, Item};

const FORMAT: u64 = 1;
const PREFACE: &str = "# A falter regression suite. Run it with `falter replay`.\n\
                       # Give a case `expected = true` to mark it as a known failure.\n";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    /// The kind of failure that it had when it was saved.
    pub kind: String,
    /// The cause that it was put down to, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    pub scenario: Value,
    /// As text where TOML's integers cannot hold it.
    pub seed: Value,
    pub expected: bool,
    /// It did not fail again when it was saved.
    pub flaky: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recorded {
    pub environment_version: String,
    pub environment_revision: Option<String>,
    pub agent_sha256: Option<String>,
    pub statistics_sha256: Option<String>,
    /// That of the Python code or the weights in memory behind the agent's name.
    pub agent_code_sha256: Option<String>,
    /// Those of the test's other Python code.
    pub digests: BTreeMap<String, String>,
    pub edition: Edition,
    /// The arguments that were Python objects.
    pub objects: Vec<String>,
    /// Folders that Python modules are found in.
    pub modules: Vec<PathBuf>,
}

/// Its paths lead from the current folder.
pub struct Suite {
    pub test: Map<String, Value>,
    pub recorded: Recorded,
    pub cases: Vec<Case>,
}

impl Case {
    pub fn seed(&self) -> Result<u64> {
        match self.seed.as_u64().or_else(|| self.seed.as_str()?.trim().parse().ok()) {
            None if self.seed.is_null() => Ok(0),
            seed => seed.ok_or_else(|| {
                Error::input(format!(
                    "`seed`: {} is not a whole number from 0 up",
                    text::brief(&self.seed)
                ))
            }),
        }
    }

    fn to_toml(&self) -> toml_edit::Table {
        let mut entries = table_of(self);
        entries.retain(|key, value| key == "scenario" || *value != false);
        toml_file::to_toml(entries)
    }
}

fn table_of(fields: &impl Serialize) -> Table {
    json!(fields).as_object().cloned().unwrap_or_default()
}

/// The `[[case]]` tables of these cases.
fn cases_item(cases: &[Case]) -> Item {
    cases.iter().map(Case::to_toml).collect::<ArrayOfTables>().into()
}

fn test_settings() -> Catalogue {
    Catalogue(Test::settings())
}

impl Suite {
    /// Each case's name, in order. It is the case's kind, and its cause too where the kind is taken.
    pub fn kinds(&self) -> Vec<String> {
        let mut taken = HashSet::new();
        let name = |case: &Case| match (taken.insert(case.kind.clone()), &case.cause) {
            (false, Some(cause)) => format!("{}, where {cause}", case.kind),
            _ => case.kind.clone(),
        };
        self.cases.iter().map(name).collect()
    }

    /// A suite with no cases yet. `settings` are the stored test's, with any changes to them.
    pub(super) fn of_test(stored: &StoredSpec, mut settings: Table) -> Self {
        let catalogue = test_settings();
        settings.retain(|key, _| catalogue.has(key));
        let names_a_module = |name: &str| name.starts_with("py:") || name.matches(':').count() > 1;
        let names_modules = settings.values().filter_map(Value::as_str).any(names_a_module);
        let folders = stored.module_homes.iter().chain(&stored.config_folder);
        let recorded = Recorded {
            edition: stored.edition,
            objects: stored.identity.objects.clone(),
            modules: folders.filter(|_| names_modules).cloned().collect(),
            ..Recorded::default()
        };
        let mut suite = Self { test: settings, recorded, cases: Vec::new() };
        suite.identify(&stored.identity);
        suite
    }

    /// Records what its cases failed with.
    pub(super) fn identify(&mut self, identity: &Identity) {
        self.record(&identity.environment, identity.agents.first().unwrap_or(&Value::Null));
        self.recorded.digests.clone_from(&identity.digests);
    }

    /// Its test, as that of the suite in the file `path`.
    pub(crate) fn stored_spec(&self, path: &Path) -> StoredSpec {
        let [environment, agent] = self.versions();
        let identity = Identity {
            environment,
            agents: vec![agent],
            objects: self.recorded.objects.clone(),
            digests: self.recorded.digests.clone(),
        };
        StoredSpec {
            path: path.into(),
            command: "suite".into(),
            settings: self.test.clone(),
            identity,
            edition: self.recorded.edition,
            config_folder: path.parent().map(PathBuf::from),
            module_homes: self.recorded.modules.clone(),
        }
    }

    /// Takes the versions from what a store keeps about the two.
    pub fn record(&mut self, environment: &Value, agent: &Value) {
        let text = |value: &Value| value.as_str().map(String::from);
        let recorded = &mut self.recorded;
        recorded.environment_version = text(&environment["version"]).unwrap_or_default();
        recorded.environment_revision = text(&environment["revision"]);
        recorded.agent_sha256 = text(&agent["sha256"]);
        recorded.statistics_sha256 = text(&agent["statistics_sha256"]);
        recorded.agent_code_sha256 = text(&agent["code_sha256"]);
    }

    /// The inverse of [`Self::record`].
    pub fn versions(&self) -> [Value; 2] {
        let recorded = &self.recorded;
        let environment = json!({"version": recorded.environment_version, "revision": recorded.environment_revision});
        let agent = json!({
            "name": self.test.get("agent"),
            "sha256": recorded.agent_sha256,
            "statistics_sha256": recorded.statistics_sha256,
            "code_sha256": recorded.agent_code_sha256,
        });
        [environment, agent]
    }

    pub fn write(mut self, path: &Path) -> Result<()> {
        self.move_paths(|target| relative_to(target, path.parent().unwrap_or(Path::new(""))));
        self.recorded.modules.dedup();
        let mut recorded = table_of(&self.recorded);
        recorded.retain(|_, value| !value.is_null() && *value != json!([]) && *value != json!({}));
        let mut entries = Table::from_iter([("format".into(), FORMAT.into())]);
        entries.extend(self.test);
        entries.insert("recorded".into(), recorded.into());

        let mut document = DocumentMut::from(toml_file::to_toml(entries.clone()));
        for (name, value) in entries {
            if let Value::Object(table) = value {
                document.insert(&name, toml_file::to_toml(table).into());
            }
        }
        document.insert("case", cases_item(&self.cases));
        write_whole(path, format!("{PREFACE}\n{document}"))
    }

    /// Adds the other's new kinds and causes to the end of this suite's file, which keeps its marks and comments.
    pub fn append(&self, mut other: Self, path: &Path) -> Result<u64> {
        let mut causes: HashSet<_> =
            self.cases.iter().filter_map(|old| old.cause.clone()).collect();
        let is_new_kind = |new: &Case| self.cases.iter().all(|old| old.kind != new.kind);
        causes.extend(
            other.cases.iter().filter(|new| is_new_kind(new)).filter_map(|new| new.cause.clone()),
        );
        other.cases.retain(|new| {
            is_new_kind(new) || new.cause.clone().is_some_and(|cause| causes.insert(cause))
        });
        let mut added = DocumentMut::new();
        added.insert("case", cases_item(&other.cases));
        write_whole(path, format!("{}\n{added}", text::read(path)?))?;
        Ok(other.cases.len() as u64)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let catalogue = test_settings();
        let table = toml_file::read(path, &|word| catalogue.find(word).is_some())?;
        let mut suite = Self::parse(table).map_err(|cause| cause.at(path.display()))?;
        suite.move_paths(|relative| path.with_file_name("").join(relative));
        Ok(suite)
    }

    fn move_paths(&mut self, moved: impl Fn(&Path) -> PathBuf) {
        test_settings().move_paths(&mut self.test, &moved);
        self.recorded.modules = self.recorded.modules.iter().map(|folder| moved(folder)).collect();
    }

    fn parse(table: Map<String, Value>) -> Result<Self> {
        let mut table: Map<_, _> = table
            .into_iter()
            .map(|(key, value)| (text::fold(&key), toml_file::with_nulls(value)))
            .collect();
        match table.shift_remove("format").as_ref().map(Value::as_u64) {
            Some(Some(..=FORMAT)) => {}
            Some(Some(format)) => refuse!(
                "this suite has format {format}, and this falter reads up to {FORMAT}; upgrade falter"
            ),
            _ => refuse!("this is not a suite: it states no `format`. `falter suite` writes one"),
        }
        let recorded = text::from_table(&table.shift_remove("recorded").unwrap_or(json!({})))
            .map_err(|cause| cause.at("[recorded]"))?;
        let Value::Array(cases) = table.shift_remove("case").unwrap_or(json!([])) else {
            refuse!("each case begins with [[case]]")
        };
        let case = |(case, number): (&Value, usize)| {
            text::from_table(case).map_err(|cause| cause.at(format!("case {number}")))
        };
        let catalogue = test_settings();
        if let Some(key) = table.keys().find(|key| catalogue.find(key).is_none()) {
            let keys = catalogue.0.iter().map(|setting| setting.key.as_str());
            refuse!(
                "{}",
                text::unknown("key", key, &keys.chain(["case", "recorded"]).collect::<Vec<_>>())
            );
        }
        let cases = cases.iter().zip(1..).map(case).collect::<Result<_>>()?;
        Ok(Self { test: catalogue.tidy(&table)?, recorded, cases })
    }
}
