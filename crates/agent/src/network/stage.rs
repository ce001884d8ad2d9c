//! The things that one step of a network can do.

use falter_nn::{Activation, Dense, Frozen, Matrix};
use serde::{Deserialize, Serialize};

/// Where a stage names other rows, it does so by node until the network is compiled, and by
/// register afterwards.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Stage {
    /// The input or the state, which the caller fills in.
    Given,
    Dense(Frozen),
    Activation(Activation),
    Function(Function),
    /// Combines each value with a constant: one for all, or one for each.
    Constant(Operation, Vec<f32>),
    /// Combines each value with the one in the same place of another row.
    Combine(Operation, usize),
    /// Combines each run of this many values into one.
    Reduce(Operation, usize),
    /// Collects single values from any earlier rows.
    Gather(Vec<Source>),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Source {
    Constant(f32),
    Value { row: usize, index: usize },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Minimum,
    Maximum,
    Power,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Function {
    Sqrt,
    Exp,
    Log,
    Abs,
    Erf,
    Sin,
    Cos,
}

impl Stage {
    pub fn dense(layer: Dense) -> Self {
        Self::Dense(Frozen::new(layer))
    }

    /// Whether each result depends only on the values in its own place.
    pub fn is_elementwise(&self) -> bool {
        matches!(
            self,
            Self::Activation(_) | Self::Function(_) | Self::Constant(..) | Self::Combine(..)
        )
    }

    /// The rows that it reads besides its source.
    pub fn other_rows(&mut self) -> Vec<&mut usize> {
        match self {
            Self::Combine(_, row) => vec![row],
            Self::Gather(sources) => sources
                .iter_mut()
                .filter_map(|source| match source {
                    Source::Value { row, .. } => Some(row),
                    Source::Constant(_) => None,
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    /// `source` is `None` for an elementwise stage whose input is already in `target`.
    pub fn apply(&self, source: Option<&Matrix>, registers: &[Matrix], target: &mut Matrix) {
        match (self, source) {
            (Self::Dense(layer), Some(source)) => layer.forward(source, false, target),
            (Self::Reduce(operation, run), Some(source)) => {
                target.reshape(source.rows(), source.columns() / run);
                for row in 0..source.rows() {
                    let runs = source.row(row).chunks_exact(*run);
                    for (result, run) in target.row_mut(row).iter_mut().zip(runs) {
                        *result = run[1..].iter().fold(run[0], |a, &b| operation.of(a, b));
                    }
                }
            }
            (Self::Gather(sources), Some(source)) => {
                target.reshape(source.rows(), sources.len());
                for episode in 0..source.rows() {
                    for (result, source) in target.row_mut(episode).iter_mut().zip(sources) {
                        *result = match *source {
                            Source::Constant(value) => value,
                            Source::Value { row, index } => registers[row].row(episode)[index],
                        };
                    }
                }
            }
            (_, Some(source)) => {
                target.reshape(source.rows(), source.columns());
                target.padded_mut().copy_from_slice(source.padded());
                self.apply_in_place(registers, target);
            }
            (_, None) => self.apply_in_place(registers, target),
        }
    }

    fn apply_in_place(&self, registers: &[Matrix], values: &mut Matrix) {
        if let Self::Activation(activation) = self {
            return activation.apply(values.padded_mut());
        }
        for episode in 0..values.rows() {
            let row = values.row_mut(episode);
            match self {
                Self::Function(function) => row.iter_mut().for_each(|x| *x = function.of(*x)),
                Self::Constant(operation, constants) => match constants[..] {
                    [only] => operation.apply(row, std::iter::repeat(&only)),
                    _ => operation.apply(row, constants.iter()),
                },
                Self::Combine(operation, other) => {
                    operation.apply(row, registers[*other].row(episode).iter());
                }
                _ => {}
            }
        }
    }

    /// `None` for a stage that only moves values.
    pub fn name(&self) -> Option<String> {
        Some(match self {
            Self::Given | Self::Gather(_) => return None,
            Self::Dense(layer) => format!("Dense({})", layer.outputs()),
            Self::Activation(activation) => format!("{activation:?}"),
            Self::Function(function) => format!("{function:?}"),
            Self::Constant(operation, _) | Self::Combine(operation, _) => format!("{operation:?}"),
            Self::Reduce(operation, run) => format!("{operation:?}(over {run})"),
        })
    }
}

impl Operation {
    /// A NaN on either side passes through, to be reported downstream.
    #[inline(always)]
    pub fn of(self, left: f32, right: f32) -> f32 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Minimum if left < right || left.is_nan() => left,
            Self::Maximum if left > right || left.is_nan() => left,
            Self::Minimum | Self::Maximum => right,
            Self::Power => libm::powf(left, right),
        }
    }

    /// The same in double precision, which keeps sizes and indices exact.
    pub fn of_constants(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Minimum => left.min(right),
            Self::Maximum => left.max(right),
            Self::Power => libm::pow(left, right),
        }
    }

    #[inline(always)]
    fn apply<'a>(self, values: &mut [f32], others: impl Iterator<Item = &'a f32>) {
        for (value, &other) in values.iter_mut().zip(others) {
            *value = self.of(*value, other);
        }
    }
}

impl Function {
    /// These come from libm, whose results are the same on every platform.
    pub fn of(self, x: f32) -> f32 {
        match self {
            Self::Sqrt => x.sqrt(),
            Self::Exp => libm::expf(x),
            Self::Log => libm::logf(x),
            Self::Abs => x.abs(),
            Self::Erf => libm::erff(x),
            Self::Sin => libm::sinf(x),
            Self::Cos => libm::cosf(x),
        }
    }
}
