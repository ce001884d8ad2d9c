//! Keeps workers busy while an oracle decides. The decision is a pure function of the outcomes that
//! it asks for, so neither the number of workers nor their speed can change it.

use crate::{Assignment, Outcome};
use falter_core::{Error, Result};

/// The workers that hold the trainer.
pub trait Trainers {
    /// How many trainings can run at once.
    fn width(&self) -> usize;
    fn start(&mut self, ticket: usize, assignment: &Assignment) -> Result<()>;
    /// Waits for any training to end.
    fn next(&mut self) -> Result<(usize, Outcome)>;
}

#[derive(Default)]
pub(crate) struct Scheduler {
    started: Vec<(Assignment, Option<Outcome>)>,
    /// What the decision asked for and did not find, most urgent first.
    wanted: Vec<Assignment>,
    /// What it will probably ask for later.
    expected: Vec<Assignment>,
}

impl Scheduler {
    /// The outcome, or `None` until it is known. A broken training ends the check.
    pub fn outcome(&mut self, assignment: &Assignment) -> Result<Option<Outcome>> {
        match self.started.iter().find(|(other, _)| other == assignment) {
            Some((_, Some(Outcome::Broken(message)))) => Err(Error::Broken(format!(
                "the trainer broke on the task `{}`:\n{message}",
                assignment.name
            ))),
            Some((_, outcome)) => Ok(outcome.clone()),
            None => {
                self.wanted.push(assignment.clone());
                Ok(None)
            }
        }
    }

    pub fn expect(&mut self, assignment: Assignment) {
        self.expected.push(assignment);
    }

    /// Trains until `decide` has all that it needs.
    pub fn settle<T>(
        trainers: &mut dyn Trainers,
        mut decide: impl FnMut(&mut Self) -> Result<Option<T>>,
    ) -> Result<T> {
        let mut scheduler = Self::default();
        loop {
            if let Some(decision) = decide(&mut scheduler)? {
                return Ok(decision);
            }
            for assignment in scheduler.wanted.drain(..).chain(scheduler.expected.drain(..)) {
                let running =
                    scheduler.started.iter().filter(|(_, outcome)| outcome.is_none()).count();
                let is_new = scheduler.started.iter().all(|(other, _)| *other != assignment);
                if is_new && running < trainers.width() {
                    trainers.start(scheduler.started.len(), &assignment)?;
                    scheduler.started.push((assignment, None));
                }
            }
            let (ticket, outcome) = trainers.next()?;
            scheduler.started[ticket].1 = Some(outcome);
        }
    }
}
