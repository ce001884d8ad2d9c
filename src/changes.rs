//! Whether an agent or an environment is still the one that a run or a suite describes.

use crate::settings::TEST_KEYS;
use serde_json::{Map, Value};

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

/// Whether any stated setting of the test differs, apart from the agent.
pub fn test_change(before: &Map<String, Value>, stated: &Map<String, Value>) -> bool {
    stated.iter().any(|(key, value)| {
        TEST_KEYS.contains(&key.as_str()) && key != "agent" && before.get(key) != Some(value)
    })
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
