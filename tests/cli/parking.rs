//! Native Parking against the published recordings.

use crate::{Desk, assert_mentions};
use falter_sim::{Lane, registry};

const PUBLISHED: &str = "--env parking --agent agent.zip";

#[test]
fn recorded_episodes_have_the_same_outcome_and_length() {
    let desk = Desk::new();
    if !desk.fetch(&["agent.zip", "published-search.jsonl"]) {
        return;
    }
    let ours = desk.episodes(&format!("run {PUBLISHED} --scenarios published-search.jsonl"));
    assert_eq!(ours.len(), 2500);
    for (ours, recorded) in ours.iter().zip(desk.read_lines("published-search.jsonl")) {
        for key in ["failed", "outcome", "steps"] {
            assert_eq!(ours[key], recorded[key], "{ours}");
        }
    }
}

#[test]
fn recorded_actions_give_the_recorded_positions_and_rewards() {
    let (desk, parking) = (Desk::new(), registry::find("parking").unwrap());
    if !desk.fetch(&["traces.jsonl"]) {
        return;
    }
    let mut worst: f64 = 0.0;
    for trace in desk.read_lines("traces.jsonl") {
        let mut lane = Lane::new(parking, &(parking.space)().parse(&trace["scenario"]).unwrap());
        let actions: Vec<Vec<f32>> = serde_json::from_value(trace["actions"].clone()).unwrap();
        let before_crash = actions.len() - usize::from(trace["outcome"] == "crash");
        for (step, action) in actions[..before_crash].iter().enumerate() {
            assert!((lane.step(action) - trace["rewards"][step].as_f64().unwrap()).abs() < 1e-5);
            let apart = |axis: usize| {
                lane.simulation.state()[axis] - trace["positions"][step][axis].as_f64().unwrap()
            };
            worst = worst.max(apart(0).hypot(apart(1)));
        }
    }
    println!("largest distance from a recorded position: {worst:.1e} m");
    assert!(worst > 0.0 && worst < 1e-5, "{worst}");
}

#[test]
fn random_scenarios_fail_at_the_published_rate() {
    let desk = Desk::new();
    if desk.fetch(&["agent.zip"]) {
        let rate = &desk.json(&format!("run {PUBLISHED} --random 40000"))["failure_rate"];
        // Four standard errors around 1.68%.
        assert!((rate["probability"].as_f64().unwrap() - 0.0168).abs() < 0.0026, "{rate}");
    }
}

#[test]
fn the_history_helps_a_short_hunt() {
    let desk = Desk::new();
    if desk.fetch(&["agent.zip", "training-episodes.jsonl"]) {
        let hunt =
            desk.json(&format!("hunt {PUBLISHED} --budget 50 --history training-episodes.jsonl"));
        // The published search finds 9.8 kinds.
        assert!(hunt["kinds"].as_u64().unwrap() >= 15, "{hunt}");
    }
}

#[test]
fn unusable_agents_and_logs_are_refused_by_name() {
    let desk = Desk::new();
    if !desk.fetch(&["agent.zip", "monitor.csv"]) {
        return;
    }
    desk.write("cut.zip", &std::fs::read(desk.path("agent.zip")).unwrap()[..100_000]);
    assert_mentions(
        &desk.refusal("run --env parking --agent cut.zip --random 1"),
        &["cut.zip", "truncated"],
    );
    assert_mentions(
        &desk.refusal("run --env cartpole --agent agent.zip --random 1"),
        &["agent.zip", "4 numbers"],
    );
    let log = desk.refusal(&format!("hunt {PUBLISHED} --budget 5 --history monitor.csv"));
    assert_mentions(&log, &["monitor.csv", "no scenarios", "RecordScenarios"]);
}
