//! Decides which probes a trainer gets, and in which form.

use super::catalogue::{Actions, PASSABLE_UNTRAINED, PROBES, position};
use super::grading::{Grade, Variant};
use super::retries::{self, Attempt, EFFORTS, Speed};
use super::world::GAMMA;
use super::{Finding, Status};
use crate::scheduler::Scheduler;
use crate::task::Subject;
use crate::{Assignment, Declared, Method, Outcome, Trainers, Verdict};
use falter_core::{Error, Result, episode_seed};

/// The first try's steps, for a trainer that declares none.
const STEPS: u64 = 6144;
/// The clip probe's one rollout, and the passes over it.
const CLIP_STEPS: u64 = 128;
const CLIP_EPOCHS: u64 = 80;

pub(super) const NOT_ASKED_FOR: &str = "it was not asked for";

pub struct Plan {
    pub seed: u64,
    pub declared: Declared,
    /// The first try's steps, in place of those declared.
    pub steps: Option<u64>,
    /// The probes to run; all of them if it is empty.
    pub only: Vec<String>,
}

impl Assignment {
    pub fn of_probe(
        name: &str,
        continuous: bool,
        declared: &Declared,
        steps: u64,
        seed: u64,
    ) -> Self {
        let subject = Subject::Probe(Variant { continuous, declared: declared.clone() });
        Self {
            oracle: "probes".into(),
            name: name.into(),
            steps,
            seed,
            gamma: GAMMA,
            epochs: None,
            subject,
        }
    }
}

/// What the first training shows of a trainer.
struct Abilities {
    has_discrete: bool,
    offers: Vec<Method>,
}

/// `progress` is told the findings so far.
pub fn check(
    plan: &Plan,
    trainers: &mut dyn Trainers,
    progress: &mut dyn FnMut(&[Finding]),
) -> Result<Vec<Finding>> {
    let positions =
        |names: &[String]| names.iter().map(|name| position(name)).collect::<Result<Vec<_>>>();
    let selection =
        Selection { plan, waived: positions(&plan.declared.waive)?, only: positions(&plan.only)? };
    Scheduler::settle(trainers, |scheduler| {
        let findings = selection.findings(scheduler)?;
        progress(&findings);
        Ok((findings.len() == PROBES.len()).then_some(findings))
    })
}

struct Selection<'a> {
    plan: &'a Plan,
    waived: Vec<usize>,
    only: Vec<usize>,
}

impl Selection<'_> {
    fn assignment(&self, index: usize, continuous: bool, round: usize, copy: u64) -> Assignment {
        let name = PROBES[index].name;
        let effort = EFFORTS[round];
        let steps = effort * self.plan.steps.or(self.plan.declared.steps).unwrap_or(STEPS);
        // Keyed by name, so that a new probe leaves the others' seeds alone.
        let key = name.bytes().fold(2 * round as u64 + copy, |key, byte| {
            key.wrapping_mul(131).wrapping_add(byte.into())
        });
        let plain = Assignment::of_probe(
            name,
            continuous,
            &self.plan.declared,
            steps,
            episode_seed(self.plan.seed, key),
        );
        match name {
            "clip" => Assignment { steps: CLIP_STEPS, epochs: Some(CLIP_EPOCHS * effort), ..plain },
            _ => plain,
        }
    }

    fn abilities(&self, scheduler: &mut Scheduler) -> Result<Option<Abilities>> {
        let mut refusal = String::new();
        for continuous in [false, true] {
            let offers = match scheduler.outcome(&self.assignment(0, continuous, 0, 0))? {
                None => {
                    let bandit = position(if continuous { "continuous-bandit" } else { "bandit" })?;
                    scheduler.expect(self.assignment(bandit, continuous, 0, 0));
                    return Ok(None);
                }
                Some(Outcome::Unsupported(traceback)) => {
                    refusal = traceback;
                    continue;
                }
                Some(Outcome::Probe(grade)) => grade.offers,
                // The training gave NaN. The first probe reads the critic, so it will report that.
                Some(_) => vec![Method::Value],
            };
            return Ok(Some(Abilities { has_discrete: !continuous, offers }));
        }
        Err(Error::Broken(format!(
            "the trainer handles neither discrete nor continuous actions:\n{refusal}"
        )))
    }

    /// The findings that are settled.
    fn findings(&self, scheduler: &mut Scheduler) -> Result<Vec<Finding>> {
        let Some(abilities) = self.abilities(scheduler)? else { return Ok(Vec::new()) };
        let mut findings: Vec<Finding> = Vec::new();
        // For each probe so far: `None` while it is open, and else the failed probe behind it, if any.
        let mut causes: Vec<Option<Option<&str>>> = Vec::new();
        for (index, probe) in PROBES.iter().enumerate() {
            let continuous = probe.actions == Actions::Continuous || !abilities.has_discrete;
            let prerequisites = probe
                .rests_on
                .iter()
                .map(|name| Ok(causes[position(name)?]))
                .collect::<Result<Vec<_>>>()?;
            let cause = prerequisites
                .iter()
                .copied()
                .collect::<Option<Vec<_>>>()
                .map(|all| all.into_iter().flatten().next());
            let finding = match (self.reason_to_skip(index, &abilities), cause) {
                (Some((status, reason)), _) => {
                    Some(finding(index, status, Some(reason), Vec::new()))
                }
                (None, Some(Some(cause))) => {
                    let reason = format!("it rests on `{cause}`, which did not pass");
                    Some(finding(index, Status::Skipped, Some(reason), Vec::new()))
                }
                (None, Some(None)) => {
                    self.try_until_settled(scheduler, index, continuous, &abilities)?
                }
                (None, None) => {
                    scheduler.expect(self.assignment(index, continuous, 0, 0));
                    None
                }
            };
            causes.push(match finding.as_ref().map(|finding| finding.status) {
                Some(Status::Fail | Status::Inconclusive) => Some(Some(probe.name)),
                Some(_) => cause,
                None => None,
            });
            findings.extend(finding);
        }
        Ok(findings)
    }

    /// Where an untrained agent could pass every probe that was named, one that it cannot is added.
    fn is_asked_for(&self, index: usize, abilities: &Abilities) -> bool {
        if self.only.is_empty() || self.only.contains(&index) {
            return true;
        }
        let named = || self.only.iter().map(|&index| &PROBES[index]);
        let control = if named().any(|probe| probe.reads != Method::Act) {
            "value"
        } else if abilities.has_discrete {
            "bandit"
        } else {
            "continuous-bandit"
        };
        PROBES[index].name == control
            && named().all(|probe| PASSABLE_UNTRAINED.contains(&probe.name))
    }

    /// Why a probe is not for this trainer.
    fn reason_to_skip(&self, index: usize, abilities: &Abilities) -> Option<(Status, String)> {
        let probe = &PROBES[index];
        let (declaration, is_declared) = probe.needs;
        let reason = if self.waived.contains(&index) {
            return Some((Status::Waived, "it is waived".into()));
        } else if !self.is_asked_for(index, abilities) {
            NOT_ASKED_FOR.into()
        } else if probe.stands_in && abilities.offers.contains(&Method::Value) {
            "`chain` reads the same from the critic".into()
        } else if probe.actions == Actions::Discrete && !abilities.has_discrete {
            unhandled(false)
        } else if !is_declared(&self.plan.declared) {
            format!("the trainer must declare {declaration}")
        } else if probe.reads != Method::Act && !abilities.offers.contains(&probe.reads) {
            format!("the agent has no `{}` method", probe.reads.name())
        } else {
            return None;
        };
        Some((Status::Skipped, reason))
    }

    fn try_until_settled(
        &self,
        scheduler: &mut Scheduler,
        index: usize,
        continuous: bool,
        abilities: &Abilities,
    ) -> Result<Option<Finding>> {
        let speed = match (
            self.plan.declared.steps.filter(|_| self.plan.steps.is_none()),
            PROBES[index].reads,
        ) {
            (Some(_), _) => Speed::Declared,
            (None, Method::Value) => Speed::Visible,
            _ => Speed::Unknown,
        };
        let mut rounds = Vec::new();
        let verdict = loop {
            let copies = if rounds.is_empty() { 1 } else { 2 };
            let mut attempts = Vec::new();
            for copy in 0..copies {
                let assignment = self.assignment(index, continuous, rounds.len(), copy);
                let grade = match scheduler.outcome(&assignment)? {
                    None => continue,
                    Some(Outcome::Probe(grade)) => grade,
                    Some(Outcome::NotFinite(place)) => Grade {
                        diagnosis: Some(format!("training diverged: {place}")),
                        ..Grade::default()
                    },
                    // It has trained with such actions before, so something else is missing.
                    Some(Outcome::Unsupported(traceback))
                        if continuous != abilities.has_discrete || !rounds.is_empty() =>
                    {
                        let raised = traceback.lines().last().unwrap_or_default();
                        let reason = format!("the trainer declined this task with {raised}");
                        return Ok(Some(finding(
                            index,
                            Status::Inconclusive,
                            Some(reason),
                            Vec::new(),
                        )));
                    }
                    Some(_) => {
                        return Ok(Some(finding(
                            index,
                            Status::Skipped,
                            Some(unhandled(continuous)),
                            Vec::new(),
                        )));
                    }
                };
                attempts.push(Attempt::new(assignment.steps, assignment.seed, grade));
            }
            if attempts.len() < copies as usize {
                return Ok(None);
            }
            rounds.push(attempts);
            if let Some(verdict) = retries::verdict(&rounds, speed) {
                break verdict;
            }
        };
        let (status, reason) = match verdict {
            Verdict::Pass => (Status::Pass, None),
            Verdict::Fail => (Status::Fail, None),
            Verdict::Inconclusive if rounds.iter().flatten().any(Attempt::holds) => (
                Status::Inconclusive,
                Some("it held on one seed only; try a lower or falling learning rate"),
            ),
            Verdict::Inconclusive => {
                (Status::Inconclusive, Some("it was still improving; give it more --steps"))
            }
        };
        Ok(Some(finding(index, status, reason.map(String::from), rounds.concat())))
    }
}

fn unhandled(continuous: bool) -> String {
    format!(
        "the trainer does not handle {} actions",
        if continuous { "continuous" } else { "discrete" }
    )
}

fn finding(
    index: usize,
    status: Status,
    reason: Option<String>,
    attempts: Vec<Attempt>,
) -> Finding {
    let probe = &PROBES[index];
    let latest = attempts.iter().rev().take(2).find_map(|attempt| attempt.diagnosis.clone());
    Finding {
        name: probe.name.into(),
        status,
        task: probe.task.into(),
        look_at: probe.look_at.into(),
        reason,
        diagnosis: latest,
        attempts,
    }
}
