//! Fitted surrogates, the published strategies and studies.

use super::*;

/// A desk with `history.jsonl`, whose failures are the scenarios with a goal below 4.
fn with_history() -> Desk {
    let desk = Desk::new();
    let relabelled = |episode: &Value| {
        let failed = episode["scenario"]["goal_lane_idx"].as_u64() < Some(4);
        format!("{}\n", serde_json::json!({"scenario": episode["scenario"], "failed": failed}))
    };
    desk.write(
        "history.jsonl",
        desk.episodes(&format!("run {DEMO} --random 400"))
            .iter()
            .map(relabelled)
            .collect::<String>(),
    );
    desk
}

const FIT: &str = "surrogate fit --env parking --history history.jsonl";

fn low_goals(episodes: &[Value]) -> usize {
    episodes
        .iter()
        .filter(|episode| episode["scenario"]["goal_lane_idx"].as_u64() < Some(4))
        .count()
}

#[test]
fn every_surrogate_learns_and_is_the_same_after_saving() {
    let desk = with_history();
    for model in ["trees", "mlp", "bnn", "ensemble"] {
        let fit = desk.json(&format!("{FIT} --surrogate {model} --out {model}-fit --epochs 40"));
        assert!(fit["test"]["auc"].as_f64() > Some(0.85), "{model}: {}", fit["test"]);
        let hunt = format!("hunt {DEMO} --budget 6 --strategy genetic+saliency --predictions 200");
        let saved = desk.episodes(&format!("{hunt} --surrogate {model}-fit"));
        assert_eq!(
            saved,
            desk.episodes(&format!(
                "{hunt} --surrogate {model} --history history.jsonl --threads 1"
            ))
        );
    }
    let guided =
        desk.episodes(&format!("hunt {DEMO} --budget 4 --surrogate trees-fit/surrogate.json"));
    assert!(low_goals(&guided) >= 3);
}

#[test]
fn every_published_strategy_follows_the_history() {
    let desk = with_history();
    let strategies = [
        "replay",
        "sampling",
        // On a plateau it needs its restarts, which 1,100 predictions leave no room for.
        "hill-climbing --predictions 6000",
        "hill-climbing+failures+saliency",
        "genetic+failures",
        "genetic+saliency+raw --surrogate bnn",
    ];
    for strategy in strategies {
        let episodes = desk.episodes(&format!(
            "hunt {DEMO} --budget 20 --history history.jsonl --strategy {strategy}"
        ));
        // Random scenarios would give 4.
        assert!(low_goals(&episodes) >= 13, "{strategy}: {}", low_goals(&episodes));
    }
}

#[test]
fn training_stops_early_and_tuning_ranks() {
    let desk = with_history();
    let fit =
        desk.json(&format!("{FIT} --surrogate mlp --learning-rate 0.1 --patience 2 --epochs 500"));
    let losses: Vec<f64> = serde_json::from_value(fit["losses"].clone()).unwrap();
    assert!(losses.len() < 500 && losses.iter().all(|&loss| loss >= losses[losses.len() - 3]));
    for (method, count) in [("--surrogate trees", 12), ("--method bayesian --trials 11", 11)] {
        let tuned = desk.json(&format!(
            "surrogate tune --env parking --history history.jsonl --epochs 1 --fits 2 {method}"
        ));
        let means: Vec<_> = tuned["settings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|setting| setting["validation_auc"]["mean"].as_f64())
            .collect();
        assert!(means.len() == count && means.is_sorted_by(|a, b| a >= b), "{means:?}");
    }
}

#[test]
fn a_thin_history_is_told_what_it_has_and_what_to_do() {
    let desk = with_history();
    let rewritten = |failures: usize, progress: f64| {
        let line = |(row, mut episode): (usize, Value)| {
            (episode["failed"], episode["progress"]) =
                ((row < failures).into(), if row < failures { progress } else { 90.0 }.into());
            format!("{episode}\n")
        };
        desk.write(
            "thin.jsonl",
            desk.read_lines("history.jsonl").into_iter().enumerate().map(line).collect::<String>(),
        );
        desk.refusal("surrogate fit --env parking --history thin.jsonl")
    };
    assert_mentions(
        &rewritten(0, 90.0),
        &["0 failures in 400 episodes", "at least 5", "falter hunt"],
    );
    assert_mentions(&rewritten(2, 90.0), &["2 failures in 400 episodes"]);
    assert_mentions(
        &rewritten(30, 10.0),
        &["0 failures in 370 episodes", "Lower --min-progress", "has 30"],
    );
    assert_mentions(
        &desk.refusal(&format!("hunt {DEMO} --budget 5 --strategy genetic")),
        &["--history"],
    );
    assert_mentions(
        &desk.refusal(&format!("study {DEMO} --strategies genetic+salency")),
        &["did you mean `saliency`"],
    );
}

#[test]
fn a_saved_surrogate_is_checked_before_use() {
    let desk = with_history();
    desk.json(&format!("{FIT} --epochs 1 --out fit"));
    let other = desk.refusal("hunt --env cartpole --agent builtin:demo --budget 5 --surrogate fit");
    assert_mentions(&other, &["fitted on the fields goal_lane_idx"]);
    let saved = &desk.read_lines("fit/surrogate.json")[0];
    // A root that leads back to itself, one that reads past the input, and a later format.
    for (place, value, words) in [
        ("/model/trees/0/0/2", 0, "damaged"),
        ("/model/trees/0/0/0", 999, "damaged"),
        ("/format", 2, "newer"),
    ] {
        let mut damaged = saved.clone();
        *damaged.pointer_mut(place).unwrap() = value.into();
        desk.write("damaged.json", damaged.to_string());
        assert_mentions(
            &desk.refusal(&format!("hunt {DEMO} --budget 5 --surrogate damaged.json")),
            &[words],
        );
    }
}

#[test]
fn a_study_is_its_hunts_and_goes_on_after_a_stop() {
    let desk = with_history();
    let study = format!(
        "study {DEMO} --history history.jsonl --strategies replay,default --runs 3 --budget 30 --seed 5"
    );
    let measures = |found: &Value| {
        found["methods"]
            .as_array()
            .unwrap()
            .iter()
            .map(|method| method["measures"].clone())
            .collect::<Vec<_>>()
    };
    let whole = desk.json(&format!("{study} --out whole"));
    let hunt = desk.json(&format!("hunt {DEMO} --history history.jsonl --budget 30 --seed 6"));
    assert_eq!(whole["methods"][0]["name"], "random");
    assert_eq!(whole["methods"][2]["measures"][0]["values"][1].as_f64(), hunt["failures"].as_f64());
    assert_eq!(whole["methods"][2]["measures"][1]["values"][1].as_f64(), hunt["kinds"].as_f64());
    assert!(
        ["results.csv", "results.md", "comparisons.tex", "report.html"]
            .iter()
            .all(|file| desk.path("whole").join(file).exists())
    );

    // The plan, four runs and the start of a fifth.
    let journal = std::fs::read_to_string(desk.path("whole/journal.jsonl")).unwrap();
    let cut = journal.match_indices('\n').nth(4).unwrap().0 + 9;
    std::fs::create_dir(desk.path("cut")).unwrap();
    desk.write("cut/journal.jsonl", &journal[..cut]);
    assert_mentions(&desk.refusal("report cut"), &["falter resume cut"]);
    assert_eq!(measures(&desk.json("resume cut --threads 1")), measures(&whole));
    assert_eq!(desk.read_lines("cut/journal.jsonl").len(), 10);
    assert_mentions(&desk.refusal(&format!("{study} --out cut --batch 2")), &["another `batch`"]);
}
