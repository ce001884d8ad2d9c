//! The functions that a script calls on plain values: numbers, lists, shapes and messages.

use super::interpreter::Interpreter;
use super::value::{Call, Value};
use crate::tracing::{Signal, Stop, Traced};

/// PyTorch's codes for the types `float32` and `float64`.
pub const FLOAT: i64 = 6;
pub const DOUBLE: i64 = 7;

impl<'a> Interpreter<'a> {
    /// Calls a function that the file does not define.
    pub(super) fn builtin(&mut self, call: &Call<'a>) -> Traced<Value<'a>> {
        use Value::{Bool, Float, Int, List, Tensor, Text};
        let name = call.name.trim_start_matches("torch.").trim_start_matches("ops.prim.");
        let truth = |truth: Option<bool>| truth.map(Bool).ok_or_else(|| call.beyond());
        Ok(match (name, &call.positional[..]) {
            ("getattr", [owner, Text(name)]) => self.attribute(owner, name)?,
            ("RaiseException", [message, ..]) => {
                let message = if let Text(message) = message { message } else { "" };
                return Err(Stop::misfit(format!("code that raises the error \"{message}\"")));
            }
            // Formatted text is only ever a message.
            ("format", [pattern, ..]) => pattern.clone(),
            ("warn" | "print", _) => Value::None,
            ("device", _) => Text("cpu"),
            ("dtype", _) => Int(FLOAT),
            ("is_cuda" | "is_nested" | "requires_grad" | "is_grad_enabled", _) => Bool(false),
            ("unchecked_unwrap_optional" | "_unwrap_optional", [value]) => value.clone(),

            ("dim", [Tensor(x)]) => Int(x.rank() as i64),
            ("numel", [Tensor(x)]) => Int(x.len() as i64),
            ("size", [Tensor(x)]) => Value::integers(&x.shape)?,
            ("size", [Tensor(x), Int(axis)]) => Int(x.shape[x.axis(*axis)?] as i64),
            ("len", [Tensor(x)]) => Int(x.shape[x.axis(0)?] as i64),
            ("NumToTensor", [Int(number)]) => self.made(&Signal::number(*number as f64)),
            ("int" | "float" | "bool" | "item", [Tensor(x)]) => {
                let Some(&[number]) = self.heap.read(x).known().as_deref() else {
                    return Err(Stop::beyond("a branch or a size that depends on the observation"));
                };
                converted(name, number)
            }
            ("int", [Int(number)]) => Int(*number),
            ("float", [Text(digits)]) => Float(digits.parse().map_err(|_| call.beyond())?),
            ("int" | "float" | "bool", [_]) => {
                converted(name, call.required(0, "", Value::number)?)
            }

            ("len", [List(items, _)]) => Int(items.borrow().len() as i64),
            ("list", [List(items, _)]) => Value::list(items.borrow().clone())?,
            ("append", [list @ List(items, _), item]) if !matches!(item, List(..)) => {
                items.borrow_mut().push(item.clone());
                list.clone()
            }
            ("add", [List(first, _), List(second, _)]) => {
                Value::list([&first.borrow()[..], &second.borrow()[..]].concat())?
            }
            ("slice", [List(items, _), ..]) => {
                let items = items.borrow();
                let places = crate::tracing::Array::new(vec![items.len()], 0..items.len());
                let start = call.integer_or(1, "start", 0)?;
                let end = call.integer_or(2, "end", i64::MAX)?;
                let places = places.slice(0, start, end, call.integer_or(3, "step", 1)?)?;
                Value::list(places.items.iter().map(|&place| items[place].clone()).collect())?
            }
            ("__contains__", [List(items, _), item]) => {
                Bool(items.borrow().iter().any(|own| own.equals(item) == Some(true)))
            }

            ("eq" | "__is__", [one, other]) => truth(one.equals(other))?,
            ("ne" | "__isnot__", [one, other]) => truth(one.equals(other).map(|same| !same))?,
            ("__not__", [flag]) => truth(flag.integer().map(|flag| flag == 0))?,
            ("neg", [Int(number)]) => Int(number.wrapping_neg()),
            ("neg", [Float(number)]) => Float(-number),
            ("sqrt", [Int(_) | Float(_)]) => Float(call.required(0, "", Value::number)?.sqrt()),
            (_, [one, other]) if one.number().and(other.number()).is_some() => {
                of_two_numbers(name, one, other).ok_or_else(|| call.beyond())?
            }
            _ => self.tensor_operator(name, call)?,
        })
    }

    pub(super) fn made(&mut self, signal: &Signal) -> Value<'a> {
        Value::Tensor(self.heap.allocate(signal))
    }
}

fn converted<'a>(kind: &str, number: f64) -> Value<'a> {
    match kind {
        "int" => Value::Int(number as i64),
        "bool" => Value::Bool(number != 0.0),
        _ => Value::Float(number),
    }
}

/// Python's arithmetic, which is whole where both sides are.
fn of_two_numbers<'a>(name: &str, one: &Value, other: &Value) -> Option<Value<'a>> {
    let is_whole = one.integer().and(other.integer()).is_some();
    let (a, b) = (one.number()?, other.number()?);
    let result = match name {
        "lt" => return Some(Value::Bool(a < b)),
        "le" => return Some(Value::Bool(a <= b)),
        "gt" => return Some(Value::Bool(a > b)),
        "ge" => return Some(Value::Bool(a >= b)),
        "__and__" if matches!(one, Value::Bool(_)) => {
            return Some(Value::Bool(a != 0.0 && b != 0.0));
        }
        "__or__" if matches!(one, Value::Bool(_)) => {
            return Some(Value::Bool(a != 0.0 || b != 0.0));
        }
        "div" => return Some(Value::Float(a / b)),
        "pow" => return Some(Value::Float(libm::pow(a, b))),
        "add" => a + b,
        "sub" => a - b,
        "mul" => a * b,
        "min" => a.min(b),
        "max" => a.max(b),
        "floordiv" if b != 0.0 => (a / b).floor(),
        "remainder" if b != 0.0 => a - b * (a / b).floor(),
        _ => return None,
    };
    Some(if is_whole { Value::Int(result as i64) } else { Value::Float(result) })
}
