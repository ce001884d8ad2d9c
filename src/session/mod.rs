//! What a command is given to work with: the host, the other commands, and its own spec.

mod context;
mod entry;
mod flags;

pub use context::Context;
pub use entry::{Config, Entry, Invocation, Session};
pub use flags::{clap_command, read_flags};
