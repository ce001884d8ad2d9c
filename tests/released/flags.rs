//! Every flag and config key that a command accepted, hidden ones and aliases too.

use crate::workspace::{Workspace, pins};
use serde::Deserialize;

#[derive(Deserialize)]
struct Pin {
    command: String,
    /// Sets of flags with which the command ran to its end.
    runs: Vec<String>,
    /// Flags that the release parsed, and that need more than this test has in order to run.
    parses: Vec<String>,
    /// Config files with which the command ran to its end.
    configs: Vec<String>,
}

#[test]
fn each_command_runs_with_the_flags_that_it_ran_with() {
    for pin in pins::<Pin>("flags") {
        for flags in &pin.runs {
            Workspace::new().text(&format!("{} {flags}", pin.command));
        }
    }
}

#[test]
fn each_command_parses_its_other_flags() {
    let workspace = Workspace::new();
    for pin in pins::<Pin>("flags") {
        for flag in &pin.parses {
            workspace.text(&format!("{} {flag} --help", pin.command));
        }
    }
    // The check above relies on `--help` not hiding a flag that is unknown.
    assert_eq!(workspace.run("hunt --unknown=1 --help").status.code(), Some(2));
}

#[test]
fn each_command_runs_with_the_config_keys_that_it_ran_with() {
    for pin in pins::<Pin>("flags") {
        for config in &pin.configs {
            let workspace = Workspace::new();
            std::fs::write(workspace.path("given.toml"), config).unwrap();
            workspace.text(&format!("{} --config given.toml", pin.command));
        }
    }
}
