//! Gives each failed probe its cause, or the causes that it cannot tell apart.

use super::catalogue::{PROBES, Probe};
use super::diagnosis::{self, Evidence, Fault};
use super::retries::Attempt;
use super::trial::Trial;
use super::{Finding, Status};
use crate::Outcome;
use crate::scheduler::Scheduler;
use falter_core::Result;
use std::collections::BTreeSet;

/// The findings with their causes, or `None` until every training that they need has ended.
/// `suits` says whether a probe can be set to this trainer at all.
pub fn name_causes(
    mut findings: Vec<Finding>,
    trial: &Trial,
    scheduler: &mut Scheduler,
    suits: impl Fn(&Probe) -> bool,
) -> Result<Option<Vec<Finding>>> {
    if findings.len() < PROBES.len() {
        return Ok(None);
    }
    if findings
        .iter()
        .any(|finding| finding.status == Status::Fail && !trainings(finding).is_empty())
    {
        let Some(evidence) = gather_evidence(&findings, trial, scheduler, suits)? else {
            return Ok(None);
        };
        let (places, evidence): (Vec<usize>, Vec<Evidence>) = evidence.into_iter().unzip();
        let explanations = diagnosis::explain(&evidence, &trial.variant(&PROBES[places[0]]));
        for (place, explanation) in places.into_iter().zip(explanations) {
            findings[place].faults = explanation.faults;
            findings[place].suspects = explanation.suspects;
        }
    }
    for finding in findings.iter_mut().filter(|finding| finding.status == Status::Fail) {
        adopt_suspects(finding);
        if trial.plan.declared.recurrent && finding.name == "timeout-leak" {
            // A memory that outlives a time-out carries the same news as a trace that does.
            finding.suspects.append(&mut finding.faults);
            finding.suspects.push(Fault::MemoryKeptInUpdates);
        }
        put_in_words(finding);
    }
    Ok(Some(findings))
}

/// The two longest trainings, or the only one.
fn last_round(finding: &Finding) -> impl Iterator<Item = &Attempt> {
    finding.attempts.iter().rev().take(2)
}

/// The values that a settled probe of the critic learned, in the trainings that settled it.
fn trainings(finding: &Finding) -> Vec<Vec<f64>> {
    let settles = |attempt: &&Attempt| match finding.status {
        Status::Pass => attempt.holds(),
        status => status == Status::Fail,
    };
    let values = last_round(finding).filter(settles).map(|attempt| attempt.values.clone());
    values.filter(|values| !values.is_empty()).collect()
}

/// Every probe of the critic, by its place. Those that were skipped are trained once now, since
/// faults that look alike in one probe differ in another.
fn gather_evidence(
    findings: &[Finding],
    trial: &Trial,
    scheduler: &mut Scheduler,
    suits: impl Fn(&Probe) -> bool,
) -> Result<Option<Vec<(usize, Evidence)>>> {
    let mut evidence = Vec::new();
    let mut is_complete = true;
    for (place, (probe, finding)) in PROBES.iter().zip(findings).enumerate() {
        let task = (probe.make)(&trial.variant(probe));
        let mut learned = trainings(finding);
        if finding.status == Status::Skipped && !task.gauges.is_empty() && suits(probe) {
            match scheduler.outcome(&trial.assignment(probe, 1, 0))? {
                Some(Outcome::Probe(grade)) if !grade.values.is_empty() => {
                    learned.push(grade.values)
                }
                outcome => is_complete &= outcome.is_some(),
            }
        }
        if !learned.is_empty() {
            evidence.push((place, Evidence::new(&task, &learned, finding.status == Status::Fail)));
        }
    }
    Ok(is_complete.then_some(evidence))
}

/// Names the fault that a probe suspects, if each of its last trainings suspects that one alone.
fn adopt_suspects(finding: &mut Finding) {
    // A stale memory is seen and not inferred, so one training is enough. In the others it may
    // have spoilt the policy before it showed.
    let stale = Fault::MemoryKeptInRollouts;
    if finding.attempts.iter().any(|attempt| attempt.suspects == [stale]) {
        finding.faults.push(stale);
        return;
    }
    let suspects: BTreeSet<Fault> =
        last_round(finding).flat_map(|attempt| attempt.suspects.iter().copied()).collect();
    if suspects.len() == 1 && last_round(finding).all(|attempt| !attempt.suspects.is_empty()) {
        finding.faults.extend(suspects);
    } else {
        finding.suspects.extend(suspects);
    }
}

fn put_in_words(finding: &mut Finding) {
    if finding.faults.is_empty() {
        return;
    }
    let sentences: Vec<_> = finding.faults.iter().map(|fault| fault.sentence()).collect();
    finding.diagnosis = Some(sentences.join("; and also, "));
    for attempt in finding.attempts.iter_mut().filter(|attempt| !attempt.holds()) {
        attempt.diagnosis.get_or_insert_with(|| sentences.join("; and also, "));
    }
}
