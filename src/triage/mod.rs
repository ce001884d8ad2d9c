//! The commands that lead from failures to a decision.

pub mod avoidable;
pub mod compare;
pub mod explain;
mod explanation;
mod rig;
pub mod risk;
pub mod shrink;
pub mod verdict;

pub use rig::Rig;

pub const NO_RULE: &str = "nothing says what a failure is; declare [failure] in falter.toml";
