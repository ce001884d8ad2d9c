//! Nothing is lost: kills, a full disk, a second writer, and files that have changed.

use crate::{DEMO, Desk, assert_mentions};
use falter_store::Reader;
use serde_json::{Value, json};
use std::process::{Child, Stdio};
use std::time::Duration;

const AGENT: &[u8] = include_bytes!("../../assets/demo-agent.onnx");

impl Desk {
    fn stored(&self, out: &str) -> u64 {
        let batches = Reader::open(&self.path(out)).and_then(|run| run.batches());
        batches.map_or(0, |batches| batches.iter().map(|batch| batch.count).sum())
    }

    /// Starts a command, and waits until its run holds more than `episodes`.
    fn under_way(&self, line: &str, out: &str, episodes: u64) -> Child {
        let mut child =
            self.command(line).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        while self.stored(out) <= episodes && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(2));
        }
        child
    }

    fn killed(&self, line: &str, out: &str, episodes: u64) {
        let mut child = self.under_way(line, out, episodes);
        child.kill().unwrap();
        child.wait().unwrap();
    }
}

fn timeless(mut summary: Value) -> Value {
    (summary["seconds"], summary["out"]) = (json!(0), json!(0));
    summary
}

#[test]
fn a_killed_command_resumes_to_the_same_result() {
    let desk = Desk::new();
    desk.text(&format!("run {DEMO} --random 3000 --seed 9 --out past"));
    let past = desk.text("export past");
    let commands = [
        "run --scenarios past.jsonl --repeats 3",
        "hunt --budget 50 --history past.jsonl",
        "hunt --budget 60 --strategy default+frozen",
        "hunt --budget 3000 --strategy coverage",
        "coverage --random 1000 --per-step --criteria all --reference 20",
        "risk --budget 400 --max-risk 1",
        "compare --against builtin:demo --budget 600",
    ];
    for (number, command) in commands.iter().enumerate() {
        let (whole, cut) = (format!("whole{number}"), format!("cut{number}"));
        desk.write("past.jsonl", &past);
        let expected = desk.json(&format!("{command} {DEMO} --out {whole}"));
        desk.killed(&format!("{command} {DEMO} --threads 1 --out {cut}"), &cut, 8);
        std::fs::remove_file(desk.path("past.jsonl")).unwrap();
        let episodes = desk.text(&format!("export {cut}")).lines().count() as u64;
        assert!(episodes < expected["episodes"].as_u64().unwrap(), "{command} was not cut short");
        desk.killed(&format!("resume {cut}"), &cut, episodes);
        assert_eq!(timeless(desk.json(&format!("resume {cut}"))), timeless(expected), "{command}");
        assert!(
            desk.text(&format!("export {cut}")) == desk.text(&format!("export {whole}")),
            "{command}"
        );
        for table in ["coverage-episodes.csv", "coverage-steps.csv"] {
            let [a, b] = [&whole, &cut].map(|out| std::fs::read(desk.path(out).join(table)).ok());
            assert!(a == b, "{table}");
        }
    }
}

#[test]
fn a_live_run_can_be_read_but_not_written_and_a_changed_agent_is_refused() {
    let (desk, run) = (Desk::new(), "run --env parking --agent agent.onnx --threads 1 --out long");
    desk.write("agent.onnx", AGENT);
    let mut child = desk.under_way(&format!("{run} --random 9000000"), "long", 0);
    let (second, report) = (desk.refusal("resume long"), desk.text("report long"));
    child.kill().unwrap();
    child.wait().unwrap();
    assert_mentions(&second, &["another falter"]);
    assert_mentions(&report, &["report.html"]);
    assert_mentions(
        &std::fs::read_to_string(desk.path("long/report.html")).unwrap(),
        &["had not finished"],
    );

    let (before, mut changed) = (desk.text("export long"), AGENT.to_vec());
    changed[AGENT.len() / 2] ^= 1;
    desk.write("agent.onnx", changed);
    assert_mentions(&desk.refusal("resume long"), &["agent.onnx has changed"]);
    assert_mentions(&desk.refusal("shrink long"), &["agent.onnx has changed"]);
    assert_mentions(&desk.refusal(&format!("{run} --random 5 --resume")), &["another `random`"]);
    assert!(desk.text("export long") == before);
}

#[test]
#[cfg(unix)]
fn a_disk_that_fills_up_gets_a_message_and_the_run_goes_on_later() {
    let (desk, run) = (Desk::new(), format!("run {DEMO} --random 12000"));
    for blocks in [8, 1200] {
        let limited = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {run} --out full");
        let mut shell = std::process::Command::new("sh");
        let output = shell
            .args(["-c", &limited, env!("CARGO_BIN_EXE_falter")])
            .current_dir(desk.path(""))
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert_mentions(&String::from_utf8_lossy(&output.stderr), &["disk full"]);
    }
    assert!((1..12_000).contains(&desk.stored("full")));
    desk.text("resume full");
    assert!(crate::lines(&desk.text("export full")) == desk.episodes(&run));
}
