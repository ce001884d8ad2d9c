//! The functions that a signal's formula may call.

use super::node::{Binary, Unary};
use super::term::{Term, binary, unary};
use super::{Compiler, Node};
use falter_core::{Result, refuse, text};

/// Each takes one number, or a list to apply to each of.
const OF_EACH: [(&str, Unary); 12] = [
    ("abs", Unary::Abs),
    ("sqrt", Unary::Sqrt),
    ("sin", Unary::Sin),
    ("cos", Unary::Cos),
    ("tan", Unary::Tan),
    ("asin", Unary::Asin),
    ("acos", Unary::Acos),
    ("tanh", Unary::Tanh),
    ("exp", Unary::Exp),
    ("log", Unary::Log),
    ("floor", Unary::Floor),
    ("round", Unary::Round),
];

/// Each takes any numbers and lists, and gives one number.
const OF_ALL: [&str; 8] = ["min", "max", "sum", "mean", "norm", "hypot", "len", "atan2"];

impl Compiler<'_> {
    pub(super) fn apply(&mut self, function: &str, mut arguments: Vec<Term>) -> Result<Term> {
        if let Some(&(_, operation)) = OF_EACH.iter().find(|(name, _)| *name == function) {
            let (Some(argument), []) = (arguments.pop(), &arguments[..]) else {
                refuse!("`{function}` takes one argument");
            };
            return self.on_each(operation, argument);
        }
        if !OF_ALL.contains(&function) {
            let known: Vec<&str> = OF_EACH.iter().map(|(name, _)| *name).chain(OF_ALL).collect();
            refuse!("{}", text::unknown("function", function, &known));
        }
        if function == "len" {
            return Ok(Term::constant(arguments.into_iter().flat_map(Term::items).count() as f64));
        }
        let leaves = Term::List(arguments).leaves();
        let numbers: Vec<Node> =
            leaves.into_iter().map(|leaf| self.number(leaf)).collect::<Result<_>>()?;
        let count = numbers.len();
        Ok(Term::Number(match function {
            _ if count == 0 => refuse!("`{function}` is given no numbers"),
            "atan2" if count != 2 => refuse!("`atan2` takes two numbers"),
            "atan2" => Node::Fold(Binary::Atan2, numbers),
            "min" => Node::Fold(Binary::Min, numbers),
            "max" => Node::Fold(Binary::Max, numbers),
            "sum" => Node::Fold(Binary::Add, numbers),
            "mean" => binary(
                Binary::Divide,
                Node::Fold(Binary::Add, numbers),
                Node::Constant(count as f64),
            ),
            _ => {
                let squares = numbers.into_iter().map(|number| unary(Unary::Square, number));
                unary(Unary::Sqrt, Node::Fold(Binary::Add, squares.collect()))
            }
        }))
    }

    pub(super) fn on_each(&mut self, operation: Unary, operand: Term) -> Result<Term> {
        match operand {
            Term::List(_) | Term::Table(_) => {
                let results = operand.items().into_iter().map(|item| self.on_each(operation, item));
                Ok(Term::List(results.collect::<Result<_>>()?))
            }
            single => Ok(Term::Number(unary(operation, self.number(single)?))),
        }
    }

    /// Lists are combined item by item, and a number with each item of a list, as in NumPy.
    pub(super) fn on_pairs(&mut self, operation: Binary, left: Term, right: Term) -> Result<Term> {
        let is_list = |term: &Term| matches!(term, Term::List(_) | Term::Table(_));
        if !is_list(&left) && !is_list(&right) {
            return Ok(Term::Number(binary(operation, self.number(left)?, self.number(right)?)));
        }
        let lefts = left.items();
        let rights = right.items();
        if lefts.len() != rights.len() && lefts.len() != 1 && rights.len() != 1 {
            refuse!("a list of {} is combined with one of {}", lefts.len(), rights.len());
        }
        let length = lefts.len().max(rights.len());
        let pairs = lefts.iter().cycle().zip(rights.iter().cycle()).take(length);
        let results =
            pairs.map(|(left, right)| self.on_pairs(operation, left.clone(), right.clone()));
        Ok(Term::List(results.collect::<Result<_>>()?))
    }
}
