//! Reads agent files as data, and runs their networks. Nothing in a file is ever executed.

mod agent;
mod archive;
mod binding;
pub mod difference;
mod head;
mod input;
mod load;
mod network;
mod onnx;
mod options;
mod pickle;
mod policy;
mod rsl_rl;
mod sb3;
mod tensor;
mod torchscript;
mod tracing;
mod wrappers;
mod yaml;

pub use agent::Agent;
pub use load::{Loaded, load, load_bytes, metadata, sha256};
pub use network::Scaling;
pub use onnx::{Feedback, Wiring};
pub use options::Options;
pub use policy::{Memory, Policy, Workspace};

use falter_core::Error;
use std::fmt::Display;

/// The refusal of a file that is sound, but that cannot be run faithfully here.
fn unsupported(what: impl Display) -> Error {
    Error::input(format!(
        "falter cannot run {what} natively. Load the agent in Python, and pass \
         `--agent py:module:factory`"
    ))
}
