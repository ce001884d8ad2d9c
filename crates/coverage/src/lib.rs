//! Neuron coverage. Every criterion streams in bounded memory, and its state merges exactly:
//! it holds only sets, whole numbers and sums on a fixed grid.

mod bits;
mod deficit;
mod firing;
mod ledger;
mod meter;
mod others;
mod plan;
mod ranges;
mod raw;
mod reference;
mod signs;
mod sketch;
mod steps;
mod surprise;
mod top;
mod tracker;
mod usage;
mod worth;

pub use ledger::{Ledger, Neuron};
pub use meter::{EARLY, MARKS, Meter, Reading, Trail, action_class};
pub use plan::{Criterion, Plan, Thresholds};
pub use reference::{Profiler, Reference};
pub use steps::Steps;
pub use tracker::{Scores, Tracker};
pub use worth::{Sample, Worth};

use base64::prelude::{BASE64_STANDARD, Engine};
use falter_core::{Error, Result};

/// Bytes for a worker or a checkpoint.
pub fn pack(value: &impl serde::Serialize) -> Vec<u8> {
    // Only a writer can fail, and a vector does not.
    postcard::to_extend(value, Vec::with_capacity(640)).unwrap_or_default()
}

pub fn unpack<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| damaged())
}

pub fn pack_as_text(value: &impl serde::Serialize) -> String {
    BASE64_STANDARD.encode(pack(value))
}

pub fn unpack_text<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    unpack(&BASE64_STANDARD.decode(text).map_err(|_| damaged())?)
}

fn damaged() -> Error {
    Error::input("the coverage state is damaged")
}
