//! The pins, and a temporary folder that holds the files which their commands name.

use serde::de::DeserializeOwned;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn pins<T: DeserializeOwned>(name: &str) -> Vec<T> {
    let text =
        fs::read_to_string(in_project(&format!("tests/released/pins/{name}.jsonl"))).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A copy of the files that the release wrote, with the bundled agent as `agent.onnx`.
pub struct Workspace(tempfile::TempDir);

impl Workspace {
    pub fn new() -> Self {
        let workspace = Self(tempfile::tempdir().unwrap());
        copy_folder(&in_project("tests/fixtures/release-0.1.0"), workspace.0.path());
        copy_folder(&in_project("tests/fixtures/run-1"), &workspace.path("format-1"));
        fs::copy(in_project("assets/demo-agent.onnx"), workspace.path("agent.onnx")).unwrap();
        fs::write(workspace.path("empty.toml"), "").unwrap();
        workspace
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn run(&self, line: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_falter"));
        command.args(line.split_whitespace()).current_dir(self.0.path()).output().unwrap()
    }

    /// What a command prints. It may report a check that did not hold, but must not be refused.
    #[track_caller]
    pub fn text(&self, line: &str) -> String {
        let output = self.run(line);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(0 | 1)), "falter {line}\n{message}");
        String::from_utf8(output.stdout).unwrap()
    }
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}
