//! A probe's task: a few states, each seen as a one-hot vector.

use super::ProbeTask;
use crate::task::{Dynamics, Transition};
use falter_core::{ActionSpace, Rng};
use std::sync::Arc;

/// Low enough that a missing discount shows within three steps.
pub const GAMMA: f64 = 0.8;

pub enum Next {
    To(usize),
    End,
    /// The time limit falls on arriving in this state.
    Cut(usize),
}

/// What a world's rule may look at.
pub struct Move<'a> {
    pub state: usize,
    pub action: &'a [f64],
    pub previous_start: usize,
}

type Rule = dyn Fn(Move) -> (f64, Next) + Send + Sync;

pub struct World {
    pub actions: ActionSpace,
    pub observations: Vec<Vec<f64>>,
    pub starts: Vec<usize>,
    /// The state shown at an end, or else a random start. It has a value, which must not be used.
    pub shown_at_end: Option<usize>,
    pub time_limit: u32,
    pub rule: Box<Rule>,
}

impl World {
    pub fn new(
        states: usize,
        starts: impl IntoIterator<Item = usize>,
        actions: ActionSpace,
        rule: impl Fn(Move) -> (f64, Next) + Send + Sync + 'static,
    ) -> Self {
        let one_hot = |state| (0..states).map(|place| f64::from(place == state)).collect();
        Self {
            actions,
            observations: (0..states).map(one_hot).collect(),
            starts: starts.into_iter().collect(),
            shown_at_end: None,
            time_limit: 256,
            rule: Box::new(rule),
        }
    }

    /// Rows of states that are walked whatever the action. Each holds its states' rewards.
    pub fn lanes(lanes: &[&[f64]], actions: ActionSpace) -> Self {
        let mut starts = Vec::new();
        let mut steps = Vec::new();
        for lane in lanes {
            starts.push(steps.len());
            steps.extend(
                lane.iter().enumerate().map(|(place, &reward)| (reward, place + 1 == lane.len())),
            );
        }
        Self::new(steps.len(), starts, actions, move |Move { state, .. }| match steps[state] {
            (reward, true) => (reward, Next::End),
            (reward, false) => (reward, Next::To(state + 1)),
        })
    }

    pub fn observation_space(&self) -> (f64, f64, usize) {
        let numbers = || self.observations.iter().flatten().copied();
        (numbers().fold(0.0, f64::min), numbers().fold(1.0, f64::max), self.observations[0].len())
    }
}

pub struct Walk {
    task: Arc<ProbeTask>,
    state: usize,
    /// Where this episode began, and the one before it.
    starts: [usize; 2],
    steps: u32,
}

impl Walk {
    pub fn new(task: Arc<ProbeTask>) -> Self {
        Self { task, state: 0, starts: [0; 2], steps: 0 }
    }
}

impl Dynamics for Walk {
    fn reset(&mut self, rng: &mut Rng) -> Vec<f64> {
        let world = &self.task.world;
        self.state = *rng.pick(&world.starts);
        (self.starts, self.steps) = ([self.state, self.starts[0]], 0);
        world.observations[self.state].clone()
    }

    fn step(&mut self, action: &[f64], rng: &mut Rng) -> Transition {
        let world = &self.task.world;
        let (reward, next) =
            (world.rule)(Move { state: self.state, action, previous_start: self.starts[1] });
        self.steps += 1;
        let (state, terminated, truncated) = match next {
            Next::To(state) => (state, false, self.steps >= world.time_limit),
            Next::Cut(state) => (state, false, true),
            Next::End => {
                (world.shown_at_end.unwrap_or_else(|| *rng.pick(&world.starts)), true, false)
            }
        };
        self.state = state;
        Transition { observation: world.observations[state].clone(), reward, terminated, truncated }
    }
}
