//! Test results as JUnit XML.

use falter_core::Result;
use serde::Serialize;
use serde_json::json;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    Failure,
    Skipped,
    Error,
}

pub struct TestCase {
    pub name: String,
    pub outcome: Outcome,
    pub message: String,
    pub details: String,
    pub seconds: f64,
}

/// XML cannot hold these even when they are escaped.
fn legal(text: &str) -> String {
    let is_illegal = |letter| matches!(letter, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    text.replace(is_illegal, "\u{fffd}")
}

pub fn junit(name: &str, seconds: f64, cases: &[TestCase]) -> Result<String> {
    let case = |case: &TestCase| {
        json!({
            "name": legal(&case.name),
            "outcome": case.outcome,
            "message": legal(&case.message),
            "details": legal(&case.details),
            "seconds": format!("{:.6}", case.seconds),
        })
    };
    let cases: Vec<_> = cases.iter().map(case).collect();
    crate::filled(
        "junit.xml",
        &json!({"name": legal(name), "seconds": format!("{seconds:.3}"), "cases": cases}),
    )
}
