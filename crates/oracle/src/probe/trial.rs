//! Sets one probe to a trainer, as often as it takes to settle it.

use super::catalogue::{Actions, Probe, named};
use super::grading::{Grade, Variant};
use super::retries::{self, Attempt, EFFORTS, Speed};
use super::world::GAMMA;
use super::{Finding, Status};
use crate::scheduler::Scheduler;
use crate::task::Subject;
use crate::{Assignment, Declared, Method, Outcome, Verdict};
use falter_core::{Error, Result, episode_seed};

/// The first try's steps, for a trainer that declares none.
const STEPS: u64 = 6144;
/// The clip probe's one rollout, and the passes over it. A real action's mean moves more slowly.
const CLIP_STEPS: u64 = 128;
const CLIP_EPOCHS: [u64; 2] = [80, 160];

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

/// A trainer, with what its first training has shown of it.
pub struct Trial<'a> {
    pub plan: &'a Plan,
    pub has_discrete: bool,
    pub offers: Vec<Method>,
}

impl<'a> Trial<'a> {
    /// `None` until the first training has ended.
    pub fn begin(plan: &'a Plan, scheduler: &mut Scheduler) -> Result<Option<Self>> {
        let mut refusal = String::new();
        for has_discrete in [true, false] {
            let mut trial = Self { plan, has_discrete, offers: Vec::new() };
            trial.offers = match scheduler.outcome(&trial.assignment(named("value"), 0, 0))? {
                None => {
                    scheduler.expect(trial.assignment(named(trial.bandit()), 0, 0));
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
            return Ok(Some(trial));
        }
        Err(Error::Broken(format!(
            "the trainer handles neither discrete nor continuous actions:\n{refusal}"
        )))
    }

    /// The simplest probe of the policy that this trainer can take.
    pub fn bandit(&self) -> &'static str {
        if self.has_discrete { "bandit" } else { "continuous-bandit" }
    }

    pub fn variant(&self, probe: &Probe) -> Variant {
        let continuous = probe.actions == Actions::Continuous || !self.has_discrete;
        Variant { continuous, declared: self.plan.declared.clone() }
    }

    pub fn assignment(&self, probe: &Probe, round: usize, copy: u64) -> Assignment {
        let effort = EFFORTS[round];
        let steps =
            effort * probe.length * self.plan.steps.or(self.plan.declared.steps).unwrap_or(STEPS);
        // Keyed by name, so that a new probe leaves the others' seeds alone.
        let key = probe.name.bytes().fold(2 * round as u64 + copy, |key, byte| {
            key.wrapping_mul(131).wrapping_add(byte.into())
        });
        let Variant { continuous, declared } = self.variant(probe);
        let seed = episode_seed(self.plan.seed, key);
        let plain = Assignment::of_probe(probe.name, continuous, &declared, steps, seed);
        if !probe.has_one_rollout {
            return plain;
        }
        let epochs = Some(CLIP_EPOCHS[usize::from(continuous)] * effort);
        Assignment { steps: CLIP_STEPS, epochs, ..plain }
    }

    /// `None` while a training that it needs has not ended.
    pub fn settle(&self, scheduler: &mut Scheduler, probe: &Probe) -> Result<Option<Finding>> {
        let speed =
            match (self.plan.declared.steps.filter(|_| self.plan.steps.is_none()), probe.reads) {
                (Some(_), _) => Speed::Declared,
                (None, Method::Value) => Speed::Visible,
                _ => Speed::Unknown,
            };
        let continuous = self.variant(probe).continuous;
        let untried = |status, reason: String| Ok(Some(Finding::untried(probe, status, reason)));
        let mut rounds = Vec::new();
        let verdict = loop {
            let copies = if rounds.is_empty() { 1 } else { 2 };
            let mut attempts = Vec::new();
            for copy in 0..copies {
                let assignment = self.assignment(probe, rounds.len(), copy);
                let grade = match scheduler.outcome(&assignment)? {
                    None => continue,
                    Some(Outcome::Probe(Grade { unseen: Some(reason), .. })) => {
                        return untried(Status::Skipped, reason);
                    }
                    Some(Outcome::Probe(grade)) => grade,
                    Some(Outcome::NotFinite(place)) => Grade {
                        diagnosis: Some(format!("training diverged: {place}")),
                        ..Grade::default()
                    },
                    // It has trained with such actions before, so something else is missing.
                    Some(Outcome::Unsupported(traceback))
                        if continuous != self.has_discrete || !rounds.is_empty() =>
                    {
                        let raised = traceback.lines().last().unwrap_or_default();
                        let reason = format!("the trainer declined this task with {raised}");
                        return untried(Status::Inconclusive, reason);
                    }
                    Some(_) => return untried(Status::Skipped, unhandled(continuous)),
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
        Ok(Some(Finding::new(probe, status, reason.map(String::from), rounds.concat())))
    }
}

pub fn unhandled(continuous: bool) -> String {
    format!(
        "the trainer does not handle {} actions",
        if continuous { "continuous" } else { "discrete" }
    )
}
