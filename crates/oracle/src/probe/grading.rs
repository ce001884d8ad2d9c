//! The comparison of an agent's answers with the true ones.

use super::answers::Answers;
use super::diagnosis::Fault;
use super::record::Record;
use super::world::{Walk, World};
use crate::agent::{Answer, CheckedAgent, Method, Unanswered};
use crate::declared::{Declared, Entropy};
use falter_core::ActionSpace;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The greatest entropy of a choice of two, or of a number with a range of 2, in nats.
pub const FULL_ENTROPY: f64 = std::f64::consts::LN_2;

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

    /// Which of the two ways an action takes.
    pub fn choice(&self, action: &[f64]) -> usize {
        if self.continuous { usize::from(action[0] > 0.0) } else { action[0] as usize }
    }

    pub fn reward_scale(&self) -> f64 {
        self.declared.reward_scale.unwrap_or(1.0)
    }

    /// The most that entropy may add to each step's reward.
    pub fn entropy_allowance(&self) -> f64 {
        let declared = &self.declared;
        let is_another_algorithm =
            declared.gae_lambda.or(declared.clip_range).or(declared.target_noise).is_some();
        let weight = match declared.entropy {
            Some(Entropy::Weight(weight)) => weight,
            // A tuned weight usually starts at 1.
            Some(Entropy::Tuned(_)) => 1.0,
            // A trainer that declares nothing and has no discrete actions may be SAC.
            None => f64::from(self.continuous && !is_another_algorithm),
        };
        self.full_bonus(weight)
    }

    /// The same, if a tuned weight falls as it should where no action matters.
    pub fn likely_entropy_allowance(&self) -> f64 {
        self.declared
            .initial_entropy
            .map_or(self.entropy_allowance(), |weight| self.full_bonus(weight))
    }

    fn full_bonus(&self, weight: f64) -> f64 {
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

    pub(super) fn at_most(name: impl ToString, expected: f64, learned: f64, high: f64) -> Self {
        Self { name: name.to_string(), expected, learned, low: None, high: Some(high) }
    }

    pub(super) fn at_least(name: impl ToString, expected: f64, learned: f64, low: f64) -> Self {
        Self { name: name.to_string(), expected, learned, low: Some(low), high: None }
    }

    /// The miss, in units of what is allowed. Up to 1 is right.
    pub fn error(&self) -> f64 {
        let bound = if self.learned < self.expected { self.low } else { self.high };
        bound.map_or(0.0, |bound| ((self.learned - self.expected) / (bound - self.expected)).abs())
    }

    pub(super) fn holds(&self) -> bool {
        self.error() <= 1.0
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Grade {
    pub readings: Vec<Reading>,
    /// What went wrong, where the training gave no readings.
    pub diagnosis: Option<String>,
    /// The optional methods that the agent has.
    pub offers: Vec<Method>,
    /// The faults that would explain a miss.
    pub suspects: Vec<Fault>,
    /// V in every state, from a probe of the critic. Faults are fitted to all such probes at once.
    pub values: Vec<f64>,
    /// Why this training cannot be judged.
    pub unseen: Option<String>,
}

impl Grade {
    pub(super) fn suspecting(readings: Vec<Reading>, suspects: &[Fault]) -> Self {
        Self { readings, suspects: suspects.to_vec(), ..Self::default() }
    }

    pub(super) fn unseen(reason: &str) -> Self {
        Self { unseen: Some(reason.into()), ..Self::default() }
    }
}

impl From<Vec<Reading>> for Grade {
    fn from(readings: Vec<Reading>) -> Self {
        Self { readings, ..Self::default() }
    }
}

type Grader = dyn Fn(&mut Answers) -> Answer<Grade> + Send + Sync;

/// A weighted sum of the values of states, whose true size is known.
#[derive(Clone)]
pub struct Gauge {
    /// The reading of a critic that is exactly right.
    pub truth: Reading,
    pub weights: Vec<(usize, f64)>,
}

impl Gauge {
    pub fn read(&self, values: &[f64]) -> f64 {
        self.weights.iter().map(|&(state, weight)| weight * values[state]).sum()
    }
}

/// A probe's world, and the function that grades an agent that was trained in it.
pub struct ProbeTask {
    pub(crate) world: Arc<World>,
    pub(crate) record: Arc<Record>,
    grader: Box<Grader>,
    reward_scale: f64,
    /// What a probe of the critic reads. Other probes have none.
    pub(super) gauges: Vec<Gauge>,
    /// Whether grading also finds which optional methods the agent has.
    pub(super) finds_methods: bool,
}

impl ProbeTask {
    pub(super) fn new<G: Into<Grade>>(
        world: World,
        variant: &Variant,
        grader: impl Fn(&mut Answers) -> Answer<G> + Send + Sync + 'static,
    ) -> Self {
        Self {
            world: Arc::new(world),
            record: Arc::default(),
            grader: Box::new(move |answers: &mut Answers| grader(answers).map(G::into)),
            reward_scale: variant.reward_scale(),
            gauges: Vec::new(),
            finds_methods: false,
        }
    }

    pub(crate) fn walk(&self) -> Walk {
        Walk::new(self.world.clone(), self.record.clone())
    }

    pub(crate) fn grade(&self, agent: &mut CheckedAgent) -> Answer<Grade> {
        let answers = &mut Answers {
            agent,
            world: &self.world,
            reward_scale: self.reward_scale,
            visits: self.record.visits(),
            optimisers: self.record.optimisers(),
        };
        answers.rows(Method::Act)?;
        if !self.finds_methods {
            return (self.grader)(answers);
        }
        let offers = self.optional_methods(answers)?;
        let has_critic = offers.contains(&Method::Value);
        let grade = if has_critic { (self.grader)(answers)? } else { Grade::default() };
        Ok(Grade { offers, ..grade })
    }

    fn optional_methods(&self, answers: &mut Answers) -> Answer<Vec<Method>> {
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
        Ok(offers)
    }
}
