//! `suite` and `replay`.

use crate::{DEMO, Desk, assert_mentions};
use serde_json::Value;

impl Desk {
    /// The exit status and the JSON.
    pub fn replay(&self, line: &str) -> (i32, Value) {
        let output = self.output(&format!("replay {line} --json"));
        (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
    }
}

#[test]
fn a_suite_fails_until_its_cases_are_mended_or_marked() {
    let desk = Desk::new();
    desk.write("agent.onnx", include_bytes!("../../assets/demo-agent.onnx"));
    let kinds =
        desk.json("run --env parking --agent agent.onnx --random 100 --out found")["kinds"].clone();
    desk.text("suite found --out tests/suite.toml");
    let clean = std::fs::read_to_string(desk.path("tests/suite.toml")).unwrap();
    assert_mentions(
        &clean,
        &["agent = \"../agent.onnx\"", "agent_sha256", "environment_version = \"1\""],
    );
    assert_mentions(&desk.refusal("suite found --out tests/suite.toml"), &["already there"]);
    let replay = |suite: &str| {
        desk.write("tests/edited.toml", suite);
        desk.replay("tests/edited.toml")
    };
    let (status, replayed) = replay(&clean);
    assert_eq!((status, &replayed["episodes"], &replayed["failures"]), (1, &kinds, &kinds));

    let (status, marked) = replay(&clean.replace("\nseed =", "\r\nExpected = TRUE\r\nseed ="));
    assert_eq!((status, &marked["expected_failures"]), (0, &kinds));
    let lenient = clean.replace("[recorded]", "[failure]\nreturn_below = -1e9\n[recorded]");
    let (status, unreproduced) = replay(&lenient);
    assert_eq!((status, &unreproduced["flaky"]), (0, &kinds));
    let (status, changed) = replay(&lenient.replace("version = \"1\"", "version = \"0\""));
    assert_eq!((status, &changed["passes"]), (0, &kinds));
    assert_mentions(&changed["warnings"].to_string(), &["environment-changed", "from `0` to `1`"]);

    for (from, to, words) in [
        ("format = 1", "format = 9", "upgrade"),
        ("\nseed =", "\nsead =", "did you mean `seed`"),
        ("format = 1", "", "not a suite"),
    ] {
        assert_mentions(replay(&clean.replace(from, to)).1["error"].as_str().unwrap(), &[words]);
    }
}

#[test]
fn a_suite_grows_by_its_new_kinds_and_a_run_replays_by_episode() {
    let desk = Desk::new();
    let few = desk.json(&format!("run {DEMO} --random 60 --out few"))["kinds"].as_u64().unwrap();
    let more = desk.json(&format!("run {DEMO} --random 200 --out more"))["kinds"].as_u64().unwrap();
    desk.text("suite few --out suite.toml --expected --no-shrink");
    assert_eq!(desk.json("suite more --out suite.toml --append")["cases"], more - few);
    let (_, replayed) = desk.replay("suite.toml");
    assert!(replayed["expected_failures"] == few && replayed["unexpected_failures"] == more - few);

    let episodes = crate::lines(&desk.text("export few"));
    for (failed, status) in [(true, 1), (false, 0)] {
        let index = &episodes.iter().find(|one| one["failed"] == failed).unwrap()["index"];
        let (code, replayed) = desk.replay(&format!("few --episode {index}"));
        assert!(code == status && replayed["flaky"] == 0);
    }
    assert_mentions(&desk.refusal("replay few --episode 60"), &["no episode 60"]);
}
