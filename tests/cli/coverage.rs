//! `coverage`, its strategy and its study.

use crate::{DEMO, Desk, assert_mentions};
use serde_json::json;

#[test]
fn coverage_is_a_run_and_is_the_same_on_any_number_of_threads() {
    let desk = Desk::new();
    for criteria in ["nc", "all"] {
        let measure = |threads: u32| {
            let out = format!("{criteria}{threads}");
            let flags =
                format!("--criteria {criteria} --reference 40 --threads {threads} --out {out}");
            let mut summary = desk.json(&format!("coverage {DEMO} --random 300 {flags}"));
            (summary["seconds"], summary["out"]) = (json!(0), json!(0));
            (
                summary,
                std::fs::read_to_string(desk.path(&out).join("coverage-episodes.csv")).unwrap(),
            )
        };
        let (summary, table) = measure(1);
        assert_eq!(measure(3), (summary.clone(), table.clone()));
        assert_eq!(table.lines().count(), 301);
        let numbers =
            |key: &str| summary[key].as_array().unwrap().iter().map(|x| x.as_f64().unwrap());
        let covered: f64 =
            numbers("cnlc").zip(numbers("widths")).map(|(share, all)| share * all).sum();
        assert!(
            (covered / numbers("widths").sum::<f64>() - summary["cnc"].as_f64().unwrap()).abs()
                < 1e-12
        );
    }
    assert_eq!(
        crate::lines(&desk.text("export all1")),
        desk.episodes(&format!("run {DEMO} --random 300"))
    );
    desk.text("report all1");
    let page = std::fs::read_to_string(desk.path("all1/report.html")).unwrap();
    assert_mentions(
        &page,
        &["Coverage over time", "Failing against passing", "Neuron 0:", "Return deficit"],
    );
    assert_eq!(desk.json(&format!("coverage {DEMO} --random 9 --threshold 1e9"))["cnc"], 0.0);
    assert_mentions(
        &desk.refusal(&format!("coverage {DEMO} --random 9 --sections 0")),
        &["sections"],
    );
}

#[test]
fn the_coverage_strategy_breeds_from_episodes_that_covered_more() {
    let desk = Desk::new();
    let hunt = |threads| {
        desk.episodes(&format!("hunt {DEMO} --strategy coverage --budget 200 --threads {threads}"))
    };
    let episodes = hunt(1);
    assert_eq!(episodes, hunt(2));
    assert!(episodes.iter().filter(|episode| episode["parent"].is_u64()).count() > 100);
}

#[test]
fn the_study_trains_both_models_and_tests_after_each_success() {
    let desk = Desk::new();
    let study = desk.json("study coverage --runs 1 --budget 250 --out s");
    let mut tests = 0;
    for (model, layers) in study["models"].as_array().unwrap().iter().zip([5, 3]) {
        let (training, tested) =
            (&model["training"], model["testing"]["episodes"].as_u64().unwrap_or(0));
        assert_eq!(training["cumulative"].as_array().unwrap().len(), 1 + layers);
        assert_eq!(
            tested as f64,
            (20.0 * 250.0 * training["success_rate"].as_f64().unwrap()).round()
        );
        tests += tested;
    }
    assert!(tests > 0);
    assert_eq!(desk.json("resume s")["models"], study["models"]);
    assert_mentions(
        &desk.text("study coverage --env acrobot --runs 1 --budget 2"),
        &["Mean CNC in training"],
    );
    assert_mentions(&desk.refusal("study coverage --env pendulum"), &["cartpole", "`pendulum`"]);
}
