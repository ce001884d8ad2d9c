//! A suite as TOML: the test as in `falter.toml`, what it was recorded with, and its cases.

use crate::config::{self, move_paths};
use crate::origin::Origin;
use crate::settings::TEST_KEYS;
use crate::{Settings, toml_file};
use falter_core::files::{relative_to, write_whole};
use falter_core::{Error, Result, refuse, text};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};

const FORMAT: u64 = 1;
const PREFACE: &str = "# A falter regression suite. Run it with `falter replay`.\n\
                       # Give a case `expected = true` to mark it as a known failure.\n";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    /// The kind of failure that it had when it was saved.
    pub kind: String,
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

    fn written(&self) -> String {
        let entries = [
            ("kind", json!(self.kind)),
            ("scenario", self.scenario.clone()),
            ("seed", self.seed.clone()),
        ];
        let marks =
            [("expected", self.expected), ("flaky", self.flaky)].into_iter().filter(|mark| mark.1);
        let entries = entries.into_iter().chain(marks.map(|(key, _)| (key, true.into())));
        format!("\n[[case]]\n{}", toml_file::lines(entries.map(|(key, value)| (key.into(), value))))
    }
}

impl Suite {
    /// Each case's name, in order.
    pub fn kinds(&self) -> Vec<String> {
        self.cases.iter().map(|case| case.kind.clone()).collect()
    }

    /// It has no cases yet.
    pub(super) fn of_run(origin: &Origin, flags: &Settings) -> Result<Self> {
        let mut test = origin.table(|key| TEST_KEYS.contains(&key))?;
        config::lay_over(&mut test, flags.stated()?);
        test.retain(|key, _| TEST_KEYS.contains(&key.as_str()));
        let names_modules = test
            .values()
            .filter_map(Value::as_str)
            .any(|name| name.starts_with("py:") || name.matches(':').count() > 1);
        let folders = [origin.module_home()?, origin.config_folder()?].into_iter().flatten();
        let modules = folders.filter(|_| names_modules).collect();
        let recorded = Recorded { objects: origin.test_objects()?, modules, ..Recorded::default() };
        let (mut suite, agents): (_, Vec<Value>) =
            (Self { test, recorded, cases: Vec::new() }, origin.run.fact("agents")?);
        suite.record(&origin.run.fact("environment")?, agents.first().unwrap_or(&Value::Null));
        Ok(suite)
    }

    /// Takes the versions from what a store keeps about the two.
    pub fn record(&mut self, environment: &Value, agent: &Value) {
        let (text, recorded) =
            (|value: &Value| value.as_str().map(String::from), &mut self.recorded);
        recorded.environment_version = text(&environment["version"]).unwrap_or_default();
        recorded.environment_revision = text(&environment["revision"]);
        (recorded.agent_sha256, recorded.statistics_sha256) =
            (text(&agent["sha256"]), text(&agent["statistics_sha256"]));
    }

    /// The inverse of [`Self::record`].
    pub fn versions(&self) -> [Value; 2] {
        let Recorded {
            environment_version,
            environment_revision,
            agent_sha256,
            statistics_sha256,
            ..
        } = &self.recorded;
        [
            json!({"version": environment_version, "revision": environment_revision}),
            json!({"name": self.test.get("agent"), "sha256": agent_sha256, "statistics_sha256": statistics_sha256}),
        ]
    }

    pub fn write(mut self, path: &Path) -> Result<()> {
        let from_suite =
            |target: &Path| relative_to(target, path.parent().unwrap_or(Path::new("")));
        move_paths::<Settings>(&mut self.test, from_suite);
        self.recorded.modules =
            self.recorded.modules.iter().map(|folder| from_suite(folder)).collect();
        self.recorded.modules.dedup();
        let Value::Object(mut recorded) =
            serde_json::to_value(&self.recorded).map_err(Error::input)?
        else {
            refuse!("the record is not a table")
        };
        recorded.retain(|_, value| !value.is_null() && *value != json!([]));
        self.test.insert("recorded".into(), recorded.into());
        let (tables, plain): (Vec<_>, Vec<_>) =
            self.test.into_iter().partition(|(_, value)| value.is_object());
        let mut content = format!("{PREFACE}\nformat = {FORMAT}\n{}", toml_file::lines(plain));
        for (name, table) in tables {
            content += &format!(
                "\n[{name}]\n{}",
                toml_file::lines(table.as_object().cloned().unwrap_or_default())
            );
        }
        content.extend(self.cases.iter().map(Case::written));
        write_whole(path, content)
    }

    /// Adds the other's new kinds to the end of this suite's file, which keeps its marks and comments.
    pub fn append(&self, mut other: Self, path: &Path) -> Result<u64> {
        let differs = |key: &&str| self.test.get(*key) != other.test.get(*key);
        if let Some(key) =
            ["env", "constructor", "space", "constraints", "failure"].into_iter().find(differs)
        {
            refuse!(
                "{} has another `{key}` than this run, so their cases cannot share a suite",
                path.display()
            );
        }
        other.cases.retain(|new| self.cases.iter().all(|old| old.kind != new.kind));
        let added: String = other.cases.iter().map(Case::written).collect();
        write_whole(path, text::read(path)? + &added).map(|()| other.cases.len() as u64)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let (table, beside) =
            (toml_file::read(path)?, |relative: &Path| path.with_file_name("").join(relative));
        let mut suite = Self::parse(table).map_err(|cause| cause.at(path.display()))?;
        move_paths::<Settings>(&mut suite.test, beside);
        suite.recorded.modules =
            suite.recorded.modules.iter().map(|folder| beside(folder)).collect();
        Ok(suite)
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
        if let Some(key) = table.keys().find(|key| !TEST_KEYS.contains(&key.as_str())) {
            refuse!(
                "{}",
                text::unknown("key", key, &[&TEST_KEYS[..], &["case", "recorded"]].concat())
            );
        }
        let cases = cases.iter().zip(1..).map(case).collect::<Result<_>>()?;
        Ok(Self { test: Settings::parse(&table.into())?.stated()?, recorded, cases })
    }
}
