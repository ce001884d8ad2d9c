//! `shrink`, `explain`, `risk` and `compare`.

use crate::{DEMO, Desk, assert_mentions, lines};
use falter_triage::rules::Rule;
use serde_json::{Value, json};

const PUBLISHED: &str = "--env parking --agent agent.zip";
/// From 2,000,000 random episodes.
const TRUE_RATE: f64 = 0.0168;

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn a_shrunk_crash_keeps_one_parked_car_and_a_timeout_none() {
    let desk = Desk::new();
    if !desk.fetch(&["agent.zip"]) {
        return;
    }
    let kinds = desk.json(&format!("run {PUBLISHED} --random 6000 --out found"))["kinds"].clone();
    let (found, shrunk) =
        (lines(&desk.text("export found")), desk.episodes("shrink found --out small"));
    assert_eq!(json!(shrunk.len()), kinds);
    for one in &shrunk {
        let cars = one["scenario"]["parked_vehicles_lane_indices"].as_array().unwrap().len();
        assert_eq!(cars, usize::from(one["outcome"] == "crash"), "{one}");
        assert_eq!(found[number(&one["parent"]) as usize]["kind"], one["kind"]);
    }
    assert_eq!(shrunk, desk.episodes("shrink found --threads 1"));
    desk.write("small.jsonl", desk.text("export small"));
    let again = desk.episodes(&format!("run {PUBLISHED} --scenarios small.jsonl"));
    assert!(again.iter().zip(&shrunk).all(|(a, b)| a["kind"] == b["kind"]));
    let short = desk.json("shrink found --budget 200");
    assert_eq!(
        (&short["trials"], &short["kinds"], &short["warnings"][0]["code"]),
        (&json!(200), &kinds, &json!("budget-spent"))
    );
}

#[test]
fn a_few_rules_cover_most_failures_of_another_run() {
    let desk = Desk::new();
    if !desk.fetch(&["agent.zip"]) {
        return;
    }
    desk.text(&format!("run {PUBLISHED} --random 500 --out found"));
    let explained = desk.json("explain found --budget 6000");
    let rules: Vec<Rule> = serde_json::from_value(explained["rules"].clone()).unwrap();
    let space = (falter_sim::registry::DEMO.space)();
    let row = |one: &Value| {
        (space.row(&space.parse(&one["scenario"]).unwrap(), &[]), one["failed"] == true)
    };
    let fresh: Vec<_> = desk
        .episodes(&format!("run {PUBLISHED} --random 30000 --seed 5"))
        .iter()
        .map(row)
        .collect();
    let count = |test: &dyn Fn(&[f64], bool) -> bool| {
        fresh.iter().filter(|(row, failed)| test(row, *failed)).count() as f64
    };
    let covered = count(&|row, failed| failed && rules.iter().any(|rule| rule.holds(row)))
        / count(&|_, failed| failed);
    assert!(
        rules.len() <= 5
            && covered >= 0.7
            && (covered - number(&explained["covered"])).abs() < 0.12,
        "{covered}"
    );
    for (rule, stated) in rules.iter().zip(explained["rules"].as_array().unwrap()) {
        let rate =
            count(&|row, failed| failed && rule.holds(row)) / count(&|row, _| rule.holds(row));
        assert!(
            rate >= 4.0 * TRUE_RATE
                && (rate - number(&stated["failure_rate"]["probability"])).abs() < 0.07,
            "{rate}"
        );
    }
    desk.text("report found");
    assert_mentions(
        &std::fs::read_to_string(desk.path("found/report.html")).unwrap(),
        &["checked on fresh", "The risk is"],
    );
}

#[test]
fn the_risk_holds_the_true_rate_and_beats_plain_sampling() {
    let desk = Desk::new();
    if !desk.fetch(&["agent.zip", "training-episodes.jsonl"]) {
        return;
    }
    let risk = format!("risk {PUBLISHED} --budget 3000 --history training-episodes.jsonl");
    let (guided, plain) =
        (desk.json(&format!("{risk} --out guided")), desk.json(&format!("{risk} --plain")));
    let width = |one: &Value| number(&one["high"]) - number(&one["low"]);
    for one in [&guided, &plain] {
        assert!((number(&one["estimate"]) - TRUE_RATE).abs() < 0.8 * width(one), "{one}");
    }
    assert!(width(&guided) < width(&plain) / 1.5);
    let episodes = lines(&desk.text("export guided"));
    let weighted =
        episodes.iter().filter(|one| one["failed"] == true).map(|one| number(&one["weight"]));
    assert!(
        (weighted.sum::<f64>() / episodes.len() as f64 - number(&guided["estimate"])).abs() < 1e-12
    );
}

#[test]
fn with_no_failure_the_risk_is_a_bound_and_max_risk_sets_the_status() {
    let desk = Desk::new();
    desk.write("falter.toml", "[failure]\nreturn_below = -1e6");
    let risk = format!("risk {DEMO} --budget 60");
    let bound = desk.json(&format!("{risk} --max-risk 0.2"));
    assert!(bound["estimate"] == 0.0 && (3.0 / 60.0..0.2).contains(&number(&bound["high"])));
    assert_eq!(desk.output(&format!("{risk} --plain --max-risk 0.01")).status.code(), Some(1));
    assert_mentions(&desk.refusal(&format!("{risk} --max-risk 5")), &["--max-risk", "0 to 1"]);
}

#[test]
fn compare_tells_two_checkpoints_apart_and_not_one_from_itself() {
    let desk = Desk::new();
    if !desk.fetch(&["agent.zip", "agent-100k-steps.zip"]) {
        return;
    }
    let compare = "compare --env parking --against agent.zip --budget 6001 --agent";
    let same = desk.json(&format!("{compare} agent.zip --fail-if-worse --search-share 0.02"));
    assert!(
        same["regressions"] == 0
            && same["fixes"] == 0
            && same["p_value"] == 1.0
            && same["searched_regressions"] == 0
    );
    let worse = desk.json(&format!("{compare} agent-100k-steps.zip --out worse"));
    assert!(
        worse["verdict"] == "worse"
            && number(&worse["p_value"]) < 1e-3
            && worse["episodes"] == 6000
    );
    let (episodes, mut regressions) = (lines(&desk.text("export worse")), [0, 0]);
    for [new, old] in episodes.as_chunks().0 {
        assert!(
            new["scenario"] == old["scenario"] && new["seed"] == old["seed"] && old["agent"] == 1
        );
        let is_regression = new["failed"] == true && old["failed"] == false;
        assert_eq!(new["avoidable"] == true, is_regression);
        regressions[usize::from(new["purpose"] == "search")] += u64::from(is_regression);
    }
    assert_eq!(json!(regressions), json!([worse["regressions"], worse["searched_regressions"]]));
    assert!(regressions[1] > 2 * regressions[0]);

    desk.text("run --env parking --agent agent-100k-steps.zip --random 2250 --out older");
    assert_eq!(desk.json("compare older --against agent.zip")["avoidable"], worse["regressions"]);
    assert_eq!(
        json!(desk.text("export older").matches("\"avoidable\":true").count()),
        worse["regressions"]
    );
}
