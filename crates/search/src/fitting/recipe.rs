//! The settings of a fit.

use super::data::Row;
use crate::surrogate::{Classifier, Examples, Model};
use falter_core::{Scenario, Space};
use falter_nn::Matrix;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    /// Scaled numbers, angles as points on a circle, and the environment's features.
    #[default]
    #[serde(alias = "default")]
    Features,
    /// The scenario's own numbers as they are, with a bit for each member of a subset.
    Raw,
}

impl Encoding {
    pub fn encode(self, space: &Space, scenario: &Scenario) -> Vec<f32> {
        match self {
            Self::Features => space.encode(scenario),
            Self::Raw => scenario.0.iter().map(|&slot| slot as f32).collect(),
        }
    }

    pub fn width(self, space: &Space) -> usize {
        self.encode(space, &space.nominal()).len()
    }

    pub fn matrix<'a>(
        self,
        space: &Space,
        scenarios: impl IntoIterator<Item = &'a Scenario>,
    ) -> Matrix {
        let scenarios: Vec<_> = scenarios.into_iter().collect();
        let mut matrix = Matrix::zeros(scenarios.len(), self.width(space));
        for (row, scenario) in scenarios.into_iter().enumerate() {
            matrix.row_mut(row).copy_from_slice(&self.encode(space, scenario));
        }
        matrix
    }
}

#[derive(Clone)]
pub enum Learner {
    Native(Model),
    /// A classifier of the user's.
    Foreign(Arc<dyn Classifier>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub encoding: Encoding,
    pub layers: usize,
    pub width: usize,
    pub rate: f64,
    pub batch_size: usize,
    pub epochs: usize,
    /// Epochs without a better validation loss before training stops.
    pub patience: usize,
    /// Failures for each pass, after resampling. 0 turns that off.
    pub ratio: f64,
    /// Reach the ratio by dropping passes, and not by repeating failures.
    pub undersample: bool,
    pub class_weights: bool,
    /// Add a slightly moved copy of each failure.
    pub augment: bool,
}

impl Recipe {
    /// For the networks, these are the published settings.
    pub fn of(learner: &Learner, encoding: Encoding) -> Self {
        let plain = Self {
            encoding,
            layers: 2,
            width: 32,
            rate: 0.001,
            batch_size: 128,
            epochs: 40,
            patience: 10,
            ratio: 0.0,
            undersample: false,
            class_weights: false,
            augment: false,
        };
        match learner {
            Learner::Native(Model::Mlp | Model::Ensemble) => Self { class_weights: true, ..plain },
            Learner::Native(Model::Bnn) => Self {
                layers: 1,
                width: 64,
                ratio: 0.5,
                class_weights: true,
                augment: true,
                ..plain
            },
            _ => plain,
        }
    }

    /// With class weights, each class weighs half of the `training` rows.
    pub(super) fn examples(&self, space: &Space, rows: &[Row], training: &[Row]) -> Examples {
        let failures = training.iter().filter(|row| row.failed).count();
        let weight = |row: &Row| {
            let alike = if row.failed { failures } else { training.len() - failures };
            if self.class_weights { training.len() as f32 / (2 * alike) as f32 } else { 1.0 }
        };
        Examples {
            inputs: self.encoding.matrix(space, rows.iter().map(|row| &row.scenario)),
            targets: rows.iter().map(|row| row.failed.into()).collect(),
            weights: rows.iter().map(weight).collect(),
        }
    }
}
