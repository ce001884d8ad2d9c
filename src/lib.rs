//! Finds where a reinforcement learning agent fails.
//!
//! This crate joins the others into runs and hunts, and holds the command line.

mod changes;
pub mod cli;
mod config;
mod coverage;
mod findings;
mod folder;
mod host;
mod inputs;
pub mod inspect;
mod job;
mod journal;
mod method;
mod origin;
mod progress;
pub mod report;
mod request;
mod settings;
mod spread;
mod study;
mod suite;
mod summary;
mod surrogate;
mod testbed;
mod toml_file;
pub mod trainer;
mod triage;

pub use config::Group;
pub use findings::Findings;
pub use folder::Kept;
pub use host::{Connection, Host, Hosted, Standalone};
pub use job::Job;
pub use method::{Ground, StrategyMaker};
pub use request::Request;
pub use settings::Settings;
pub use suite::Suite;
pub use summary::Summary;
pub use testbed::declared_space;
