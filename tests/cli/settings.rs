//! Every flag of every command is used, refused or warned of.
//!
//! Each command runs once as it is, and once more for each flag in its help. The flag must then
//! change what it prints or writes, or be refused, or get a warning.

use crate::Desk;
use serde_json::Value;
use std::path::Path;

/// Each command, with arguments that it runs with. `TEST` stands for an environment and an agent.
const COMMANDS: &[(&str, &str)] = &[
    ("demo", "--budget 40 --out new"),
    ("hunt", "TEST --budget 40 --out new"),
    ("run", "TEST --random 40 --out new"),
    ("explain", "found --budget 60"),
    ("shrink", "found --budget 20 --out new"),
    ("risk", "TEST --budget 150 --out new"),
    ("compare", "TEST --against agent.onnx --budget 100 --out new"),
    ("tolerances", "TEST --depth quick --out new"),
    ("suite", "found --budget 20 --out new.toml"),
    ("replay", "found"),
    ("coverage", "TEST --random 6 --reference 4 --criteria all --out new"),
    ("surrogate fit", "--env parking --history history.jsonl --epochs 3 --out new"),
    (
        "surrogate tune",
        "--env parking --history history.jsonl --epochs 1 --fits 2 --method bayes --trials 2 --out new",
    ),
    ("study", "TEST --budget 20 --runs 2 --out new"),
    ("report", "found"),
    ("export", "found"),
    ("inspect", "agent.onnx --observations observations.json"),
    ("init", "TEST"),
];

/// Commands that need more than a native environment and a finished run. Their own tests go
/// through their flags.
const ELSEWHERE: &[&str] = &["resume", "watch", "diagnose", "check-trainer", "completions", "help"];

/// Flags that are meant to leave a result as it is.
const NEUTRAL: &[&str] = &["help", "json", "config", "threads", "workers", "resume", "no-checks"];

/// Flags that are used, and happen to change nothing here: the bounds are already ±1, there is no
/// suite yet, the agent has no memory, and two trials draw no undersampling.
const UNSEEN: &[&str] = &["rescale-actions", "append", "sequence", "try-undersampling"];

/// For each flag that takes a value, one that differs from its default and from those above.
const VALUES: &str = "
    env=cartpole agent=missing.onnx against=missing.onnx disturb=action_noise deploy=missing.yaml
    budget=7 time=0.01 random=7 scenarios=scenarios.jsonl repeats=2 seed=5 out=other junit=junit.xml
    history=short.jsonl min-progress=50 strategy=random surrogate=mlp seed-progress=50 batch=3
    predictions=50 trajectories=all vecnormalize=missing.pkl against-vecnormalize=missing.pkl
    observation-keys=desired_goal,achieved_goal,observation
    action-output=missing activation=relu max-steps=5 apply=py:module:function episode-timeout=9
    ray=auto max-risk=0.001 search-share=0.6 episode=1 reruns=3 threshold=0.5 criteria=nc
    reference=2 scaled-threshold=0.1 dormant-threshold=0.5 sections=3 top-k=9 surprise-sample=3
    encoding=raw learning-rate=0.3 batch-size=7 epochs=40 patience=1 layers=3 width=5
    oversample=0.9 undersample=0.9 class-weights=true augment=true method=grid trials=3 fits=3
    against-action-output=missing agent-batch=4
    runs=3 strategies=kinds surrogates=mlp format=csv observations=missing.json depth=normal
";

fn flags_in(help: &str) -> Vec<(String, bool)> {
    let flag = |line: &str| {
        let words = line.trim_start().trim_start_matches("-h, ").strip_prefix("--")?;
        let (name, rest) = words.split_once(' ').unwrap_or((words, ""));
        Some((name.to_string(), rest.starts_with(['<', '['])))
    };
    help.lines().filter_map(flag).collect()
}

/// Removes whatever follows the clock.
fn remove_times(value: &mut Value) {
    match value {
        Value::Object(entries) => {
            entries.retain(|key, _| !key.contains("second"));
            entries.values_mut().for_each(remove_times);
        }
        Value::Array(entries) => entries.iter_mut().for_each(remove_times),
        _ => {}
    }
}

/// All that a user can see of one call, in a folder of its own. `None` if it is refused.
fn outcome(source: &Desk, line: &str) -> Option<String> {
    let desk = Desk::new();
    std::fs::create_dir(desk.path("found")).unwrap();
    let inputs =
        ["agent.onnx", "history.jsonl", "short.jsonl", "scenarios.jsonl", "observations.json"];
    for name in inputs.iter().chain(&["found/run.sqlite"]) {
        std::fs::copy(source.path(name), desk.path(name)).unwrap();
    }
    let json = if line.starts_with("export") { "" } else { "--json" };
    let output = desk.output(&format!("{line} {json}"));
    let status = output.status.code().filter(|status| *status != 2)?;
    let mut printed = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&output.stdout)));
    remove_times(&mut printed);
    let written = ["new.toml", "falter.toml"].map(|name| std::fs::read(desk.path(name)).ok());
    let episodes = desk.output("export new").stdout;
    let trajectories = falter_store::Reader::open(&desk.path("new")).map(|run| {
        let episodes = (0..100).filter_map(|index| run.episode(index).ok());
        episodes.filter(|record| record.rollout.trajectory.is_some()).count()
    });
    let files = ["junit.xml", "new/coverage-steps.csv"].map(|name| desk.path(name).exists());
    let seen =
        format!("{status} {printed} {written:?} {episodes:?} {:?} {files:?}", trajectories.ok());
    Some(seen.replace(desk.path("").to_str().unwrap(), ""))
}

/// The arguments, with this flag in place of any that they had of its name.
fn with_flag(arguments: &str, name: &str, value: &str) -> String {
    let mut words: Vec<&str> = arguments.split(' ').collect();
    if let Some(place) = words.iter().position(|word| word.strip_prefix("--") == Some(name)) {
        words.drain(place..place + 2);
    }
    format!("{} --{name} {value}", words.join(" "))
}

#[test]
fn no_flag_of_any_command_is_silently_ignored() {
    let source = Desk::new();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/release-0.1.0");
    for name in ["history.jsonl", "scenarios.jsonl", "observations.json"] {
        std::fs::copy(fixtures.join(name), source.path(name)).unwrap();
    }
    let history = std::fs::read_to_string(source.path("history.jsonl")).unwrap();
    source.write("short.jsonl", history.lines().skip(50).collect::<Vec<_>>().join("\n"));
    source.write("agent.onnx", include_bytes!("../../assets/demo-agent.onnx"));
    let test = "--env parking --agent agent.onnx";
    source.text(&format!("run {test} --random 60 --out found"));

    let mut ignored = Vec::new();
    for (command, arguments) in COMMANDS {
        let arguments = arguments.replace("TEST", test);
        let usual = outcome(&source, &format!("{command} {arguments}"));
        assert!(usual.is_some(), "{command} {arguments} is refused");
        assert!(usual == outcome(&source, &format!("{command} {arguments}")), "{command} varies");
        for (name, takes_a_value) in flags_in(&source.text(&format!("{command} --help"))) {
            let mut values = VALUES.split_whitespace();
            let value = values.find_map(|entry| entry.strip_prefix(&format!("{name}=")));
            if NEUTRAL.iter().chain(UNSEEN).any(|exempt| *exempt == name) {
                continue;
            }
            assert!(value.is_some() || !takes_a_value, "give --{name} a value in VALUES");
            let line = format!("{command} {}", with_flag(&arguments, &name, value.unwrap_or("")));
            if outcome(&source, &line) == usual {
                ignored.push(line);
            }
        }
    }
    assert!(ignored.is_empty(), "the last flag of each did nothing:\n{}", ignored.join("\n"));
}

#[test]
fn every_command_is_gone_through() {
    let help = Desk::new().text("--help");
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names: Vec<_> = listed.map_while(|line| line.split_whitespace().next()).collect();
    assert!(names.contains(&"hunt"), "{help}");
    for name in names {
        let is_here = COMMANDS.iter().any(|(command, _)| command.starts_with(name));
        assert!(is_here || ELSEWHERE.contains(&name), "add `{name}` to COMMANDS");
    }
}

#[test]
fn a_setting_of_another_command_is_warned_of_by_name() {
    let desk = Desk::new();
    desk.write(
        "falter.toml",
        "max_risk = 0.5\nepochs = 3\nsearch_share = 0.1\nstrategy = \"nonsense\"\n",
    );
    let run = desk.json("run --env parking --agent builtin:demo --random 2");
    let keys = ["setting-unused", "max_risk", "epochs", "search_share", "strategy"];
    crate::assert_mentions(
        &run["warnings"]
            .to_string()
            .replace("max-risk", "max_risk")
            .replace("search-share", "search_share"),
        &keys,
    );
}
