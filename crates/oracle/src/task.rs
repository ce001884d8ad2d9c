//! One training: what the trainer is given, and what comes of it.

use crate::agent::{Agent, CheckedAgent, Unanswered, is_choice};
use crate::{lpea, probe};
use falter_core::{ActionSpace, Error, Result, Rng, Stream};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Which task to train on, for how long and with which seed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub oracle: String,
    pub name: String,
    pub steps: u64,
    pub seed: u64,
    pub gamma: f64,
    /// Where set, the trainer collects one rollout and optimises on it this many times.
    pub epochs: Option<u64>,
    pub(crate) subject: Subject,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Subject {
    Probe(probe::Variant),
    Plant(lpea::Design),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Probe(probe::Grade),
    Plant(lpea::Controller),
    /// The trainer raised `NotImplementedError`, with this traceback.
    Unsupported(String),
    /// Where NaN or infinity showed.
    NotFinite(String),
    /// The trainer raised, hung or returned something unusable.
    Broken(String),
}

pub struct Transition {
    pub observation: Vec<f64>,
    pub reward: f64,
    pub terminated: bool,
    pub truncated: bool,
}

/// The dynamics of a task. Actions arrive checked and within bounds.
pub(crate) trait Dynamics: Send + Sync {
    fn reset(&mut self, rng: &mut Rng) -> Vec<f64>;
    fn step(&mut self, action: &[f64], rng: &mut Rng) -> Transition;
}

/// What a trainer learns in one training, and how its agent is graded.
pub enum Task {
    Probe(Arc<probe::ProbeTask>),
    Plant(Arc<lpea::Plant>),
}

impl Task {
    pub fn new(assignment: &Assignment) -> Result<Self> {
        Ok(match &assignment.subject {
            Subject::Probe(variant) => Self::Probe(probe::task(&assignment.name, variant)?.into()),
            Subject::Plant(design) => Self::Plant(lpea::Plant::draw(design)?.into()),
        })
    }

    pub fn actions(&self) -> &ActionSpace {
        match self {
            Self::Probe(task) => &task.world.actions,
            Self::Plant(plant) => &plant.actions,
        }
    }

    /// The bounds of each number of an observation, and how many there are.
    pub fn observations(&self) -> (f64, f64, usize) {
        match self {
            Self::Probe(task) => task.world.observation_space(),
            Self::Plant(plant) => (f64::NEG_INFINITY, f64::INFINITY, plant.states()),
        }
    }

    pub fn simulation(&self, seed: u64) -> Simulation {
        let dynamics: Box<dyn Dynamics> = match self {
            Self::Probe(task) => Box::new(task.walk()),
            Self::Plant(plant) => Box::new(lpea::Motion::new(plant.clone())),
        };
        let actions = self.actions().clone();
        let rng = Rng::new(seed, Stream::Tasks, 0);
        Simulation { dynamics, actions, rng, is_running: false }
    }

    /// Records that an optimiser stepped `seen` times, `stale` of them with an old gradient.
    pub fn note_optimiser(&self, seen: u64, stale: u64) {
        if let Self::Probe(task) = self {
            task.record.add_optimiser(probe::OptimiserSteps { seen, stale });
        }
    }

    pub fn grade(&self, agent: &mut dyn Agent) -> Result<Outcome> {
        let agent = &mut CheckedAgent { agent, actions: self.actions() };
        let graded = match self {
            Self::Probe(task) => task.grade(agent).map(Outcome::Probe),
            Self::Plant(plant) => lpea::Controller::test(plant, agent).map(Outcome::Plant),
        };
        graded.or_else(|unanswered| match unanswered {
            Unanswered::NotFinite(method) => {
                Ok(Outcome::NotFinite(format!("agent.{} returned NaN or infinity", method.name())))
            }
            Unanswered::Lacks(method) => {
                Ok(Outcome::Broken(format!("agent.{} answers on some tasks only", method.name())))
            }
            Unanswered::Error(Error::Broken(message)) => Ok(Outcome::Broken(message)),
            Unanswered::Error(other) => Err(other),
        })
    }
}

/// A running copy of a task.
pub struct Simulation {
    dynamics: Box<dyn Dynamics>,
    actions: ActionSpace,
    rng: Rng,
    is_running: bool,
}

impl Simulation {
    pub fn reset(&mut self, seed: Option<u64>) -> Vec<f64> {
        if let Some(seed) = seed {
            self.rng = Rng::new(seed, Stream::Tasks, 0);
        }
        self.is_running = true;
        self.dynamics.reset(&mut self.rng)
    }

    /// Real actions are clipped to their bounds, as most environments do.
    pub fn step(&mut self, mut action: Vec<f64>) -> Result<Transition> {
        let broken = |message: String| Err(Error::Broken(message));
        if !self.is_running {
            return broken(
                "the trainer called step with no episode running; call reset first".into(),
            );
        }
        if action.iter().any(|number| number.is_nan()) {
            return broken("the trainer took the action NaN".into());
        }
        match &self.actions {
            ActionSpace::Box { low, high } if action.len() == low.len() => {
                for (number, (&low, &high)) in action.iter_mut().zip(low.iter().zip(high)) {
                    *number = number.clamp(low.into(), high.into());
                }
            }
            &ActionSpace::Discrete(count) if action.len() == 1 && is_choice(action[0], count) => {}
            space => return broken(format!("the action {action:?} does not fit {space}")),
        }
        let transition = self.dynamics.step(&action, &mut self.rng);
        self.is_running = !(transition.terminated || transition.truncated);
        Ok(transition)
    }
}
