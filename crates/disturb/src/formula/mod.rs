//! Formulas that are computed at every step.
//!
//! They are written like the formulas of `[failure]`, and the same library parses them. But names,
//! indices and lists are all resolved once, against the shapes of the observation and the action.
//! What is left for each step is arithmetic on numbers, and a misspelt name or an index out of
//! range is refused before any episode.

mod compile;
mod functions;
mod node;
mod term;

pub(crate) use compile::Compiler;
pub(crate) use node::{Inputs, Node};
pub use term::InfoEntry;
