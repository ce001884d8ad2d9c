//! From a pile of failures to a decision: shrinking, rules, the risk, and paired comparison.

mod duel;
mod estimate;
mod importance;
mod proposal;
mod ranker;
pub mod rules;
mod shrink;

pub use duel::{Duel, Verdicts};
pub use estimate::{Estimate, Estimator, FEW_FAILURES};
pub use importance::Importance;
pub use shrink::{Shrinker, complexity};
