//! From a pile of failures to a decision: shrinking, rules, the risk, tolerances and paired comparison.

mod estimate;
mod importance;
mod paired;
mod proposal;
mod ranker;
pub mod rules;
mod shrink;
pub mod tolerance;

pub use estimate::{Estimate, Estimator, FEW_FAILURES};
pub use importance::Importance;
pub use paired::{PairedTest, Verdicts};
pub use ranker::{Experience, Ranker};
pub use shrink::{Shrinker, complexity};

#[deprecated = "it is now `PairedTest`"]
pub type Duel = PairedTest;
