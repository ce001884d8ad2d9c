//! Bad input gets one message that names the cause, and status 2.

use crate::{DEMO, Desk, assert_mentions};

const GOOD: &str = r#"{"goal_lane_idx": 4, "heading_ego": 0.7, "position_ego": [-4, 3], "parked_vehicles_lane_indices": [0, 2]}"#;

#[test]
fn a_bad_scenario_is_named_by_file_line_and_field() {
    let cases = [
        (GOOD.replace("4,", "20,"), "goal_lane_idx"),
        (GOOD.replace("0.7", "\"north\""), "heading_ego"),
        (GOOD.replace("0.7", "NaN"), "heading_ego"),
        (GOOD.replace("[-4, 3]", "[-4]"), "position_ego"),
        (GOOD.replace("[0, 2]", "[4]"), "parked_vehicles_lane_indices"),
        (GOOD.replace("heading_ego", "heading"), "heading_ego"),
        (GOOD[..30].into(), "cut short"),
        ("[1, 2]".into(), "object"),
    ];
    let desk = Desk::new();
    for (line, cause) in cases {
        desk.write("s.jsonl", format!("{GOOD}\n\n{line}\n"));
        assert_mentions(
            &desk.refusal(&format!("run {DEMO} --scenarios s.jsonl")),
            &["s.jsonl", "line 3", cause],
        );
    }
    assert!(!desk.path("falter-runs").exists());
}

#[test]
fn bad_usage_names_its_cause() {
    let desk = Desk::new();
    desk.write("empty.zip", "");
    desk.write("bare.jsonl", GOOD);
    let cases = [
        ("run --env parking --agent gone.zip --random 1".into(), "gone.zip: no such file"),
        ("run --env parking --agent empty.zip --random 1".into(), "empty"),
        ("run --env parkin --agent a.zip --random 1".into(), "did you mean `parking`"),
        ("run --env CartPole-v1 --agent a.zip --random 1".into(), "gym:CartPole-v1"),
        ("run --env gym:CartPole-v1 --agent builtin:demo --random 1".into(), "pip install"),
        ("run --env parking --agent py:mine:make --random 1".into(), "pip install"),
        ("export nowhere".into(), "nowhere is not a falter run"),
        (format!("hunt {DEMO}"), "--budget"),
        (format!("hunt {DEMO} --budget 0"), "--budget is 0"),
        (format!("hunt {DEMO} --time nan"), "--time"),
        (format!("hunt {DEMO} --random 5"), "falter run"),
        (format!("hunt {DEMO} --budget 5 --surrogate tree"), "did you mean `trees`"),
        (format!("hunt {DEMO} --budget 5 --history bare.jsonl"), "`failed` is missing"),
        (format!("run {DEMO} --random 5 --config gone.toml"), "gone.toml"),
    ];
    for (line, cause) in cases {
        assert_mentions(&desk.refusal(&line), &[cause]);
    }
}

#[test]
fn a_bad_config_names_its_file_and_key() {
    let cases = [
        ("budgett = 5", "did you mean `budget`"),
        ("seed = 'one'", "`seed`"),
        ("\nseed = ", "line 2"),
        ("[failure]\nreturn_bellow = 1", "did you mean `return_below`"),
        ("[failure]\nwhen = 'step > 1'", "did you mean `steps`"),
        ("[space]\ngoal_lane_idx = { high = 25 }", "allows 0 to 19"),
        ("[space]\nheading = { high = 0.5 }", "did you mean `heading_ego`"),
    ];
    let desk = Desk::new();
    for (content, cause) in cases {
        desk.write("falter.toml", content);
        assert_mentions(&desk.refusal(&format!("run {DEMO} --random 1")), &["falter.toml", cause]);
    }
}

#[test]
fn a_run_is_never_overwritten() {
    let desk = Desk::new();
    desk.text(&format!("run {DEMO} --random 5 --out kept"));
    let before = std::fs::read(desk.path("kept/run.sqlite")).unwrap();
    assert_mentions(
        &desk.refusal(&format!("hunt {DEMO} --budget 9 --out kept")),
        &["kept", "already holds a run"],
    );
    assert_eq!(std::fs::read(desk.path("kept/run.sqlite")).unwrap(), before);
}

#[test]
fn a_store_from_a_newer_version_is_refused() {
    let desk = Desk::new();
    desk.text(&format!("run {DEMO} --random 5 --out newer"));
    let mut bytes = std::fs::read(desk.path("newer/run.sqlite")).unwrap();
    // The last byte of `user_version` in SQLite's header.
    bytes[63] += 1;
    desk.write("newer/run.sqlite", bytes);
    assert_mentions(&desk.refusal("export newer"), &["upgrade falter"]);
}
