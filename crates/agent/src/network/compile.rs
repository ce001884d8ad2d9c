//! Turns a list of nodes into steps: it drops what no result needs, finds the layers of neurons,
//! and gives each node a register.

use super::{Network, Source, Stage, Step};
use falter_nn::{Dense, Matrix};

/// The first two nodes, and the first two registers.
pub const INPUT: usize = 0;
pub const STATE: usize = 1;

/// One row of numbers, computed from earlier nodes.
#[derive(Clone, Debug)]
pub struct Node {
    pub stage: Stage,
    pub source: usize,
    pub width: usize,
    /// Whether it begins a layer of neurons, for coverage.
    pub is_layer: bool,
    /// The name of the recurrent layer that it is part of, if any.
    pub part_of: Option<String>,
}

impl Node {
    /// The nodes that every network starts with.
    pub fn given(inputs: usize, state: usize) -> Vec<Self> {
        let node = |width| Self {
            stage: Stage::Given,
            source: INPUT,
            width,
            is_layer: false,
            part_of: None,
        };
        vec![node(inputs), node(state)]
    }

    fn reads(&mut self) -> Vec<usize> {
        let mut rows: Vec<usize> = self.stage.other_rows().into_iter().map(|row| *row).collect();
        // A gather reads nothing of its source but the number of episodes.
        if !matches!(self.stage, Stage::Gather(_) | Stage::Given) {
            rows.push(self.source);
        }
        rows
    }
}

/// Marks a node that is read after the last step.
const AT_THE_END: usize = usize::MAX;

impl Network {
    pub fn compile(
        mut nodes: Vec<Node>,
        output: usize,
        next_state: usize,
        first_state: Vec<f32>,
    ) -> Self {
        let results = [output, next_state];
        narrow_dense_layers(&mut nodes, &results);
        let mut readers = readers(&mut nodes, &results);
        let layers = layers(&nodes, &readers);
        for &layer in &layers {
            readers[layer].push(AT_THE_END);
        }

        let inputs = nodes[INPUT].width;
        let outputs = nodes[output].width;
        let layer_widths = layers.iter().map(|&layer| nodes[layer].width).collect();
        let mut register_of: Vec<usize> = (0..nodes.len()).collect();
        let mut registers = STATE + 1;
        let mut steps = Vec::new();
        for (index, node) in nodes.into_iter().enumerate().skip(STATE + 1) {
            if readers[index].is_empty() {
                continue;
            }
            let Node { mut stage, source, part_of, .. } = node;
            let is_last_reader = readers[source].iter().max() == Some(&index);
            let reads_it_twice = stage.other_rows().iter().any(|row| **row == source);
            register_of[index] = if stage.is_elementwise() && is_last_reader && !reads_it_twice {
                register_of[source]
            } else {
                registers += 1;
                registers - 1
            };
            for row in stage.other_rows() {
                *row = register_of[*row];
            }
            let source = register_of[source];
            steps.push(Step { stage, source, target: register_of[index], part_of });
        }
        Self {
            steps,
            registers,
            inputs,
            outputs,
            output_register: register_of[output],
            layer_registers: layers.iter().map(|&layer| register_of[layer]).collect(),
            layer_widths,
            first_state,
            next_state_register: register_of[next_state],
        }
    }
}

/// For each node, the needed nodes that read it. A node with no reader is not needed.
fn readers(nodes: &mut [Node], results: &[usize]) -> Vec<Vec<usize>> {
    let mut readers = vec![Vec::new(); nodes.len()];
    for &result in results {
        readers[result].push(AT_THE_END);
    }
    for (index, node) in nodes.iter_mut().enumerate().rev() {
        if !readers[index].is_empty() {
            for row in node.reads() {
                if readers[row].last() != Some(&index) {
                    readers[row].push(index);
                }
            }
        }
    }
    readers
}

/// Where only some outputs of a dense layer are used, such as the means and not the deviations,
/// it computes only those. Coverage then counts no neuron that cannot bear on the action.
fn narrow_dense_layers(nodes: &mut [Node], results: &[usize]) {
    for (index, readers) in readers(nodes, results).into_iter().enumerate() {
        let [reader] = readers[..] else { continue };
        let (Stage::Dense(layer), Some(Stage::Gather(sources))) =
            (&nodes[index].stage, nodes.get(reader).map(|node| &node.stage))
        else {
            continue;
        };
        let column = |source: &Source| match *source {
            Source::Value { row, index: column } if row == index => Some(column),
            _ => None,
        };
        let columns: Option<Vec<usize>> = sources.iter().map(column).collect();
        let Some(columns) = columns.filter(|columns| columns.len() <= layer.outputs()) else {
            continue;
        };
        let narrowed = |matrix: &Matrix| {
            Matrix::from_fn(matrix.rows(), columns.len(), |r, c| matrix.row(r)[columns[c]])
        };
        let stage =
            Stage::dense(Dense { weights: narrowed(&layer.weights), bias: narrowed(&layer.bias) });
        let Node { source, is_layer, .. } = nodes[index];
        let part_of = nodes[index].part_of.clone();
        nodes[reader] = Node { stage, source, width: columns.len(), is_layer, part_of };
    }
}

/// The nodes that hold each layer's activations. A layer reaches from the node that begins it
/// through the elementwise stages that follow, such as its activation.
fn layers(nodes: &[Node], readers: &[Vec<usize>]) -> Vec<usize> {
    let mut layer_of: Vec<Option<usize>> = vec![None; nodes.len()];
    let mut ends = Vec::new();
    for (index, node) in nodes.iter().enumerate().filter(|(index, _)| !readers[*index].is_empty()) {
        layer_of[index] = match node.stage {
            _ if node.is_layer => {
                ends.push(index);
                Some(ends.len() - 1)
            }
            _ if node.part_of.is_some() => None,
            Stage::Combine(_, other) => layer_of[node.source].max(layer_of[other]),
            _ if node.stage.is_elementwise() => layer_of[node.source],
            _ => None,
        };
        if let Some(layer) = layer_of[index] {
            ends[layer] = index;
        }
    }
    ends
}
