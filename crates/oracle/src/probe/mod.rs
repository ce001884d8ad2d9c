//! The probe oracle: tiny tasks, each with an answer that one part of a trainer must get right.

mod algorithm;
mod catalogue;
mod critic;
mod grading;
mod policy;
mod retries;
mod selection;
mod world;

pub use catalogue::{PROBES, Probe, position};
pub use grading::{Grade, ProbeTask, Reading};
pub use retries::Attempt;
pub use selection::{Plan, check};

#[deprecated = "renamed to `ProbeTask`"]
pub type Paper = ProbeTask;

pub(crate) use {catalogue::task, grading::Variant, world::Walk};

use crate::Verdict;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Fail,
    Inconclusive,
    Skipped,
    Waived,
}

/// What one probe showed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub name: String,
    pub status: Status,
    pub task: String,
    pub look_at: String,
    /// Why it did not run, or why it is inconclusive.
    pub reason: Option<String>,
    /// The known fault that its answers match.
    pub diagnosis: Option<String>,
    pub attempts: Vec<Attempt>,
}

impl Finding {
    /// The attempt that the status rests on: the latest that held for a pass, and else the latest miss.
    pub fn deciding_attempt(&self) -> Option<&Attempt> {
        self.attempts.iter().rev().find(|attempt| attempt.holds() == (self.status == Status::Pass))
    }
}

pub fn verdict(findings: &[Finding]) -> Verdict {
    let any = |status| findings.iter().any(|finding| finding.status == status);
    if any(Status::Fail) {
        Verdict::Fail
    } else if any(Status::Inconclusive) || !any(Status::Pass) {
        Verdict::Inconclusive
    } else {
        Verdict::Pass
    }
}

/// The worst error that no rerun cleared. A threshold on it gives the ROC curve; the oracle's is 1.
pub fn suspicion(findings: &[Finding]) -> f64 {
    findings
        .iter()
        .filter_map(Finding::deciding_attempt)
        .map(|attempt| attempt.error)
        .fold(0.0, f64::max)
}
