//! Questions an agent about the states of a world.

use super::record::{OptimiserSteps, Visit};
use super::world::World;
use crate::agent::{Answer, CheckedAgent, Method};

/// Why a probe that reads the actions of training cannot judge.
pub const STEPS_UNSEEN: &str = "its steps were taken in another process, where they are not seen";
/// Fewer recorded steps than this say nothing about a training.
const ENOUGH_VISITS: usize = 96;

/// A trained agent, and what was seen of its training.
pub struct Answers<'a, 'b> {
    pub(super) agent: &'a mut CheckedAgent<'b>,
    pub(super) world: &'a World,
    pub(super) reward_scale: f64,
    pub(super) visits: Vec<Visit>,
    pub optimisers: Vec<OptimiserSteps>,
}

impl Answers<'_, '_> {
    /// One row for each state. An agent with memory is first led there from an episode's start.
    pub fn rows(&mut self, method: Method) -> Answer<Vec<Vec<f64>>> {
        if self.agent.forget()? {
            return self.world.routes().iter().map(|route| self.after(method, route)).collect();
        }
        let rows = self.agent.ask(method, &self.world.observations)?;
        Ok(rows.into_iter().map(|row| self.in_task_rewards(method, row)).collect())
    }

    /// The answer in the last of these states, from an agent that has been shown them in turn.
    pub fn after(&mut self, method: Method, route: &[usize]) -> Answer<Vec<f64>> {
        self.agent.forget()?;
        let mut row = Vec::new();
        for &state in route {
            // A batch of one invites faults of shape that are no probe's concern.
            let twice = vec![self.world.observations[state].clone(); 2];
            row = self.agent.ask_next(method, &twice)?.swap_remove(0);
        }
        Ok(self.in_task_rewards(method, row))
    }

    fn in_task_rewards(&self, method: Method, mut row: Vec<f64>) -> Vec<f64> {
        if matches!(method, Method::Value | Method::QValues | Method::Critics) {
            row.iter_mut().for_each(|value| *value /= self.reward_scale);
        }
        row
    }

    pub fn values(&mut self) -> Answer<Vec<f64>> {
        Ok(self.rows(Method::Value)?.concat())
    }

    /// Every step of the training, in order, if enough of them were seen.
    pub fn visits(&self) -> Option<&[Visit]> {
        (self.visits.len() >= ENOUGH_VISITS).then_some(&self.visits)
    }
}
