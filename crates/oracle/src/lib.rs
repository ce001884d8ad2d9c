//! Decides whether training code is correct, by training it on tasks with known answers.
//!
//! An oracle hands out [`Assignment`]s. Whoever holds the trainer turns each into an [`Exam`],
//! trains on the exam's task, and returns the [`Outcome`].

mod agent;
mod declared;
mod exam;
mod ledger;
pub mod lpea;
pub mod probe;

pub use agent::{Agent, Array, Method};
pub use declared::Declared;
pub use exam::{Assignment, Exam, Outcome, Simulation, Transition};
pub use ledger::Trainers;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    Inconclusive,
}
