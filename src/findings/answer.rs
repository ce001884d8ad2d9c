//! A command's result, for programs and for people.

use falter_report::Findings;
use serde_json::{Value, json};
use std::path::Path;

pub struct Answer {
    /// What `--json` prints. It is null where the command has written its output itself.
    pub data: Value,
    pub text: String,
    /// The text, with what to do next.
    pub printout: String,
    /// Whether every check that was asked for held.
    pub holds: bool,
}

impl Answer {
    /// A result that checks nothing. `advice` says what to do next, and may be empty.
    pub(crate) fn new(data: Value, text: String, advice: &str) -> Self {
        let printout = format!("{text}\n{advice}").trim_end().into();
        Self { data, text, printout, holds: true }
    }

    pub(crate) fn of(findings: &impl Findings) -> Self {
        let printout = findings.printout();
        Self { data: json!(findings), text: findings.text(), printout, holds: true }
    }

    pub(crate) fn already_printed() -> Self {
        Self::new(Value::Null, String::new(), "")
    }
}

/// A path as one word of a shell command.
pub fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    // It must not read as a flag.
    let text = if text.starts_with('-') { format!("./{text}") } else { text.into_owned() };
    shlex::try_quote(&text).map_or_else(|_| text.clone(), String::from)
}
