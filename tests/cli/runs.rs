//! What runs and hunts promise.

use crate::{DEMO, Desk, assert_mentions};
use serde_json::{Value, json};
use std::collections::HashSet;

fn count(summary: &Value, key: &str) -> u64 {
    summary[key].as_u64().unwrap()
}

#[test]
fn the_demo_finds_failures_and_draws_each_kind() {
    let desk = Desk::new();
    let summary = desk.json("demo --budget 300");
    let page = std::fs::read_to_string(desk.path(summary["report"].as_str().unwrap())).unwrap();
    assert!(count(&summary, "kinds") > 20);
    assert_eq!(page.matches(r#"aria-label="Episode "#).count() as u64, count(&summary, "kinds"));
    assert!(page.matches("<script").count() == 1 && !page.contains("://"));
}

#[test]
fn the_demo_prints_the_causes_that_it_learned() {
    let printed = Desk::new().text("demo --budget 300");
    assert_mentions(&printed, &["The risk is", "\n1. When ", "Open the report:"]);
}

#[test]
fn the_demo_agent_fails_under_a_tenth_of_random_scenarios() {
    let rate = &Desk::new().json(&format!("run {DEMO} --random 10000"))["failure_rate"];
    assert!(rate["high"].as_f64().unwrap() < 0.1, "{rate}");
}

#[test]
fn a_seed_fixes_the_episodes_on_any_number_of_threads() {
    let desk = Desk::new();
    let hunts = ["trees", "mlp", "bnn", "ensemble"]
        .map(|model| format!("hunt --budget 40 --surrogate {model}"));
    for job in hunts
        .into_iter()
        .chain(["run --random 3000", "hunt --budget 500 --batch 150"].map(String::from))
    {
        let with = |flags: &str| desk.episodes(&format!("{job} {DEMO} {flags}"));
        let first = with("--seed 3 --threads 1");
        assert_eq!(first, with("--seed 3 --threads 5"), "{job}");
        assert_ne!(first, with("--seed 4"), "{job}");
    }
}

#[test]
fn an_episode_replays_exactly_in_another_batch() {
    let desk = Desk::new();
    let mut episodes = desk.episodes(&format!("run {DEMO} --random 700"));
    episodes = episodes.into_iter().rev().step_by(7).collect();
    desk.write(
        "some.jsonl",
        episodes.iter().map(|episode| format!("{episode}\n")).collect::<String>(),
    );
    for (again, first) in
        desk.episodes(&format!("run {DEMO} --scenarios some.jsonl")).iter().zip(&episodes)
    {
        for key in ["scenario", "seed", "return", "end_state", "margin", "kind"] {
            assert_eq!(again[key], first[key]);
        }
    }
}

#[test]
fn the_summary_counts_what_is_exported() {
    let desk = Desk::new();
    let summary = desk.json(&format!("hunt {DEMO} --budget 203 --repeats 2 --out hunt"));
    let (all, failures) = (
        crate::lines(&desk.text("export hunt")),
        crate::lines(&desk.text("export hunt --failures")),
    );
    let kinds: HashSet<_> =
        failures.iter().map(|episode| episode["kind"].as_str().unwrap()).collect();
    let counted = [all.len(), failures.len(), kinds.len()].map(|count| count as u64);
    assert_eq!(["episodes", "failures", "kinds"].map(|key| count(&summary, key)), counted);
    assert_eq!(
        (counted[0], count(&summary, "steps")),
        (203, all.iter().map(|episode| count(episode, "steps")).sum())
    );
    assert_eq!((&all[1]["purpose"], &all[1]["scenario"]), (&json!("repeat"), &all[0]["scenario"]));
    assert_eq!(desk.text("export hunt --by-scenario").lines().count(), 102);
    assert_eq!(desk.json("export hunt")["episodes"], json!(all));
}

#[test]
fn a_hunt_with_a_time_limit_ends() {
    for strategy in ["default", "random"] {
        let summary = Desk::new().json(&format!("hunt {DEMO} --time 0.3 --strategy {strategy}"));
        assert!(count(&summary, "episodes") > 0 && summary["seconds"].as_f64().unwrap() >= 0.3);
    }
}

#[test]
fn failures_set_the_status_only_when_asked() {
    let desk = Desk::new();
    desk.write("never.toml", "[failure]\nreturn_below = -1e9");
    let status = |flags: &str| {
        desk.output(&format!("run {DEMO} --random 500 {flags}")).status.code().unwrap()
    };
    assert_eq!(
        ["", "--fail-on-failure", "--fail-on-failure --config never.toml"].map(status),
        [0, 1, 0]
    );
}

#[test]
fn a_config_narrows_the_space_and_flags_win_over_it() {
    let desk = Desk::new();
    desk.write(
        "falter.toml",
        "env = 'parking'\nagent = 'builtin:demo'\ntime = 500\nconstraints = ['position_ego[0] > 0']\n\
         [space]\ngoal_lane_idx = { low = 3, high = 4 }\n[failure]\nsteps_above = 12\nkind = \"'<b>' ~ steps\"",
    );
    for episode in desk.episodes("hunt --budget 60 --out narrow") {
        let scenario = &episode["scenario"];
        assert!(
            (3..=4).contains(&count(scenario, "goal_lane_idx"))
                && scenario["position_ego"][0].as_f64() > Some(0.0)
        );
        assert_eq!(episode["failed"], count(&episode, "steps") > 12);
    }
    desk.text("report narrow");
    let page = std::fs::read_to_string(desk.path("narrow/report.html")).unwrap();
    assert!(page.contains("&lt;b&gt;1") && !page.contains("<b>1"));
}

#[test]
fn what_init_writes_runs_with_its_fields_uncommented() {
    let desk = Desk::new();
    desk.text(&format!("init {DEMO}"));
    let before = desk.episodes("run --random 20");
    let written = std::fs::read_to_string(desk.path("falter.toml")).unwrap();
    let uncommented = written
        .lines()
        .map(|line| if line.contains("{ low") { line.trim_start_matches("# ") } else { line });
    desk.write("falter.toml", uncommented.collect::<Vec<_>>().join("\n"));
    assert_eq!(desk.episodes("run --random 20"), before);
    assert_mentions(&desk.refusal("init"), &["falter.toml", "already"]);
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_a_run_that_opens() {
    let desk = Desk::new();
    let mut child = desk
        .command(&format!("run {DEMO} --random 100000000 --threads 1 --out long"))
        .spawn()
        .unwrap();
    let stored = || {
        falter_store::Reader::open(&desk.path("long"))
            .and_then(|run| run.batches())
            .unwrap_or_default()
    };
    while stored().is_empty() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    std::process::Command::new("sh")
        .args(["-c", &format!("kill -INT {}", child.id())])
        .status()
        .unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(
        desk.text("export long").lines().count() as u64,
        stored().iter().map(|batch| batch.count).sum::<u64>()
    );
}
