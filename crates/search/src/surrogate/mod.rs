//! Models that predict, from a scenario's encoding, whether the agent will fail.

pub(crate) mod bayesian;
pub(crate) mod network;
pub(crate) mod schedule;
pub(crate) mod training;
pub(crate) mod trees;

pub use schedule::Schedule;

use falter_core::Result;
use falter_nn::Matrix;
use serde::{Deserialize, Serialize};

pub struct Examples {
    /// One row for each example.
    pub inputs: Matrix,
    /// 1 for a failure and 0 for a pass. A near miss may lie between.
    pub targets: Vec<f32>,
    pub weights: Vec<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    pub probability: f32,
    /// The standard deviation of the probability over the networks that were averaged.
    pub uncertainty: Option<f32>,
}

/// A fitted model. A row's prediction does not depend on the other rows.
pub trait Surrogate: Send + Sync {
    fn predict(&self, inputs: &Matrix) -> Vec<Prediction>;

    /// The probability's gradient at each row, where the model has one.
    fn gradients(&self, _inputs: &Matrix) -> Option<Matrix> {
        None
    }

    /// The error that an earlier prediction met. Only a user's model can meet one.
    fn soundness(&self) -> Result<()> {
        Ok(())
    }
}

/// A user's way of fitting a surrogate.
pub trait Classifier: Send + Sync {
    fn fit(&self, examples: &Examples, seed: u64) -> Result<Box<dyn Surrogate>>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Model {
    /// Extremely randomised trees.
    #[default]
    Trees,
    Mlp,
    /// A Bayes-by-backprop network.
    Bnn,
    /// Several MLPs, each from its own start.
    Ensemble,
}

impl Model {
    /// The model of that name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        serde_json::from_value(falter_core::text::fold(name).into()).ok()
    }

    pub const NAMES: [&str; 4] = ["trees", "mlp", "bnn", "ensemble"];

    /// Fits from scratch, on the current rayon pool. The seed fixes the result.
    pub fn fit(self, examples: &Examples, seed: u64) -> Box<dyn Surrogate> {
        self.fit_by(Schedule::default(), examples, seed)
    }

    /// The same, for a hunt. That refits often, on examples of which few are worth anything.
    pub fn fit_to_guide(self, examples: &Examples, seed: u64) -> Box<dyn Surrogate> {
        self.fit_by(Schedule::of_a_guide(), examples, seed)
    }

    fn fit_by(self, schedule: Schedule, examples: &Examples, seed: u64) -> Box<dyn Surrogate> {
        match self {
            Self::Trees => Box::new(trees::Forest::fit(examples, seed)),
            Self::Mlp => Box::new(network::fit(examples, &schedule, 1, seed)),
            Self::Ensemble => Box::new(network::fit(examples, &schedule, network::ENSEMBLE, seed)),
            Self::Bnn => Box::new(bayesian::fit(examples, &schedule, seed)),
        }
    }
}
