//! Finds where a reinforcement learning agent fails.
//!
//! This crate joins the others into commands. What the user wrote becomes a checked `spec`. A
//! command from `commands` gives that to the `engine`, which plays and stores episodes, and returns
//! `findings`, which `cli` prints. `docs/architecture.md` follows one hunt all the way.

mod api;
pub mod cli;
mod command;
mod commands;
mod engine;
mod findings;
mod flat_settings;
mod host;
mod input;
mod released;
mod session;
mod spec;

pub use api::{call, causes_of_run, describe_run, read_test};
pub use commands::suite::Suite;
pub use falter_report::{Findings, Kept};
pub use findings::Answer;
pub use flat_settings::Settings;
pub use host::{
    Connection, EncodedClip, Host, Hosted, OpenRobot, SearchInputs, Standalone, StrategyMaker,
};
#[allow(deprecated)]
pub use released::{
    Ground, Group, Job, Request, Summary, declared_space, inspect, report, trainer,
};
pub use spec::{AgentSettings, Edition, Test, Workers};
