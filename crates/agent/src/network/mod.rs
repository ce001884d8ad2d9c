//! A policy's network: steps that each compute one row of numbers from earlier rows.
//!
//! Every kind of agent file is read into this one form. A row belongs to one episode, and no step
//! mixes rows, so an episode's actions do not depend on the episodes that run beside it.

mod compile;
mod scaling;
mod stage;

pub use compile::{INPUT, Node, STATE};
pub use scaling::Scaling;
pub use stage::{Function, Operation, Source, Stage};

use falter_core::{Result, refuse};
use falter_nn::{Activation, Matrix};
use serde::{Deserialize, Serialize};
use std::mem::take;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Network {
    steps: Vec<Step>,
    registers: usize,
    inputs: usize,
    outputs: usize,
    output_register: usize,
    /// The registers that end up holding each layer of neurons, and the layers' widths.
    layer_registers: Vec<usize>,
    layer_widths: Vec<usize>,
    /// What a recurrent network remembers when an episode begins. Empty for any other.
    first_state: Vec<f32>,
    next_state_register: usize,
}

/// A stage with the registers that it reads and writes. Each register is a matrix with one row for
/// each episode. Where `source` is `target`, the stage works in place.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Step {
    stage: Stage,
    source: usize,
    target: usize,
    /// The name of the recurrent layer that this step is part of, if any.
    part_of: Option<String>,
}

impl Step {
    /// Whether it is a ReLU of this register, in place.
    fn rectifies(&self, register: usize) -> bool {
        let is_relu = matches!(self.stage, Stage::Activation(Activation::Relu));
        is_relu && self.source == register && self.target == register
    }
}

impl Network {
    /// A network in which each stage reads the one before.
    pub fn chain(inputs: usize, stages: Vec<Stage>) -> Result<Self> {
        let mut nodes = Node::given(inputs, 0);
        let mut last = INPUT;
        let mut layers = 0;
        for stage in stages {
            let mut width = nodes[last].width;
            let is_layer = matches!(stage, Stage::Dense(_));
            if let Stage::Dense(layer) = &stage {
                layers += 1;
                if layer.inputs() != width {
                    refuse!("layer {layers} takes {} inputs, but is given {width}", layer.inputs());
                }
                width = layer.outputs();
            }
            nodes.push(Node { stage, source: last, width, is_layer, part_of: None });
            last = nodes.len() - 1;
        }
        Ok(Self::compile(nodes, last, STATE, Vec::new()))
    }

    pub fn inputs(&self) -> usize {
        self.inputs
    }

    pub fn outputs(&self) -> usize {
        self.outputs
    }

    pub fn layer_widths(&self) -> &[usize] {
        &self.layer_widths
    }

    pub fn layer_registers(&self) -> &[usize] {
        &self.layer_registers
    }

    pub fn output_register(&self) -> usize {
        self.output_register
    }

    pub fn first_state(&self) -> &[f32] {
        &self.first_state
    }

    pub fn next_state_register(&self) -> usize {
        self.next_state_register
    }

    /// Whether the outputs come straight from this activation.
    pub fn ends_in(&self, activation: Activation) -> bool {
        let last = self.steps.iter().rfind(|step| step.target == self.output_register);
        last.is_some_and(|step| matches!(step.stage, Stage::Activation(own) if own == activation))
    }

    /// Whether it is only dense layers, activations and constants, each reading the one before.
    pub fn is_chain(&self) -> bool {
        self.steps.iter().all(|step| {
            matches!(step.stage, Stage::Dense(_) | Stage::Activation(_) | Stage::Constant(..))
        })
    }

    /// Makes room for this many episodes. The caller then fills registers [`INPUT`] and [`STATE`].
    pub fn prepare(&self, registers: &mut Vec<Matrix>, episodes: usize) {
        registers.resize_with(self.registers, Matrix::default);
        registers[INPUT].reshape(episodes, self.inputs);
        registers[STATE].reshape(episodes, self.first_state.len());
    }

    pub fn forward(&self, registers: &mut [Matrix]) {
        let mut steps = self.steps.iter().peekable();
        while let Some(step) = steps.next() {
            let mut target = take(&mut registers[step.target]);
            let source = (step.source != step.target).then(|| &registers[step.source]);
            if let (Stage::Dense(layer), Some(source)) = (&step.stage, source) {
                let rectifies = steps.next_if(|next| next.rectifies(step.target)).is_some();
                layer.forward(source, rectifies, &mut target);
            } else {
                step.stage.apply(source, registers, &mut target);
            }
            registers[step.target] = target;
        }
    }

    /// The steps' names. A recurrent layer's many steps are named once.
    pub fn describe(&self) -> Vec<String> {
        let mut names = Vec::new();
        for step in &self.steps {
            match &step.part_of {
                Some(layer) if names.last() == Some(layer) => {}
                Some(layer) => names.push(layer.clone()),
                None => names.extend(step.stage.name()),
            }
        }
        names
    }
}
