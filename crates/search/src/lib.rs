//! Strategies that choose scenarios, and the surrogates that guide them.

mod guided;
mod plain;
pub mod surrogate;
mod tree;

pub use guided::{Guided, GuidedSettings};
pub use plain::{Listed, Random};
