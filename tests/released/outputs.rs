//! Exit statuses, and the keys and types of what `--json` prints.

use crate::workspace::{Workspace, pins};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Pin {
    line: String,
    status: i32,
    /// The output with a type's name for each value, and one entry for each list.
    json: Value,
}

/// The places where the output lacks a pinned key, or has another type. Any value may be null.
fn departures(pinned: &Value, printed: &Value, place: &str) -> Vec<String> {
    match (pinned, printed) {
        (Value::Null, _) | (_, Value::Null) => Vec::new(),
        (Value::Object(pinned), Value::Object(printed)) => pinned
            .iter()
            .flat_map(|(key, shape)| match printed.get(key) {
                Some(value) => departures(shape, value, &format!("{place}.{key}")),
                None => vec![format!("{place}.{key} is missing")],
            })
            .collect(),
        (Value::Array(shapes), Value::Array(entries)) => {
            let shape = shapes.first().unwrap_or(&Value::Null);
            entries
                .iter()
                .flat_map(|entry| departures(shape, entry, &format!("{place}[]")))
                .collect()
        }
        (name, Value::Bool(_)) if name == "bool" => Vec::new(),
        (name, Value::Number(_)) if name == "number" => Vec::new(),
        (name, Value::String(_)) if name == "text" => Vec::new(),
        _ => vec![format!("{place} was {pinned}, and is {printed}")],
    }
}

#[test]
fn each_command_keeps_its_status_and_its_json_keys() {
    for Pin { line, status, json } in pins("outputs") {
        let output = Workspace::new().run(&format!("{line} --json"));
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "falter {line}\n{message}");
        let printed: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(departures(&json, &printed, ""), [""; 0], "falter {line}");
    }
}

#[test]
fn an_added_key_passes_and_a_renamed_or_retyped_one_does_not() {
    let pinned = json!({"rules": [{"share": "number"}]});
    let count = |printed| departures(&pinned, &printed, "").len();
    assert_eq!(count(json!({"rules": [{"share": 0.5, "new": 1}], "more": 1})), 0);
    assert_eq!(count(json!({"rules": [{"part": 0.5}]})), 1);
    assert_eq!(count(json!({"rules": [{"share": "half"}]})), 1);
}
