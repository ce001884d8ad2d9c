//! A probe's task: a few states, each seen as a one-hot vector.

use super::record::{Record, Visit};
use crate::task::{Dynamics, Transition};
use falter_core::{ActionSpace, Rng};
use std::collections::VecDeque;
use std::sync::Arc;

/// Low enough that a missing discount shows within three steps.
pub const GAMMA: f64 = 0.8;
const TIME_LIMIT: u32 = 256;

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
    /// The state shown at an end. Unless a probe says otherwise it is one more state, which no
    /// episode acts in, so that a trainer that learns from it spoils no other value.
    pub shown_at_end: usize,
    /// Steps that an agent with memory takes before it is asked, where episodes seldom begin.
    pub lead_in: Vec<usize>,
    pub rule: Box<Rule>,
}

impl World {
    pub fn new(
        states: usize,
        starts: impl IntoIterator<Item = usize>,
        actions: ActionSpace,
        rule: impl Fn(Move) -> (f64, Next) + Send + Sync + 'static,
    ) -> Self {
        let one_hot = |state| (0..=states).map(|place| f64::from(place == state)).collect();
        Self {
            actions,
            observations: (0..=states).map(one_hot).collect(),
            starts: starts.into_iter().collect(),
            shown_at_end: states,
            lead_in: Vec::new(),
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

    /// Makes `state` look the same as `other`.
    pub fn disguise(&mut self, state: usize, other: usize) {
        self.observations[state] = self.observations[other].clone();
    }

    /// The first state that looks like this one.
    pub fn look_alike(&self, state: usize) -> usize {
        let seen = &self.observations[state];
        self.observations.iter().position(|other| other == seen).unwrap_or(state)
    }

    pub fn observation_space(&self) -> (f64, f64, usize) {
        let numbers = || self.observations.iter().flatten().copied();
        (numbers().fold(0.0, f64::min), numbers().fold(1.0, f64::max), self.observations[0].len())
    }

    /// Each choice, or the two ends of the range. Between them they take every branch of a rule.
    pub fn extreme_actions(&self) -> Vec<Vec<f64>> {
        match &self.actions {
            &ActionSpace::Discrete(count) => (0..count).map(|choice| vec![choice as f64]).collect(),
            ActionSpace::Box { low, high } => {
                [low, high].map(|end| end.iter().map(|&bound| bound.into()).collect()).into()
            }
            other => unreachable!("no probe has {other}"),
        }
    }

    /// For each state, the shortest beginning of an episode that acts in it. A state that no
    /// episode acts in stands alone.
    pub fn routes(&self) -> Vec<Vec<usize>> {
        let mut routes = vec![None; self.observations.len()];
        let mut open: VecDeque<_> =
            self.starts.iter().map(|&start| (self.lead_in.clone(), start)).collect();
        while let Some((mut route, state)) = open.pop_front() {
            if routes[state].is_some() {
                continue;
            }
            route.push(state);
            for action in &self.extreme_actions() {
                if let (_, Next::To(next)) = (self.rule)(Move { state, action, previous_start: 0 })
                {
                    open.push_back((route.clone(), next));
                }
            }
            routes[state] = Some(route);
        }
        routes.into_iter().zip(0..).map(|(route, state)| route.unwrap_or(vec![state])).collect()
    }
}

/// Where one copy of a world stands.
#[derive(Default)]
pub struct Position {
    pub state: usize,
    start: usize,
    previous_start: usize,
    steps: u32,
}

/// What a step pays, and whether it ends the episode.
pub struct Consequence {
    pub reward: f64,
    pub terminated: bool,
    pub truncated: bool,
}

impl Position {
    pub fn reset(&mut self, world: &World, rng: &mut Rng) {
        let start = *rng.pick(&world.starts);
        *self = Self { state: start, start, previous_start: self.start, steps: 0 };
    }

    pub fn step(&mut self, world: &World, action: &[f64]) -> Consequence {
        let (reward, next) =
            (world.rule)(Move { state: self.state, action, previous_start: self.previous_start });
        self.steps += 1;
        let (state, terminated, truncated) = match next {
            Next::To(state) => (state, false, self.steps >= TIME_LIMIT),
            Next::Cut(state) => (state, false, true),
            Next::End => (world.shown_at_end, true, false),
        };
        self.state = state;
        Consequence { reward, terminated, truncated }
    }
}

/// A copy of a world that a trainer steps through. All copies write to one record.
pub struct Walk {
    world: Arc<World>,
    record: Arc<Record>,
    position: Position,
}

impl Walk {
    pub fn new(world: Arc<World>, record: Arc<Record>) -> Self {
        Self { world, record, position: Position::default() }
    }
}

impl Dynamics for Walk {
    fn reset(&mut self, rng: &mut Rng) -> Vec<f64> {
        self.position.reset(&self.world, rng);
        self.world.observations[self.position.state].clone()
    }

    fn step(&mut self, action: &[f64], _: &mut Rng) -> Transition {
        let Position { state, previous_start, .. } = self.position;
        self.record.add(Visit { state, previous_start, action: action.to_vec() });
        let Consequence { reward, terminated, truncated } = self.position.step(&self.world, action);
        let observation = self.world.observations[self.position.state].clone();
        Transition { observation, reward, terminated, truncated }
    }
}
