//! Finds where a reinforcement learning agent fails.
//!
//! This crate joins the others into runs and hunts, and holds the command line.

mod campaign;
mod checks;
pub mod cli;
mod config;
mod folder;
mod host;
pub mod inspect;
mod job;
mod progress;
mod settings;
mod summary;
mod testbed;
pub mod trainer;

pub use config::Group;
pub use folder::Kept;
pub use host::{Connection, Host, Hosted, Standalone};
pub use job::Job;
pub use settings::Settings;
pub use summary::Summary;
pub use testbed::declared_space;
