//! The files that the release wrote open whole, and resume to the episodes that it gave.

use crate::workspace::{Workspace, pins};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
struct Pin {
    line: String,
    /// Values that the command's `--json` must hold.
    result: Value,
    /// The run that the command reads or writes, and its episodes before and after the command.
    run: Option<String>,
    before: Option<Episodes>,
    after: Option<Episodes>,
}

#[derive(Deserialize)]
struct Episodes {
    count: usize,
    /// The columns that the release exported. Later exports may have more.
    columns: Vec<String>,
    /// Of those columns' cells, row by row, each followed by a line feed.
    sha256: String,
}

impl Episodes {
    fn assert_exported(&self, workspace: &Workspace, run: &str) {
        let export = workspace.text(&format!("export {run} --format csv"));
        let mut table = csv::Reader::from_reader(export.as_bytes());
        let header = table.headers().unwrap().clone();
        let place = |column: &String| {
            let place = header.iter().position(|name| name == column);
            place.unwrap_or_else(|| panic!("the export of {run} has lost `{column}`"))
        };
        let places: Vec<usize> = self.columns.iter().map(place).collect();
        let rows: Vec<_> = table.records().map(Result::unwrap).collect();
        assert_eq!(rows.len(), self.count, "the episodes of {run}");
        let cells =
            rows.iter().flat_map(|row| places.iter().flat_map(|&place| [&row[place], "\n"]));
        let digest = falter_agent::sha256(cells.collect::<String>().as_bytes());
        assert_eq!(digest, self.sha256, "the episodes of {run} are not those of the release");
    }
}

/// Whether `now` is `then`, apart from keys that have been added.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, then)| now.get(key).is_some_and(|now| holds(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() >= then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn each_stored_file_opens_and_gives_what_it_gave() {
    for Pin { line, result, run, before, after } in pins("stored") {
        let workspace = Workspace::new();
        if let (Some(run), Some(episodes)) = (&run, before) {
            episodes.assert_exported(&workspace, run);
            workspace.text(&format!("report {run}"));
        }
        let printed: Value =
            serde_json::from_str(&workspace.text(&format!("{line} --json"))).unwrap();
        assert!(holds(&printed, &result), "falter {line}\ngave {result}\ngives {printed}");
        if let (Some(run), Some(episodes)) = (&run, after) {
            episodes.assert_exported(&workspace, run);
            workspace.text(&format!("report {run}"));
        }
    }
}

#[test]
fn a_resumed_coverage_run_has_the_table_of_one_that_was_never_stopped() {
    let workspace = Workspace::new();
    workspace.text("resume coverage-interrupted");
    let table =
        |run: &str| std::fs::read(workspace.path(run).join("coverage-episodes.csv")).unwrap();
    assert!(table("coverage-interrupted") == table("coverage"));
}

#[test]
fn a_stored_fit_is_drawn() {
    let workspace = Workspace::new();
    workspace.text("report surrogate");
    assert!(workspace.path("surrogate/report.html").exists());
}
