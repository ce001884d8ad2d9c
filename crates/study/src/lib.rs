//! What studies measure: search methods side by side, and neuron coverage as DQNs train.

mod contest;
pub mod coverage;
mod run;
mod tables;

pub use contest::{Contest, MEASURES, Pair};
pub use run::{Run, RunRecorder};
pub use tables::comparisons;
