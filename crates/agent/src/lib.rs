//! Reads agent files as data, and runs their networks. Nothing in a file is ever executed.

mod archive;
mod binding;
mod head;
mod input;
mod load;
mod network;
mod onnx;
mod pickle;
mod policy;
mod sb3;
mod tensor;

pub use load::{Agent, Loaded, Options, load, load_bytes, sha256};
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
