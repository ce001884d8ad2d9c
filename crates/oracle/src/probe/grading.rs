//! A probe's questions, and the comparison of an agent's answers with the true ones.

use super::world::World;
use crate::agent::{Answer, CheckedAgent, Method, Unanswered};
use crate::declared::{Declared, Entropy};
use falter_core::ActionSpace;
use serde::{Deserialize, Serialize};

/// The greatest entropy of a choice of two, or of a number within ±1, in nats.
pub const FULL_ENTROPY: f64 = std::f64::consts::LN_2;

const REPEATS: usize = 50;

/// The form in which a probe is set to one trainer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    pub continuous: bool,
    pub declared: Declared,
}

impl Variant {
    /// Two choices, or one number whose sign chooses.
    pub fn two_ways(&self) -> ActionSpace {
        if self.continuous { ActionSpace::symmetric(1, 1.0) } else { ActionSpace::Discrete(2) }
    }

    pub fn reward_scale(&self) -> f64 {
        self.declared.reward_scale.unwrap_or(1.0)
    }

    /// The most that entropy may add to each step's reward.
    pub fn entropy_allowance(&self) -> f64 {
        let weight = match self.declared.entropy {
            Some(Entropy::Weight(weight)) => weight,
            // A tuned weight usually starts at 1.
            Some(Entropy::Tuned(_)) => 1.0,
            // A trainer that declares nothing and has no discrete actions may be SAC.
            None => f64::from(self.continuous),
        };
        1.08 * FULL_ENTROPY * weight / self.reward_scale()
    }
}

/// One learned number beside its true value. A missing bound is no bound.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reading {
    pub name: String,
    pub expected: f64,
    pub learned: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Reading {
    pub(super) fn near(name: impl ToString, expected: f64, learned: f64, tolerance: f64) -> Self {
        let (low, high) = (Some(expected - tolerance), Some(expected + tolerance));
        Self { name: name.to_string(), expected, learned, low, high }
    }

    /// The miss, in units of what is allowed. Up to 1 is right.
    pub fn error(&self) -> f64 {
        let bound = if self.learned < self.expected { self.low } else { self.high };
        bound.map_or(0.0, |bound| ((self.learned - self.expected) / (bound - self.expected)).abs())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Grade {
    pub readings: Vec<Reading>,
    /// The known fault whose answers these are.
    pub diagnosis: Option<String>,
    /// The optional methods that the agent has.
    pub offers: Vec<Method>,
}

impl From<Vec<Reading>> for Grade {
    fn from(readings: Vec<Reading>) -> Self {
        Self { readings, ..Self::default() }
    }
}

/// An agent's answers in every state of a world.
pub struct Answers<'a, 'b> {
    agent: &'a mut CheckedAgent<'b>,
    observations: &'a [Vec<f64>],
    reward_scale: f64,
}

impl Answers<'_, '_> {
    /// One row for each state. Values are in the task's own rewards.
    pub fn rows(&mut self, method: Method) -> Answer<Vec<Vec<f64>>> {
        let mut rows = self.agent.ask(method, self.observations)?;
        if matches!(method, Method::Value | Method::QValues | Method::Critics) {
            rows.iter_mut().flatten().for_each(|value| *value /= self.reward_scale);
        }
        Ok(rows)
    }

    /// Adds a wrong reading if the same observations do not always get the same actions.
    fn check_determinism(&mut self, mut grade: Grade) -> Answer<Grade> {
        let first = self.rows(Method::Act)?.concat();
        let mut changes = 0.0;
        for _ in 0..REPEATS {
            let again = self.rows(Method::Act)?.concat();
            changes += f64::from(first.iter().zip(again).any(|(a, b)| (a - b).abs() > 1e-3));
        }
        if changes > 0.0 {
            grade.readings.push(Reading::near(
                format!("calls of act, out of {REPEATS}, with another answer"),
                0.0,
                changes,
                0.5,
            ));
            grade.diagnosis =
                Some("the trained agent still explores, and `act` must be deterministic".into());
        }
        Ok(grade)
    }

    pub fn values(&mut self) -> Answer<Vec<f64>> {
        Ok(self.rows(Method::Value)?.concat())
    }
}

type Grader = dyn Fn(&mut Answers) -> Answer<Grade> + Send + Sync;

/// A probe's world, and the function that grades an agent that was trained in it.
pub struct ProbeTask {
    pub(crate) world: World,
    grader: Box<Grader>,
    reward_scale: f64,
    /// Whether grading also finds which optional methods the agent has.
    pub(super) finds_methods: bool,
    /// Whether it also asks for the actions again and again.
    pub(super) repeats: bool,
}

impl ProbeTask {
    pub(super) fn new<G: Into<Grade>>(
        world: World,
        variant: &Variant,
        grader: impl Fn(&mut Answers) -> Answer<G> + Send + Sync + 'static,
    ) -> Self {
        let grader = Box::new(move |answers: &mut Answers| grader(answers).map(G::into));
        Self {
            world,
            grader,
            reward_scale: variant.reward_scale(),
            finds_methods: false,
            repeats: false,
        }
    }

    pub(crate) fn grade(&self, agent: &mut CheckedAgent) -> Answer<Grade> {
        let observations = &self.world.observations;
        let answers = &mut Answers { agent, observations, reward_scale: self.reward_scale };
        answers.rows(Method::Act)?;
        if !self.finds_methods {
            let grade = (self.grader)(answers)?;
            return if self.repeats { answers.check_determinism(grade) } else { Ok(grade) };
        }
        let mut optional = vec![Method::Value, Method::Critics];
        if matches!(self.world.actions, ActionSpace::Discrete(_)) {
            optional.extend([Method::QValues, Method::Probabilities]);
        }
        let mut offers = Vec::new();
        for method in optional {
            match answers.rows(method) {
                Err(Unanswered::Lacks(_)) => {}
                answer => offers.push(answer.map(|_| method)?),
            }
        }
        let has_critic = offers.contains(&Method::Value);
        let grade = if has_critic { (self.grader)(answers)? } else { Grade::default() };
        Ok(Grade { offers, ..grade })
    }
}
