//! What a part of a formula stands for while it is compiled.

use super::Node;
use super::node::{Binary, Unary};
use crate::Shape;
use falter_core::{Result, refuse, text};
use serde::{Deserialize, Serialize};

/// A number in a step's `info`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InfoEntry {
    /// The keys that lead to it. One that is a whole number may be a position in a list.
    pub path: Vec<String>,
    /// Its value at steps that lack it. With none, such a step is an error.
    pub default: Option<f64>,
}

#[derive(Clone)]
pub(super) enum Term {
    Number(Node),
    List(Vec<Term>),
    Table(Vec<(String, Term)>),
    /// `info` or a part of it, whose shape is not known until there is one.
    Info(InfoEntry),
    Text(String),
}

impl Term {
    pub fn constant(value: f64) -> Self {
        Self::Number(Node::Constant(value))
    }

    /// An observation or an action, with `entry` making the node for each flattened position.
    pub fn of_shape(shape: &Shape, entry: fn(usize) -> Node) -> Self {
        Self::laid_out(shape, &mut (0..).map(entry))
    }

    fn laid_out(shape: &Shape, entries: &mut dyn Iterator<Item = Node>) -> Self {
        match shape {
            Shape::Array { dimensions, .. } => Self::array(dimensions, entries),
            Shape::Dict(parts) => Self::Table(
                parts
                    .iter()
                    .map(|(key, part)| (key.clone(), Self::laid_out(part, entries)))
                    .collect(),
            ),
            Shape::Tuple(parts) => {
                Self::List(parts.iter().map(|part| Self::laid_out(part, entries)).collect())
            }
        }
    }

    fn array(dimensions: &[usize], entries: &mut dyn Iterator<Item = Node>) -> Self {
        match dimensions.split_first() {
            None => entries.next().map_or(Self::List(Vec::new()), Self::Number),
            Some((&length, inner)) => {
                Self::List((0..length).map(|_| Self::array(inner, entries)).collect())
            }
        }
    }

    /// Its items. A dict counts as its numbers in a row, as `on` counts them, and a number as a list of one.
    pub fn items(self) -> Vec<Self> {
        match self {
            Self::List(items) => items,
            other => other.leaves(),
        }
    }

    /// Everything in it that is not a list or a dict.
    pub fn leaves(self) -> Vec<Self> {
        match self {
            Self::List(items) => items.into_iter().flat_map(Self::leaves).collect(),
            Self::Table(parts) => parts.into_iter().flat_map(|(_, part)| part.leaves()).collect(),
            leaf => vec![leaf],
        }
    }

    pub fn at_key(self, key: &str) -> Result<Self> {
        match self {
            Self::Info(mut entry) => {
                entry.path.push(key.into());
                Ok(Self::Info(entry))
            }
            Self::Table(mut parts) => match parts.iter().position(|(name, _)| name == key) {
                Some(place) => Ok(parts.swap_remove(place).1),
                None => {
                    let keys: Vec<&str> = parts.iter().map(|(name, _)| name.as_str()).collect();
                    refuse!("{}", text::unknown("key", key, &keys))
                }
            },
            _ => refuse!(
                "`{key}` is looked up in something that is not a dict; index it by position, as [0]"
            ),
        }
    }

    /// A position under 0 counts from the end.
    pub fn at_position(self, position: i64) -> Result<Self> {
        if matches!(self, Self::Info(_)) {
            return self.at_key(&position.to_string());
        }
        let mut items = self.items();
        let length = items.len() as i64;
        if !(-length..length).contains(&position) {
            refuse!("there is no entry {position}; the entries are 0 to {}", length - 1);
        }
        Ok(items.swap_remove(position.rem_euclid(length) as usize))
    }
}

/// Operations on constants are done at once, so that an index may be written as `-1` or `2 * 3`.
pub(super) fn unary(operation: Unary, operand: Node) -> Node {
    match operand {
        Node::Constant(value) => Node::Constant(operation.of(value)),
        operand => Node::Unary(operation, Box::new(operand)),
    }
}

pub(super) fn binary(operation: Binary, left: Node, right: Node) -> Node {
    match (left, right) {
        (Node::Constant(left), Node::Constant(right)) => Node::Constant(operation.of(left, right)),
        (base, Node::Constant(2.0)) if operation == Binary::Power => unary(Unary::Square, base),
        (Node::Fold(earlier, mut operands), right) if earlier == operation => {
            operands.push(right);
            Node::Fold(operation, operands)
        }
        (left, right) => Node::Fold(operation, vec![left, right]),
    }
}
