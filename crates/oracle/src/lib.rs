//! Decides whether training code is correct, by training it on tasks with known answers.
//!
//! An oracle hands out [`Assignment`]s. Whoever holds the trainer turns each into a [`Task`],
//! trains on it, and returns the [`Outcome`].

mod agent;
mod declared;
pub mod lpea;
pub mod probe;
mod scheduler;
mod task;

pub use agent::{Agent, Array, Method};
pub use declared::Declared;
pub use scheduler::Trainers;
pub use task::{Assignment, Outcome, Simulation, Task, Transition};

#[deprecated = "renamed to `Task`"]
pub type Exam = Task;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    Inconclusive,
}
