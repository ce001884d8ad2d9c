//! The probe oracle: tiny tasks, each with an answer that one part of a trainer must get right.

mod actions;
mod advantages;
mod answers;
mod catalogue;
mod critic;
mod diagnosis;
mod entropy;
mod grading;
mod memory;
mod naming;
mod policy;
mod record;
mod retries;
mod selection;
mod targets;
mod trial;
mod world;

pub use catalogue::{PROBES, Probe, position};
pub use diagnosis::Fault;
pub use grading::{Grade, ProbeTask, Reading};
pub use retries::Attempt;
pub use selection::{check, lacks};
pub use trial::Plan;

#[deprecated = "renamed to `ProbeTask`"]
pub type Paper = ProbeTask;

pub(crate) use {catalogue::task, grading::Variant, record::OptimiserSteps};

use crate::Verdict;
use catalogue::PASSABLE_UNTRAINED;
use selection::NOT_ASKED_FOR;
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
    /// The cause in words, where only one fits.
    pub diagnosis: Option<String>,
    /// The known faults that the diagnosis names.
    #[serde(default)]
    pub faults: Vec<Fault>,
    /// Faults that fit as well as one another, so that none of them is named.
    #[serde(default)]
    pub suspects: Vec<Fault>,
    pub attempts: Vec<Attempt>,
}

impl Finding {
    /// False where the user named other probes.
    pub fn was_asked_for(&self) -> bool {
        self.reason.as_deref() != Some(NOT_ASKED_FOR)
    }

    fn new(probe: &Probe, status: Status, reason: Option<String>, attempts: Vec<Attempt>) -> Self {
        Self {
            name: probe.name.into(),
            status,
            task: probe.task.into(),
            look_at: probe.look_at.into(),
            reason,
            diagnosis: attempts.iter().rev().take(2).find_map(|attempt| attempt.diagnosis.clone()),
            faults: Vec::new(),
            suspects: Vec::new(),
            attempts,
        }
    }

    fn untried(probe: &Probe, status: Status, reason: impl ToString) -> Self {
        Self::new(probe, status, Some(reason.to_string()), Vec::new())
    }

    /// The attempt that the status rests on: the latest that held for a pass, and else the latest miss.
    pub fn deciding_attempt(&self) -> Option<&Attempt> {
        self.attempts.iter().rev().find(|attempt| attempt.holds() == (self.status == Status::Pass))
    }
}

/// A trainer passes only on evidence: it has learned something, and every probe that was asked
/// for by name has run.
pub fn verdict(findings: &[Finding]) -> Verdict {
    let any = |status| findings.iter().any(|finding| finding.status == status);
    let has_learned = findings.iter().any(|finding| {
        finding.status == Status::Pass && !PASSABLE_UNTRAINED.contains(&finding.name.as_str())
    });
    let misses_a_named_probe = !findings.iter().all(Finding::was_asked_for)
        && findings.iter().any(|one| one.status == Status::Skipped && one.was_asked_for());
    if any(Status::Fail) {
        Verdict::Fail
    } else if any(Status::Inconclusive) || !has_learned || misses_a_named_probe {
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
