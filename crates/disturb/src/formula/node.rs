//! A compiled formula, and its value at a step.

use crate::ActionEntry;
use falter_core::Transition;
use serde::{Deserialize, Serialize};

/// An action within this share of half its range from a bound counts as saturated. A squashing
/// function never quite reaches the bound.
const SATURATED_WITHIN: f64 = 0.01;

/// All that a formula may read.
pub(crate) struct Inputs<'a> {
    pub transition: &'a Transition<'a>,
    /// What the agent chose, before any disturbance.
    pub action: &'a [f64],
    /// At the first step, the same as `action`.
    pub previous_action: &'a [f64],
    pub action_entries: &'a [ActionEntry],
    /// How many steps have been taken, this one included.
    pub step: u64,
}

/// True is 1 and false is 0. NaN spreads through every operation, comparisons too, so that it
/// always reaches the rule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Node {
    Constant(f64),
    Observation(usize),
    Action(usize),
    Info(usize),
    Supplied(usize),
    Reward,
    Step,
    ActionChange,
    Saturation,
    Unary(Unary, Box<Node>),
    /// The operation applied from left to right over one or more operands.
    Fold(Binary, Vec<Node>),
    /// The test, the value if it holds, and the value if not.
    If(Box<[Node; 3]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Unary {
    Negate,
    Not,
    Abs,
    Square,
    Sqrt,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Tanh,
    Exp,
    Log,
    Floor,
    Round,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    Atan2,
    Min,
    Max,
    And,
    Or,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Node {
    /// Numbers that the formula reads directly are by far the commonest operands, so they are
    /// fetched without a call.
    #[inline]
    pub fn value(&self, inputs: &Inputs) -> f64 {
        match self {
            Self::Constant(value) => *value,
            Self::Observation(entry) => inputs.transition.observation[*entry],
            other => other.computed(inputs),
        }
    }

    fn computed(&self, inputs: &Inputs) -> f64 {
        match self {
            Self::Constant(_) | Self::Observation(_) => self.value(inputs),
            Self::Action(entry) => inputs.action[*entry],
            Self::Info(entry) => inputs.transition.info[*entry],
            Self::Supplied(signal) => inputs.transition.supplied[*signal],
            Self::Reward => inputs.transition.reward,
            Self::Step => inputs.step as f64,
            Self::ActionChange => action_change(inputs),
            Self::Saturation => saturation(inputs),
            Self::Unary(operation, operand) => operation.of(operand.value(inputs)),
            Self::Fold(operation, operands) => {
                let values = operands.iter().map(|operand| operand.value(inputs));
                values.reduce(|left, right| operation.of(left, right)).unwrap_or(f64::NAN)
            }
            Self::If(parts) => match parts[0].value(inputs) {
                test if test.is_nan() => f64::NAN,
                0.0 => parts[2].value(inputs),
                _ => parts[1].value(inputs),
            },
        }
    }

    /// How many operations and operands it has.
    pub fn size(&self) -> usize {
        1 + match self {
            Self::Unary(_, operand) => operand.size(),
            Self::Fold(_, operands) => operands.iter().map(Self::size).sum(),
            Self::If(parts) => parts.iter().map(Self::size).sum(),
            _ => 0,
        }
    }
}

impl Unary {
    pub fn of(self, value: f64) -> f64 {
        match self {
            _ if value.is_nan() => value,
            Self::Negate => -value,
            Self::Not => f64::from(value == 0.0),
            Self::Abs => value.abs(),
            Self::Square => value * value,
            Self::Sqrt => value.sqrt(),
            Self::Sin => libm::sin(value),
            Self::Cos => libm::cos(value),
            Self::Tan => libm::tan(value),
            Self::Asin => libm::asin(value),
            Self::Acos => libm::acos(value),
            Self::Tanh => libm::tanh(value),
            Self::Exp => libm::exp(value),
            Self::Log => libm::log(value),
            Self::Floor => value.floor(),
            Self::Round => value.round(),
        }
    }
}

impl Binary {
    #[inline]
    pub fn of(self, left: f64, right: f64) -> f64 {
        match self {
            // A left side that settles the matter guards the right one, as in `x > 0 and log(x) < 1`.
            Self::And if left == 0.0 => left,
            Self::Or if left != 0.0 => left,
            _ if left.is_nan() || right.is_nan() => f64::NAN,
            Self::And | Self::Or => right,
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::FloorDivide => (left / right).floor(),
            Self::Remainder => left - right * (left / right).floor(),
            Self::Power => libm::pow(left, right),
            Self::Atan2 => libm::atan2(left, right),
            Self::Min => left.min(right),
            Self::Max => left.max(right),
            Self::Equal => f64::from(left == right),
            Self::NotEqual => f64::from(left != right),
            Self::Less => f64::from(left < right),
            Self::LessOrEqual => f64::from(left <= right),
            Self::Greater => f64::from(left > right),
            Self::GreaterOrEqual => f64::from(left >= right),
        }
    }
}

/// The mean over the entries of how far each moved since the last step: as a share of half its
/// range, in its own unit where it has no bounds, and as 0 or 1 where it is discrete.
fn action_change(inputs: &Inputs) -> f64 {
    let moves =
        inputs.action.iter().zip(inputs.previous_action).map(|(now, before)| (now - before).abs());
    let share = |(entry, moved): (&ActionEntry, f64)| match entry.half_range() {
        Some(half_range) if half_range > 0.0 => moved / half_range,
        _ if entry.is_real => moved,
        _ => f64::from(moved != 0.0),
    };
    inputs.action_entries.iter().zip(moves).map(share).sum::<f64>() / inputs.action.len() as f64
}

/// The share of the bounded real entries that are at a bound.
fn saturation(inputs: &Inputs) -> f64 {
    let mut bounded = 0.0;
    let mut saturated = 0.0;
    for (entry, &value) in inputs.action_entries.iter().zip(inputs.action) {
        if let Some(half_range) = entry.half_range() {
            let room = (value - entry.low).min(entry.high - value);
            bounded += 1.0;
            saturated += f64::from(room <= SATURATED_WITHIN * half_range);
        }
    }
    saturated / bounded
}
