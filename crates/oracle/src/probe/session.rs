//! Decides which probes a trainer gets, and in which form.

use super::catalogue::{Actions, PROBES, position};
use super::ladder::{self, Attempt, EFFORTS, Pace};
use super::paper::{Grade, Variant};
use super::world::GAMMA;
use super::{Finding, Status};
use crate::exam::Subject;
use crate::ledger::Ledger;
use crate::{Assignment, Declared, Method, Outcome, Trainers, Verdict};
use falter_core::{Error, Result, episode_seed};

/// The first try's steps, for a trainer that declares none.
const STEPS: u64 = 6144;
/// The clip probe's one rollout, and the passes over it.
const CLIP_STEPS: u64 = 128;
const CLIP_EPOCHS: u64 = 80;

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
struct Survey {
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
    let session =
        Session { plan, waived: positions(&plan.declared.waive)?, only: positions(&plan.only)? };
    Ledger::settle(trainers, |ledger| {
        let findings = session.findings(ledger)?;
        progress(&findings);
        Ok((findings.len() == PROBES.len()).then_some(findings))
    })
}

struct Session<'a> {
    plan: &'a Plan,
    waived: Vec<usize>,
    only: Vec<usize>,
}

impl Session<'_> {
    fn assignment(&self, index: usize, continuous: bool, rung: usize, copy: u64) -> Assignment {
        let (name, effort) = (PROBES[index].name, EFFORTS[rung]);
        let steps = effort * self.plan.steps.or(self.plan.declared.steps).unwrap_or(STEPS);
        // Keyed by name, so that a new probe leaves the others' seeds alone.
        let key = name.bytes().fold(2 * rung as u64 + copy, |key, byte| {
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

    fn survey(&self, ledger: &mut Ledger) -> Result<Option<Survey>> {
        let mut refusal = String::new();
        for continuous in [false, true] {
            let offers = match ledger.outcome(&self.assignment(0, continuous, 0, 0))? {
                None => {
                    let bandit = position(if continuous { "continuous-bandit" } else { "bandit" })?;
                    ledger.foresee(self.assignment(bandit, continuous, 0, 0));
                    return Ok(None);
                }
                Some(Outcome::Unsupported(traceback)) => {
                    refusal = traceback;
                    continue;
                }
                Some(Outcome::Probe(grade)) => grade.offers,
                // NaN: the first probe is where that is judged.
                Some(_) => vec![Method::Value],
            };
            return Ok(Some(Survey { has_discrete: !continuous, offers }));
        }
        Err(Error::Broken(format!(
            "the trainer handles neither discrete nor continuous actions:\n{refusal}"
        )))
    }

    /// The findings that are settled.
    fn findings(&self, ledger: &mut Ledger) -> Result<Vec<Finding>> {
        let Some(survey) = self.survey(ledger)? else { return Ok(Vec::new()) };
        let mut findings: Vec<Finding> = Vec::new();
        // For each probe so far: `None` while it is open, and else the failed probe behind it, if any.
        let mut causes: Vec<Option<Option<&str>>> = Vec::new();
        for (index, probe) in PROBES.iter().enumerate() {
            let continuous = probe.actions == Actions::Continuous || !survey.has_discrete;
            let grounds = probe
                .rests_on
                .iter()
                .map(|name| Ok(causes[position(name)?]))
                .collect::<Result<Vec<_>>>()?;
            let cause = grounds
                .iter()
                .copied()
                .collect::<Option<Vec<_>>>()
                .map(|all| all.into_iter().flatten().next());
            let finding = match (self.excuse(index, &survey), cause) {
                (Some((status, reason)), _) => {
                    Some(finding(index, status, Some(reason), Vec::new()))
                }
                (None, Some(Some(cause))) => {
                    let reason = format!("it rests on `{cause}`, which did not pass");
                    Some(finding(index, Status::Skipped, Some(reason), Vec::new()))
                }
                (None, Some(None)) => self.climb(ledger, index, continuous)?,
                (None, None) => {
                    ledger.foresee(self.assignment(index, continuous, 0, 0));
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

    /// Why a probe is not for this trainer.
    fn excuse(&self, index: usize, survey: &Survey) -> Option<(Status, String)> {
        let probe = &PROBES[index];
        let (declaration, is_declared) = probe.needs;
        let reason = if self.waived.contains(&index) {
            return Some((Status::Waived, "it is waived".into()));
        } else if !self.only.is_empty() && !self.only.contains(&index) {
            "it was not asked for".into()
        } else if probe.stands_in && survey.offers.contains(&Method::Value) {
            "`chain` reads the same from the critic".into()
        } else if probe.actions == Actions::Discrete && !survey.has_discrete {
            unhandled(false)
        } else if !is_declared(&self.plan.declared) {
            format!("the trainer must declare {declaration}")
        } else if probe.reads != Method::Act && !survey.offers.contains(&probe.reads) {
            format!("the agent has no `{}` method", probe.reads.name())
        } else {
            return None;
        };
        Some((Status::Skipped, reason))
    }

    fn climb(
        &self,
        ledger: &mut Ledger,
        index: usize,
        continuous: bool,
    ) -> Result<Option<Finding>> {
        let pace = match (
            self.plan.declared.steps.filter(|_| self.plan.steps.is_none()),
            PROBES[index].reads,
        ) {
            (Some(_), _) => Pace::Declared,
            (None, Method::Value) => Pace::Visible,
            _ => Pace::Unknown,
        };
        let mut rungs = Vec::new();
        let verdict = loop {
            let copies = if rungs.is_empty() { 1 } else { 2 };
            let mut attempts = Vec::new();
            for copy in 0..copies {
                let assignment = self.assignment(index, continuous, rungs.len(), copy);
                let grade = match ledger.outcome(&assignment)? {
                    None => continue,
                    Some(Outcome::Probe(grade)) => grade,
                    Some(Outcome::NotFinite(place)) => Grade {
                        diagnosis: Some(format!("training diverged: {place}")),
                        ..Grade::default()
                    },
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
            rungs.push(attempts);
            if let Some(verdict) = ladder::verdict(&rungs, pace) {
                break verdict;
            }
        };
        let (status, reason) = match verdict {
            Verdict::Pass => (Status::Pass, None),
            Verdict::Fail => (Status::Fail, None),
            Verdict::Inconclusive if rungs.iter().flatten().any(Attempt::holds) => (
                Status::Inconclusive,
                Some("it held on one seed only; try a lower or falling learning rate"),
            ),
            Verdict::Inconclusive => {
                (Status::Inconclusive, Some("it was still improving; give it more --steps"))
            }
        };
        Ok(Some(finding(index, status, reason.map(String::from), rungs.concat())))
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
