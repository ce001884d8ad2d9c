//! A policy's network: a chain of stages, each reading the one before.

use falter_core::{Result, refuse};
use falter_nn::{Activation, Dense, Matrix};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Stage {
    Dense(Dense),
    Activation(Activation),
    /// Combines each value with a constant: one for all, or one for each.
    Constant(Operation, Vec<f32>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Network {
    stages: Vec<Stage>,
    /// The width of the input, and then of each dense layer.
    widths: Vec<usize>,
}

impl Network {
    pub fn new(inputs: usize, stages: Vec<Stage>) -> Result<Self> {
        let (mut widths, mut width) = (vec![inputs], inputs);
        for stage in &stages {
            let takes = match stage {
                Stage::Dense(layer) => layer.inputs(),
                Stage::Constant(_, constants) if constants.len() != 1 => constants.len(),
                _ => width,
            };
            if takes != width {
                refuse!("layer {} takes {takes} inputs, but is given {width}", widths.len());
            }
            if let Stage::Dense(layer) = stage {
                width = layer.outputs();
                widths.push(width);
            }
        }
        Ok(Self { stages, widths })
    }

    pub fn widths(&self) -> &[usize] {
        &self.widths
    }

    pub fn outputs(&self) -> usize {
        self.widths[self.widths.len() - 1]
    }

    /// The last stage, if it is a tanh that bounds the outputs.
    pub fn ends_in_tanh(&self) -> bool {
        matches!(self.stages.last(), Some(Stage::Activation(Activation::Tanh)))
    }

    /// `layers[0]` holds the input. Each later one is left holding a dense layer's activations.
    pub fn forward(&self, layers: &mut [Matrix]) {
        let mut current = 0;
        for stage in &self.stages {
            match stage {
                Stage::Dense(layer) => {
                    let (before, after) = layers.split_at_mut(current + 1);
                    layer.forward(&before[current], &mut after[0]);
                    current += 1;
                }
                Stage::Activation(activation) => activation.apply(layers[current].padded_mut()),
                Stage::Constant(operation, constants) => {
                    for row in 0..layers[current].rows() {
                        operation.apply(layers[current].row_mut(row), constants);
                    }
                }
            }
        }
    }

    pub fn describe(&self) -> Vec<String> {
        let describe = |stage: &Stage| match stage {
            Stage::Dense(layer) => format!("Dense({})", layer.outputs()),
            Stage::Activation(activation) => format!("{activation:?}"),
            Stage::Constant(operation, _) => format!("{operation:?}"),
        };
        self.stages.iter().map(describe).collect()
    }
}

impl Operation {
    fn apply(self, values: &mut [f32], constants: &[f32]) {
        for (value, constant) in values.iter_mut().zip(constants.iter().cycle()) {
            match self {
                Self::Add => *value += constant,
                Self::Subtract => *value -= constant,
                Self::Multiply => *value *= constant,
                Self::Divide => *value /= constant,
            }
        }
    }
}
