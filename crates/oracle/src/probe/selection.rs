//! Decides which probes a trainer gets, and what one probe's result means for those after it.

use super::catalogue::{
    Actions, FAILED_ONLY_BY_LEARNING, PASSABLE_UNTRAINED, PROBES, Probe, position,
};
use super::naming::name_causes;
use super::retries::Attempt;
use super::trial::{Plan, Trial, unhandled};
use super::{Finding, Status};
use crate::scheduler::Scheduler;
use crate::{Method, Trainers};
use falter_core::Result;

pub(super) const NOT_ASKED_FOR: &str = "it was not asked for";

/// `progress` is told the findings so far.
pub fn check(
    plan: &Plan,
    trainers: &mut dyn Trainers,
    progress: &mut dyn FnMut(&[Finding]),
) -> Result<Vec<Finding>> {
    let names = |given: &[String]| {
        given.iter().map(|name| Ok(PROBES[position(name)?].name)).collect::<Result<Vec<_>>>()
    };
    let (waived, only) = (names(&plan.declared.waive)?, names(&plan.only)?);
    Scheduler::settle(trainers, |scheduler| {
        let Some(trial) = Trial::begin(plan, scheduler)? else { return Ok(None) };
        let selection = Selection { trial: &trial, waived: &waived, only: &only };
        let findings = selection.findings(scheduler)?;
        progress(&findings);
        name_causes(findings, &trial, scheduler, |probe| {
            selection.reason_not_to_set(probe).is_none()
        })
    })
}

/// What a probe, or the worst of those that it rests on, means for the probes after it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Footing {
    Sound,
    /// This probe was too slow ever to hold, so the next may miss for the same reason.
    Slow(&'static str),
    Unsettled,
    Failed(&'static str),
}

struct Selection<'a> {
    trial: &'a Trial<'a>,
    waived: &'a [&'static str],
    only: &'a [&'static str],
}

impl Selection<'_> {
    /// The findings that are settled.
    fn findings(&self, scheduler: &mut Scheduler) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        let mut footings = Vec::new();
        for probe in PROBES {
            let mut beneath = Vec::new();
            for name in probe.rests_on {
                beneath.push(footings[position(name)?]);
            }
            // Waiting for all of them keeps the reason the same on any number of workers.
            let is_unsettled = beneath.contains(&Footing::Unsettled);
            let worst = beneath.into_iter().max().unwrap_or(Footing::Sound);
            let footing = if is_unsettled { Footing::Unsettled } else { worst };
            let finding = self.finding(scheduler, probe, footing)?;
            footings.push(match &finding {
                None => Footing::Unsettled,
                Some(Finding { status: Status::Fail, .. }) => Footing::Failed(probe.name),
                Some(Finding { status: Status::Pass, .. }) => Footing::Sound,
                Some(Finding { attempts, .. })
                    if !attempts.is_empty() && !attempts.iter().any(Attempt::holds) =>
                {
                    Footing::Slow(probe.name)
                }
                Some(_) => footing,
            });
            findings.extend(finding);
        }
        Ok(findings)
    }

    fn finding(
        &self,
        scheduler: &mut Scheduler,
        probe: &Probe,
        footing: Footing,
    ) -> Result<Option<Finding>> {
        let skipped = |reason: String| Ok(Some(Finding::untried(probe, Status::Skipped, reason)));
        if self.waived.contains(&probe.name) {
            return Ok(Some(Finding::untried(probe, Status::Waived, "it is waived")));
        }
        if !self.is_asked_for(probe) {
            return skipped(NOT_ASKED_FOR.into());
        }
        if let Some(reason) = self.reason_not_to_set(probe) {
            return skipped(reason);
        }
        match footing {
            Footing::Failed(cause) => skipped(format!("it rests on `{cause}`, which did not pass")),
            Footing::Unsettled => {
                scheduler.expect(self.trial.assignment(probe, 0, 0));
                Ok(None)
            }
            Footing::Slow(cause) if !FAILED_ONLY_BY_LEARNING.contains(&probe.name) => {
                Ok(self.trial.settle(scheduler, probe)?.map(|finding| excused(finding, cause)))
            }
            _ => self.trial.settle(scheduler, probe),
        }
    }

    /// Where an untrained agent could pass every probe that was named, one that it cannot is added.
    fn is_asked_for(&self, probe: &Probe) -> bool {
        if self.only.is_empty() || self.only.contains(&probe.name) {
            return true;
        }
        let mut named = PROBES.iter().filter(|probe| self.only.contains(&probe.name));
        let reads_critic = named.any(|probe| probe.reads != Method::Act);
        let control = if reads_critic { "value" } else { self.trial.bandit() };
        probe.name == control && self.only.iter().all(|name| PASSABLE_UNTRAINED.contains(name))
    }

    /// Why a probe is not for this trainer.
    fn reason_not_to_set(&self, probe: &Probe) -> Option<String> {
        let Trial { plan: Plan { declared, .. }, has_discrete, offers } = self.trial;
        let (declaration, is_declared) = probe.needs;
        let reads = match probe.reads {
            // Of a real action, the mean says what the probabilities say of a choice.
            Method::Probabilities if self.trial.variant(probe).continuous => Method::Act,
            method => method,
        };
        let is_waived = |name: &&str| self.waived.contains(name);
        Some(
            if let Some(name) = [probe.name].into_iter().chain(probe.waived_with).find(is_waived) {
                format!("`{name}` is waived")
            } else if probe.stands_in && offers.contains(&Method::Value) {
                "`chain` reads the same from the critic".into()
            } else if probe.actions == Actions::Discrete && !has_discrete {
                unhandled(false)
            } else if probe.memory.is_some_and(|is_for_memory| is_for_memory != declared.recurrent)
            {
                format!(
                    "it is for a trainer that {} `recurrent`",
                    if declared.recurrent { "is not" } else { "declares" }
                )
            } else if !is_declared(declared) {
                format!("the trainer must declare {declaration}")
            } else if reads != Method::Act && !offers.contains(&reads) {
                lacks(reads)
            } else {
                return None;
            },
        )
    }
}

/// The reason that is given for a probe that reads a method which the agent does not have.
pub fn lacks(method: Method) -> String {
    format!("the agent has no `{}` method", method.name())
}

/// A trainer that was too slow for `cause` is not blamed for a miss that rests on it.
fn excused(finding: Finding, cause: &str) -> Finding {
    if finding.status != Status::Fail {
        return finding;
    }
    let reason = Some(format!("it rests on `{cause}`, which never held; give it more --steps"));
    Finding { status: Status::Inconclusive, reason, ..finding }
}
