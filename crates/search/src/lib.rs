//! Strategies that choose scenarios, and the surrogates that guide them.

pub mod fitting;
mod fuzzer;
mod guided;
mod plain;
pub mod published;
pub mod surrogate;
mod tree;
pub mod tuning;

pub use fuzzer::Fuzzer;
pub use guided::{Ablation, Guided, GuidedSettings, code_matrix, start_code};
pub use plain::{Listed, Random};
