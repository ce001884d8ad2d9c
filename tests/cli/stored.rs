//! What each format version stored still opens. `tests/fixtures/README.md` says how each was made.

use crate::{DEMO, Desk, assert_mentions, lines};
use std::path::Path;

fn desk_with(fixture: &str) -> Desk {
    let (desk, source) =
        (Desk::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(fixture));
    std::fs::create_dir(desk.path("kept")).unwrap();
    for file in std::fs::read_dir(source).unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), desk.path("kept").join(file.file_name())).unwrap();
    }
    desk
}

#[test]
fn a_stopped_run_of_each_format_exports_reports_resumes_and_replays() {
    for fixture in ["run-1", "run-2", "run-3"] {
        let desk = desk_with(fixture);
        let (then, now) = (desk.read_lines("kept/export.jsonl"), lines(&desk.text("export kept")));
        assert_eq!(then.len(), now.len());
        for (then, now) in then.iter().zip(&now) {
            assert!(
                then.as_object().unwrap().iter().all(|(key, value)| now[key] == *value),
                "{then}"
            );
        }
        desk.text("report kept");
        assert_eq!(desk.json("resume kept")["episodes"], 40);
        assert_eq!(lines(&desk.text("export kept"))[..now.len()], now);
        let (_, replayed) = desk.replay("kept");
        assert!(replayed["failures"] == replayed["episodes"] && replayed["failures"] != 0);
    }
}

#[test]
fn a_suite_of_format_1_replays() {
    let (status, replayed) = desk_with("suite-1").replay("kept/suite.toml");
    assert!(
        status == 1
            && replayed["failures"] == replayed["episodes"]
            && replayed["expected_failures"] == 1
    );
}

#[test]
fn a_surrogate_of_format_1_guides_a_hunt_and_its_fit_is_drawn() {
    let desk = desk_with("surrogate-1");
    assert_eq!(
        desk.json(&format!("hunt {DEMO} --budget 4 --strategy sampling --surrogate kept"))["episodes"],
        4
    );
    assert_mentions(&desk.text("report kept"), &["report.html"]);
}

#[test]
fn a_store_from_a_newer_version_is_refused_and_left_as_it_is() {
    let desk = desk_with("run-2");
    let mut bytes = std::fs::read(desk.path("kept/run.sqlite")).unwrap();
    // SQLite's header has `user_version` here.
    bytes[63] = 99;
    desk.write("kept/run.sqlite", &bytes);
    for command in ["export", "report", "resume", "shrink", "explain", "replay"] {
        assert_mentions(&desk.refusal(&format!("{command} kept")), &["format 99", "upgrade"]);
    }
    assert!(std::fs::read(desk.path("kept/run.sqlite")).unwrap() == bytes);
}
