//! Ordinary mistakes that must not make a gate pass, or mix two tests.

use crate::{DEMO, Desk, assert_mentions};

const AGENT: &[u8] = include_bytes!("../../assets/demo-agent.onnx");

/// The bundled agent with its last weight changed a little.
fn changed_agent() -> Vec<u8> {
    let mut bytes = AGENT.to_vec();
    // The lowest bit of a float in the middle of the weights.
    bytes[AGENT.len() / 2] ^= 1;
    bytes
}

fn status(desk: &Desk, line: &str) -> i32 {
    desk.output(line).status.code().unwrap()
}

#[test]
fn a_finished_run_answers_only_for_its_own_agent_and_test() {
    let desk = Desk::new();
    let test = "--env parking --agent agent.onnx --out gate --resume";
    for (command, gate) in [
        ("risk --budget 200", "--max-risk 0.9"),
        ("run --random 1", "--fail-on-failure"),
        ("compare --against builtin:demo --budget 40", "--fail-if-worse"),
    ] {
        desk.write("agent.onnx", AGENT);
        let line = format!("{command} {test} {gate}");
        desk.text(&line);
        desk.text(&line);
        assert_mentions(&desk.refusal(&format!("{line} --seed 3")), &["seed"]);
        desk.write("agent.onnx", changed_agent());
        assert_mentions(&desk.refusal(&line), &["agent.onnx has changed"]);
        std::fs::remove_dir_all(desk.path("gate")).unwrap();
    }
}

#[test]
fn a_stored_result_is_held_to_the_gate_of_the_call() {
    let desk = Desk::new();
    let risk = format!("risk {DEMO} --budget 200 --out gate --resume --max-risk");
    assert_eq!(status(&desk, &format!("{risk} 0.9")), 0);
    assert_eq!(status(&desk, &format!("{risk} 0.0001")), 1);
}

#[test]
fn a_mistyped_first_line_is_not_skipped_as_a_title() {
    let desk = Desk::new();
    for line in ["max risk: 0.01", "max_risk 0.01", "Max-Risk: 0.01"] {
        desk.write("falter.toml", format!("{line}\nbudget = 50\n"));
        assert_mentions(&desk.refusal(&format!("risk {DEMO}")), &["falter.toml"]);
    }
}

#[test]
fn too_few_pairs_cannot_show_that_an_agent_is_no_worse() {
    let compare = format!("compare {DEMO} --against builtin:demo --budget 6 --fail-if-worse");
    let output = Desk::new().output(&compare);
    assert_eq!(output.status.code(), Some(1));
    assert_mentions(&String::from_utf8_lossy(&output.stdout), &["could not have shown"]);
}

#[test]
fn a_replay_of_nothing_does_not_pass() {
    let desk = Desk::new();
    desk.write("suite.toml", "format = 1\nenv = \"parking\"\nagent = \"builtin:demo\"\n");
    assert_eq!(status(&desk, "replay suite.toml"), 1);
}

#[test]
fn a_suite_takes_no_cases_of_another_test() {
    let desk = Desk::new();
    desk.text(&format!("run {DEMO} --random 60 --out first"));
    desk.text("suite first --out suite.toml --no-shrink");
    desk.write("falter.toml", "[failure]\nreturn_below = 0\n");
    desk.text(&format!("run {DEMO} --random 20 --out second"));
    let saved = std::fs::read(desk.path("suite.toml")).unwrap();
    assert_mentions(&desk.refusal("suite second --out suite.toml --append"), &["`failure`"]);
    assert_eq!(std::fs::read(desk.path("suite.toml")).unwrap(), saved);
}

#[test]
fn checked_rules_reach_the_report_of_a_run_with_a_margin_formula() {
    let desk = Desk::new();
    desk.write("falter.toml", "[failure]\nwhen = \"steps > 60\"\nmargin = \"60 - steps\"\n");
    desk.text(&format!("run {DEMO} --random 300 --out found"));
    let explained = desk.json("explain found --budget 1500");
    assert!(explained["rules"][0].is_object(), "{explained}");
    desk.text("report found");
    let page = std::fs::read_to_string(desk.path("found/report.html")).unwrap();
    assert_mentions(&page, &["checked on fresh episodes"]);
}

#[test]
fn a_comparison_can_search_by_coverage() {
    let compare = format!("compare {DEMO} --against builtin:demo --budget 80 --strategy coverage");
    assert_eq!(Desk::new().json(&compare)["episodes"], 80);
}
