//! The values that a script works with, and the arguments of a call.

use super::package::Addresses;
use crate::pickle::Item;
use crate::tracing::{Stop, Traced};
use std::cell::RefCell;
use std::rc::Rc;

/// How deeply tuples and lists may hold one another.
const MAX_NESTING: usize = 8;

#[derive(Clone)]
pub enum Value<'a> {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(&'a str),
    Tensor(Addresses),
    /// A tuple or a list, and how deeply it nests.
    List(Rc<RefCell<Vec<Self>>>, usize),
    Module(Item<'a>),
    Method(Item<'a>, &'a str),
    /// A dotted name of a function, or of a namespace on the way to one.
    Name(Rc<str>),
}

impl<'a> Value<'a> {
    pub fn list(items: Vec<Self>) -> Traced<Self> {
        let nesting = |item: &Self| if let Self::List(_, nesting) = item { *nesting } else { 0 };
        let nesting = 1 + items.iter().map(nesting).max().unwrap_or(0);
        if nesting > MAX_NESTING {
            return Err(Stop::beyond("deeply nested lists"));
        }
        Ok(Self::List(Rc::new(RefCell::new(items)), nesting))
    }

    pub fn integers(numbers: &[usize]) -> Traced<Self> {
        Self::list(numbers.iter().map(|&number| Self::Int(number as i64)).collect())
    }

    pub fn items(&self) -> Option<Vec<Self>> {
        if let Self::List(items, _) = self { Some(items.borrow().clone()) } else { None }
    }

    pub fn tensor(&self) -> Option<Addresses> {
        if let Self::Tensor(tensor) = self { Some(tensor.clone()) } else { None }
    }

    pub fn integer(&self) -> Option<i64> {
        match *self {
            Self::Bool(flag) => Some(flag.into()),
            Self::Int(number) => Some(number),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<f64> {
        if let Self::Float(number) = self { Some(*number) } else { Some(self.integer()? as f64) }
    }

    /// A list of integers. A single one stands for a list of one.
    pub fn as_integers(&self) -> Option<Vec<i64>> {
        match self.items() {
            Some(items) => items.iter().map(Self::integer).collect(),
            None => Some(vec![self.integer()?]),
        }
    }

    /// `None` where it cannot be told without running the agent.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::None, Self::None) => Some(true),
            (Self::None, _) | (_, Self::None) => Some(false),
            (Self::Text(one), Self::Text(other)) => Some(one == other),
            (Self::List(..), Self::List(..)) => Some(self.as_integers()? == other.as_integers()?),
            _ => Some(self.number()? == other.number()?),
        }
    }

    /// Roughly how much work it is to go through it.
    pub fn size(&self) -> usize {
        match self {
            Self::Tensor(tensor) => tensor.len(),
            Self::List(items, _) => {
                items.borrow().iter().map(|item| item.tensor().map_or(1, |own| own.len() + 1)).sum()
            }
            _ => 1,
        }
    }
}

/// A call of a function, with its arguments.
pub struct Call<'a> {
    pub name: Rc<str>,
    pub positional: Vec<Value<'a>>,
    pub keywords: Vec<(&'a str, Value<'a>)>,
}

impl<'a> Call<'a> {
    /// The refusal of this function, or of this way of calling it.
    pub fn beyond(&self) -> Stop {
        Stop::beyond(format!("`{}`", self.name))
    }

    pub fn given(&self, index: usize, keyword: &str) -> Option<&Value<'a>> {
        let named = self.keywords.iter().find(|(name, _)| *name == keyword);
        self.positional.get(index).or(named.map(|(_, value)| value))
    }

    /// An argument that may be left out or be `None`.
    pub fn optional<T>(
        &self,
        index: usize,
        keyword: &str,
        read: impl FnOnce(&Value<'a>) -> Option<T>,
    ) -> Traced<Option<T>> {
        let given = self.given(index, keyword).filter(|value| !matches!(value, Value::None));
        given.map(|value| read(value).ok_or_else(|| self.beyond())).transpose()
    }

    pub fn required<T>(
        &self,
        index: usize,
        keyword: &str,
        read: impl FnOnce(&Value<'a>) -> Option<T>,
    ) -> Traced<T> {
        self.optional(index, keyword, read)?.ok_or_else(|| self.beyond())
    }

    pub fn integer_or(&self, index: usize, keyword: &str, default: i64) -> Traced<i64> {
        Ok(self.optional(index, keyword, Value::integer)?.unwrap_or(default))
    }

    pub fn number_or(&self, index: usize, keyword: &str, default: f64) -> Traced<f64> {
        Ok(self.optional(index, keyword, Value::number)?.unwrap_or(default))
    }

    pub fn tensors(&self, index: usize, keyword: &str) -> Traced<Vec<Addresses>> {
        self.required(index, keyword, |list| list.items()?.iter().map(Value::tensor).collect())
    }
}
