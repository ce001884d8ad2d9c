//! The `falter` binary, used as people use it.

mod coverage;
mod files;
mod gates;
mod layers;
mod parking;
mod refusals;
mod resuming;
mod runs;
mod settings;
mod stored;
mod studies;
mod suites;
mod triage;

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const DEMO: &str = "--env parking --agent builtin:demo";

/// A temporary folder to run commands in.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_falter"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command
    }

    fn output(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    fn text(&self, line: &str) -> String {
        let output = self.output(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --json"))).unwrap()
    }

    /// The episodes of a new run.
    fn episodes(&self, line: &str) -> Vec<Value> {
        lines(&self.text(&format!("export {}", self.json(line)["out"].as_str().unwrap())))
    }

    /// The message of a command that must exit with status 2.
    fn refusal(&self, line: &str) -> String {
        let output = self.output(line);
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{line}: {message}");
        message
    }

    /// Copies files of the published data here. False, outside CI, if the data is absent.
    fn fetch(&self, names: &[&str]) -> bool {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/parking");
        if !folder.is_dir() {
            assert!(std::env::var_os("CI").is_none(), "CI needs ../shared/data");
            eprintln!("skipped: ../shared/data is absent");
            return false;
        }
        for name in names {
            std::fs::copy(folder.join(name), self.path(name)).unwrap();
        }
        true
    }

    fn read_lines(&self, name: &str) -> Vec<Value> {
        lines(&std::fs::read_to_string(self.path(name)).unwrap())
    }
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn assert_mentions(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "expected {parts:?} in: {message}");
}
