//! The one identity of a test: all that can change an episode.
//!
//! Its settings are compared as they are stated. Whatever they only name, such as an agent's files
//! or a function's code, is compared by its hash, so that it may move but not change.

use super::saved_surrogate::saved_file;
use crate::spec::{Edition, PathUse, Role, Setting, Table};
use falter_core::{Result, text};
use falter_search::surrogate::Model;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;

/// The digest of the saved surrogates that guide a search.
pub const SURROGATE: &str = "saved surrogate";
/// The digest of a study's history. A run keeps a copy of its own instead.
pub const HISTORY: &str = "history content";

/// The digest of the episodes of the run that a command starts from.
pub const SOURCE: &str = "source run";

/// What a test's settings name, as it was when the test was set up.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Identity {
    /// Its `name` and `version`, and any `revision` that it states itself.
    pub environment: Value,
    /// Each one's `name`, with `sha256`, `statistics_sha256` and `code_sha256` where it has them.
    pub agents: Vec<Value>,
    /// The settings that were given as Python objects.
    pub objects: Vec<String>,
    /// The SHA-256 of every other part that is code or a file, by that part's name.
    pub digests: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    /// An agent's name or files.
    Agent,
    /// The Python code or the weights in memory behind an agent's name.
    AgentCode,
    /// The environment's version, or the Python code behind its name.
    Environment,
    /// Any other Python function.
    Code,
    /// A setting's value, or the content of a file that it names.
    Setting,
}

pub struct Difference {
    pub subject: Subject,
    /// A clause such as "the agent a.zip has changed".
    pub text: String,
    /// Whether it lies in Python code, which a user may have edited to mend an error.
    pub is_in_code: bool,
}

impl Difference {
    fn new(subject: Subject, text: String) -> Self {
        Self { subject, text, is_in_code: matches!(subject, Subject::AgentCode | Subject::Code) }
    }

    pub fn is_of_agent(&self) -> bool {
        matches!(self.subject, Subject::Agent | Subject::AgentCode)
    }

    /// The code of the warning that tells of it.
    pub fn code(&self) -> &'static str {
        match self.subject {
            Subject::Agent | Subject::AgentCode => "agent-changed",
            Subject::Environment => "environment-changed",
            Subject::Code | Subject::Setting => "test-changed",
        }
    }
}

pub fn file_digest(path: &Path) -> Result<String> {
    Ok(falter_agent::sha256(&text::read_bytes(path)?))
}

impl Identity {
    /// Adds those of the surrogates that are saved files.
    pub fn add_surrogates<'a>(&mut self, names: impl IntoIterator<Item = &'a String>) {
        let saved = names.into_iter().filter(|name| Model::named(name).is_none());
        let digests: Vec<_> =
            saved.filter_map(|name| file_digest(&saved_file(name.as_ref())).ok()).collect();
        if !digests.is_empty() {
            self.digests.insert(SURROGATE.into(), digests.join(" "));
        }
    }

    /// Whether its two agents are known to be one.
    pub fn has_one_agent_twice(&self) -> bool {
        let [first, second] = &self.agents[..] else { return false };
        agent_difference(first, second, Edition::CURRENT).is_none()
    }

    /// How `now` differs from this, which was recorded under `edition`. What either of them did
    /// not record is not compared.
    pub fn differences(&self, now: &Self, edition: Edition) -> Vec<Difference> {
        let agents = self.agents.iter().zip(&now.agents);
        let mut all: Vec<_> =
            agents.filter_map(|(before, now)| agent_difference(before, now, edition)).collect();
        all.extend(version_difference(&self.environment, &now.environment));
        for (part, before) in &self.digests {
            if now.digests.get(part).is_some_and(|digest| digest != before) {
                all.push(digest_difference(part));
            }
        }
        all
    }
}

fn agent_difference(before: &Value, now: &Value, edition: Edition) -> Option<Difference> {
    let name = now["name"].as_str().unwrap_or_default();
    let differs = |key: &str| before[key] != now[key];
    // The earliest runs did not record the statistics.
    let has_statistics = edition > Edition::FIRST || before["statistics_sha256"].is_string();
    let has_code = before["code_sha256"].is_string() && now["code_sha256"].is_string();
    let text = if differs("sha256") {
        format!("the agent {name} has changed (its SHA-256 differs)")
    } else if before["sha256"].is_null() && differs("name") {
        format!("the agent has changed from {} to {name}", before["name"].as_str()?)
    } else if has_statistics && differs("statistics_sha256") {
        format!("the observation statistics of {name} have changed")
    } else if has_code && differs("code_sha256") {
        let text = format!("the agent {name} has changed (its code or its weights differ)");
        return Some(Difference::new(Subject::AgentCode, text));
    } else {
        return None;
    };
    Some(Difference::new(Subject::Agent, text))
}

fn version_difference(before: &Value, now: &Value) -> Option<Difference> {
    let version = |about: &Value| {
        let parts = [&about["version"], &about["revision"]].into_iter().filter_map(Value::as_str);
        parts.collect::<Vec<_>>().join(", revision ")
    };
    let is_same = before["version"] == now["version"]
        && (before["revision"].is_null() || before["revision"] == now["revision"]);
    let (from, to) = (version(before), version(now));
    let text = format!("the environment's version has changed from `{from}` to `{to}`");
    (!is_same).then(|| Difference::new(Subject::Environment, text))
}

fn digest_difference(part: &str) -> Difference {
    match part {
        "env" => Difference {
            is_in_code: true,
            ..Difference::new(Subject::Environment, "the environment's code has changed".into())
        },
        SURROGATE | HISTORY | SOURCE => {
            Difference::new(Subject::Setting, format!("the {part} has changed"))
        }
        _ => Difference::new(Subject::Code, format!("the code of `{part}` has changed")),
    }
}

/// The keys of those of the settings that can change a result, and differ between two tables.
pub fn setting_differences<'a>(
    settings: &'a [Setting],
    before: &Table,
    now: &Table,
) -> Vec<&'a str> {
    let differs = |setting: &&Setting| {
        let [before, now] = [before, now].map(|table| setting.unusual_in(table));
        match setting.path_use {
            PathUse::Never => before != now,
            PathUse::WhereItExists => names_in(before) != names_in(now),
            PathUse::AfterPrefix => before != now && !(is_scene(before) && is_scene(now)),
            PathUse::Always | PathUse::UnlessPrefixed => false,
        }
    };
    let fixed = settings.iter().filter(|setting| setting.role == Role::Fixed);
    fixed.filter(differs).map(|setting| setting.key.as_str()).collect()
}

/// A scene is compared by the hash of its files, which is its environment's revision.
fn is_scene(env: Option<&Value>) -> bool {
    env.and_then(Value::as_str).and_then(crate::spec::scene_of).is_some()
}

/// The names of surrogates, with `None` for each that is a file.
fn names_in(value: Option<&Value>) -> Vec<Option<&str>> {
    let values = value.map(|one| one.as_array().map_or(std::slice::from_ref(one), Vec::as_slice));
    let is_name = |name: &&str| Model::named(name).is_some() || crate::spec::is_python_name(name);
    values.unwrap_or_default().iter().map(|one| one.as_str().filter(is_name)).collect()
}
