//! Finds out what a graph or a script computes, by running it once on one symbolic observation.
//!
//! Each number of an array is a [`Cell`]: either known now, as weights and sizes are, or a place
//! in a row that the network will compute. Reshaping, slicing and joining only move cells about,
//! so they are exact whatever the axes, and cost nothing when the agent runs. Arithmetic on
//! computed cells adds a node to the network.

mod array;
mod layers;

pub use array::{Array, common_shape, position, room_for, strided_places};
pub use layers::{Recurrence, RecurrentWeights};

use crate::network::{Function, INPUT, Network, Node, Operation, STATE, Source, Stage};
use crate::tensor::{MAX_WIDTH, Tensor};
use falter_core::Error;
use falter_nn::Activation;

const MAX_NODES: usize = 20_000;
/// The most numbers in all nodes' rows together.
const MAX_TOTAL_WIDTH: usize = 1 << 21;
/// The cells that any file may have made, and the further ones for each weight that it holds.
const FREE_WORK: usize = 1 << 23;
const WORK_PER_WEIGHT: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Known(f64),
    Computed { node: u32, index: u32 },
}

impl Cell {
    /// Its place in the network's state, if it is read straight from there.
    pub fn place_in_state(&self) -> Option<usize> {
        match *self {
            Self::Computed { node, index } if node as usize == STATE => Some(index as usize),
            _ => None,
        }
    }
}

pub type Signal = Array<Cell>;

/// Why tracing stopped.
#[derive(Debug)]
pub enum Stop {
    /// The file does something that a native network cannot, which this names.
    Beyond(String),
    /// Arrays' shapes do not fit together.
    Misfit(String),
    Damaged(Error),
}

pub type Traced<T> = Result<T, Stop>;

impl Stop {
    pub fn beyond(what: impl Into<String>) -> Self {
        Self::Beyond(what.into())
    }

    pub fn misfit(what: impl Into<String>) -> Self {
        Self::Misfit(what.into())
    }
}

impl From<Error> for Stop {
    fn from(cause: Error) -> Self {
        Self::Damaged(cause)
    }
}

impl Signal {
    pub fn number(value: f64) -> Self {
        Self::new(Vec::new(), [Cell::Known(value)])
    }

    pub fn of_tensor(tensor: &Tensor) -> Self {
        Self::new(tensor.shape.clone(), tensor.values.iter().map(|&value| Cell::Known(value)))
    }

    /// Its numbers, unless one of them depends on the observation.
    pub fn known(&self) -> Option<Vec<f64>> {
        let value = |cell: &Cell| match *cell {
            Cell::Known(value) => Some(value),
            Cell::Computed { .. } => None,
        };
        self.items.iter().map(value).collect()
    }

    pub fn is_known(&self) -> bool {
        self.items.iter().all(|cell| matches!(cell, Cell::Known(_)))
    }

    fn of_node(shape: Vec<usize>, node: usize, first: usize) -> Self {
        let indices = first..first + shape.iter().product::<usize>();
        Self::new(
            shape,
            indices.map(|index| Cell::Computed { node: node as u32, index: index as u32 }),
        )
    }
}

pub struct Tracer {
    nodes: Vec<Node>,
    total_width: usize,
    work: usize,
    allowed_work: usize,
    /// The recurrent layer that new nodes belong to.
    part_of: Option<String>,
}

impl Tracer {
    pub fn new() -> Self {
        let nodes = Node::given(0, 0);
        Self { nodes, total_width: 0, work: 0, allowed_work: FREE_WORK, part_of: None }
    }

    /// Allows for the work that this many weights in the file justify.
    pub fn allow_for(&mut self, weights: usize) {
        self.allowed_work += weights * WORK_PER_WEIGHT;
    }

    /// Counts cells that were made or read, and stops a file that asks for too many.
    pub fn spend(&mut self, cells: usize) -> Traced<()> {
        self.work += cells;
        if self.work > self.allowed_work {
            return Err(Stop::beyond("far more computation than its weights account for"));
        }
        Ok(())
    }

    pub fn work(&self) -> usize {
        self.work
    }

    /// The next numbers of the network's input.
    pub fn input(&mut self, shape: Vec<usize>) -> Traced<Signal> {
        self.extend(INPUT, shape)
    }

    /// The next numbers of what the network remembers from its last step.
    pub fn state(&mut self, shape: Vec<usize>) -> Traced<Signal> {
        self.extend(STATE, shape)
    }

    fn extend(&mut self, node: usize, shape: Vec<usize>) -> Traced<Signal> {
        let first = self.nodes[node].width;
        self.nodes[node].width = room_for(&[first + room_for(&shape, 0)?], 0)?;
        Ok(Signal::of_node(shape, node, first))
    }

    /// The network that computes `output`, and whose state goes from `first_state` to `next_state`.
    pub fn finish(
        mut self,
        output: &Signal,
        next_state: &[Cell],
        first_state: Vec<f32>,
    ) -> Traced<Network> {
        let output = self.row(&output.items)?;
        let next_state = if next_state.is_empty() { STATE } else { self.row(next_state)? };
        let network = Network::compile(self.nodes, output, next_state, first_state);
        if network.layer_widths().is_empty() || network.inputs() == 0 {
            return Err(Stop::beyond("no dense layer"));
        }
        Ok(network)
    }

    fn add(&mut self, stage: Stage, source: usize, width: usize) -> Traced<usize> {
        self.total_width += width;
        self.spend(width)?;
        if self.nodes.len() > MAX_NODES || width > MAX_WIDTH || self.total_width > MAX_TOTAL_WIDTH {
            return Err(Stop::beyond("too many steps, or too wide a one"));
        }
        let is_layer = matches!(stage, Stage::Dense(_)) && self.part_of.is_none();
        self.nodes.push(Node { stage, source, width, is_layer, part_of: self.part_of.clone() });
        Ok(self.nodes.len() - 1)
    }

    /// The node whose row is exactly these cells, if there is one.
    fn whole_node(&self, cells: &[Cell]) -> Option<usize> {
        let Some(&Cell::Computed { node, .. }) = cells.first() else { return None };
        let in_order =
            (0..).zip(cells).all(|(index, cell)| *cell == Cell::Computed { node, index });
        (in_order && cells.len() == self.nodes[node as usize].width).then_some(node as usize)
    }

    /// A node whose row is these cells. It gathers them if need be.
    fn row(&mut self, cells: &[Cell]) -> Traced<usize> {
        if cells.is_empty() {
            return Err(Stop::misfit("an array with no numbers"));
        }
        if let Some(node) = self.whole_node(cells) {
            return Ok(node);
        }
        let source = |cell: &Cell| match *cell {
            Cell::Known(value) => Source::Constant(value as f32),
            Cell::Computed { node, index } => {
                Source::Value { row: node as usize, index: index as usize }
            }
        };
        self.add(Stage::Gather(cells.iter().map(source).collect()), INPUT, cells.len())
    }

    fn elementwise(&mut self, stage: Stage, x: &Signal) -> Traced<Signal> {
        let source = self.row(&x.items)?;
        Ok(Signal::of_node(x.shape.clone(), self.add(stage, source, x.len())?, 0))
    }

    fn fold(&mut self, x: &Signal, values: impl Iterator<Item = f64>) -> Traced<Signal> {
        self.spend(x.len())?;
        Ok(Signal::new(x.shape.clone(), values.map(Cell::Known)))
    }

    pub fn activate(&mut self, activation: Activation, x: &Signal) -> Traced<Signal> {
        let Some(values) = x.known() else {
            return self.elementwise(Stage::Activation(activation), x);
        };
        let mut values: Vec<f32> = values.into_iter().map(|value| value as f32).collect();
        activation.apply(&mut values);
        self.fold(x, values.into_iter().map(f64::from))
    }

    pub fn function(&mut self, function: Function, x: &Signal) -> Traced<Signal> {
        match x.known() {
            Some(values) => self.fold(x, values.into_iter().map(|x| function.of(x as f32).into())),
            None => self.elementwise(Stage::Function(function), x),
        }
    }

    /// Combines two arrays number by number, after broadcasting them.
    pub fn combine(
        &mut self,
        operation: Operation,
        left: &Signal,
        right: &Signal,
    ) -> Traced<Signal> {
        let shape = common_shape(&left.shape, &right.shape)?;
        let mut left = left.broadcast_to(&shape)?;
        let mut right = right.broadcast_to(&shape)?;
        let commutes = matches!(operation, Operation::Add | Operation::Multiply);
        if commutes && left.is_known() {
            std::mem::swap(&mut left, &mut right);
        }
        match (left.known(), right.known()) {
            (Some(lefts), Some(rights)) => {
                let results =
                    lefts.into_iter().zip(rights).map(|(a, b)| operation.of_constants(a, b));
                self.fold(&left, results)
            }
            (None, Some(values)) => {
                let is_bound = matches!(operation, Operation::Minimum | Operation::Maximum);
                let constants = match is_bound {
                    true => values.into_iter().map(|value| value as f32).collect(),
                    false => Tensor { shape, values }.finite()?,
                };
                self.elementwise(Stage::Constant(operation, constants), &left)
            }
            (_, None) => {
                if operation == Operation::Multiply {
                    // Exporters write the SiLU of x as x · sigmoid(x).
                    for (x, gate) in [(&left, &right), (&right, &left)] {
                        if self.is_sigmoid_of(gate, x) {
                            return self.activate(Activation::Silu, x);
                        }
                    }
                }
                let other = self.row(&right.items)?;
                self.elementwise(Stage::Combine(operation, other), &left)
            }
        }
    }

    pub fn with_number(&mut self, operation: Operation, x: &Signal, number: f64) -> Traced<Signal> {
        self.combine(operation, x, &Signal::number(number))
    }

    fn is_sigmoid_of(&self, gate: &Signal, x: &Signal) -> bool {
        self.whole_node(&gate.items).map(|node| &self.nodes[node]).is_some_and(|gate| {
            matches!(gate.stage, Stage::Activation(Activation::Sigmoid))
                && self.whole_node(&x.items) == Some(gate.source)
        })
    }

    /// Combines the numbers along these axes. The result keeps them, with a length of 1.
    pub fn reduce(&mut self, operation: Operation, x: &Signal, axes: &[usize]) -> Traced<Signal> {
        let mut order: Vec<usize> = (0..x.rank()).collect();
        order.sort_by_key(|axis| axes.contains(axis));
        let runs = x.permute(&order)?;
        let side = |axis: usize| if axes.contains(&axis) { 1 } else { x.shape[axis] };
        let shape: Vec<usize> = (0..x.rank()).map(side).collect();
        let source = self.row(&runs.items)?;
        let results: usize = shape.iter().product();
        let run = x.len() / results;
        if let Some(values) = runs.known() {
            let total =
                |run: &[f64]| run[1..].iter().fold(run[0], |a, &b| operation.of_constants(a, b));
            return Ok(Signal::new(shape, values.chunks(run).map(total).map(Cell::Known)));
        }
        Ok(Signal::of_node(shape, self.add(Stage::Reduce(operation, run), source, results)?, 0))
    }

    /// x · weights + bias, along the last axis of x. PyTorch stores one row for each output.
    pub fn dense(
        &mut self,
        x: &Signal,
        weights: &Signal,
        row_per_output: bool,
        bias: Option<&Signal>,
    ) -> Traced<Signal> {
        let (inputs, outputs) = match weights.shape[..] {
            [rows, columns] if row_per_output => (columns, rows),
            [rows, columns] => (rows, columns),
            _ => return Err(Stop::beyond("a product with weights that are not a matrix")),
        };
        if x.shape.last() != Some(&inputs) || x.len() == 0 {
            let message = format!("a layer of {inputs} inputs that is given shape {:?}", x.shape);
            return Err(Stop::misfit(message));
        }
        let Some(values) = weights.known() else {
            return Err(Stop::beyond(
                "a product of two arrays that both depend on the observation",
            ));
        };
        let is_plain = |bias: &&Signal| {
            bias.is_known() && bias.len() == outputs && bias.shape.last() == Some(&outputs)
        };
        let plain_bias = bias.filter(is_plain).and_then(Signal::known);
        let plain_bias = plain_bias.map(|values| Tensor { shape: vec![outputs], values });
        let weights = Tensor { shape: weights.shape.clone(), values };
        let layer = weights.to_layer(row_per_output, plain_bias.as_ref())?;

        let mut cells = Vec::new();
        for row in x.items.chunks(inputs) {
            self.spend(inputs * outputs)?;
            let source = self.row(row)?;
            let node = self.add(Stage::dense(layer.clone()), source, outputs)?;
            cells.extend(Signal::of_node(vec![outputs], node, 0).items.iter());
        }
        let product = Signal::new([&x.shape[..x.rank() - 1], &[outputs]].concat(), cells);
        match bias.filter(|_| plain_bias.is_none()) {
            Some(bias) => self.combine(Operation::Add, &product, bias),
            None => Ok(product),
        }
    }
}
