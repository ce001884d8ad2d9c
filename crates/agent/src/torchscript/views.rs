//! PyTorch's operators that give another view of a tensor's numbers, and copy none.

use super::builtins::{DOUBLE, FLOAT};
use super::package::Addresses;
use super::value::{Call, Value};
use crate::tracing::{Traced, position};

/// The view or views of `x`, or `None` if this is an operator of another kind.
pub fn view<'a>(name: &str, x: &Addresses, call: &Call<'a>) -> Traced<Option<Value<'a>>> {
    let integer = |index, keyword| call.required(index, keyword, Value::integer);
    let integers = |index, keyword| call.required(index, keyword, Value::as_integers);
    let several =
        |parts: Vec<Addresses>| Value::list(parts.into_iter().map(Value::Tensor).collect());
    let view = match name {
        "detach" | "contiguous" | "cpu" | "alias" | "data" | "type_as" | "flatten_parameters" => {
            x.clone()
        }
        "to" if keeps_real(call) => x.clone(),
        "dropout" | "dropout_" | "alpha_dropout" | "feature_dropout"
            if call.integer_or(2, "train", 0)? == 0 || call.number_or(1, "p", 1.0)? == 0.0 =>
        {
            x.clone()
        }
        "view" | "reshape"
            if call.given(1, "shape").is_some_and(|shape| shape.items().is_some()) =>
        {
            x.reshape(&integers(1, "shape")?)?
        }
        "view_as" | "reshape_as" => {
            x.with_shape(call.required(1, "other", Value::tensor)?.shape)?
        }
        "flatten" => {
            let first = x.axis(call.integer_or(1, "start_dim", 0)?)?;
            x.regroup(first, x.axis(call.integer_or(2, "end_dim", -1)?)?, &[-1])?
        }
        "unflatten" => {
            let axis = x.axis(integer(1, "dim")?)?;
            x.regroup(axis, axis, &integers(2, "sizes")?)?
        }
        "unsqueeze" => x.unsqueeze(integer(1, "dim")?)?,
        "squeeze" => match call.optional(1, "dim", Value::as_integers)? {
            Some(axes) => {
                let axes = axes_of(x.rank(), &axes)?;
                x.squeeze(|axis| axes.contains(&axis))
            }
            None => x.squeeze(|_| true),
        },
        "t" | "numpy_T" => x.permute(&(0..x.rank()).rev().collect::<Vec<_>>())?,
        "transpose" => x.swap_axes(integer(1, "dim0")?, integer(2, "dim1")?)?,
        "permute" => x.permute(&axes_of(x.rank(), &integers(1, "dims")?)?)?,
        "expand" => {
            let mut sides = integers(1, "size")?;
            for (side, &own) in sides.iter_mut().rev().zip(x.shape.iter().rev()) {
                if *side == -1 {
                    *side = own as i64;
                }
            }
            x.broadcast_to(&sides.into_iter().map(|side| side as usize).collect::<Vec<_>>())?
        }
        "expand_as" => x.broadcast_to(&call.required(1, "other", Value::tensor)?.shape)?,
        "select" => x.select(integer(1, "dim")?, integer(2, "index")?)?,
        "slice" => x.slice(
            call.integer_or(1, "dim", 0)?,
            call.integer_or(2, "start", 0)?,
            call.integer_or(3, "end", i64::MAX)?,
            call.integer_or(4, "step", 1)?,
        )?,
        "narrow" => {
            let from_start = x.slice(integer(1, "dim")?, integer(2, "start")?, i64::MAX, 1)?;
            from_start.slice(integer(1, "dim")?, 0, integer(3, "length")?, 1)?
        }
        "chunk" | "unsafe_chunk" | "split" | "split_with_sizes" => {
            let axis = call.integer_or(2, "dim", 0)?;
            let parts = match (name.ends_with("chunk"), call.given(1, "")) {
                (true, Some(&Value::Int(count @ 1..))) => {
                    x.split_every(axis, x.shape[x.axis(axis)?].div_ceil(count as usize))?
                }
                (false, Some(&Value::Int(length @ 1..))) => x.split_every(axis, length as usize)?,
                _ => x.split(axis, &integers(1, "split_sizes")?)?,
            };
            return several(parts).map(Some);
        }
        "unbind" => {
            let axis = call.integer_or(1, "dim", 0)?;
            let parts = (0..x.shape[x.axis(axis)?]).map(|index| x.select(axis, index as i64));
            return several(parts.collect::<Traced<_>>()?).map(Some);
        }
        _ => return Ok(None),
    };
    Ok(Some(Value::Tensor(view)))
}

pub fn axes_of(rank: usize, axes: &[i64]) -> Traced<Vec<usize>> {
    axes.iter().map(|&axis| position(axis, rank)).collect()
}

/// Whether a call of `to` names no type but `float32` or `float64`, and asks for no copy.
fn keeps_real(call: &Call) -> bool {
    let dtype = call.keywords.iter().filter(|(name, _)| *name == "dtype").map(|(_, value)| value);
    call.positional.iter().chain(dtype).all(|argument| match argument {
        Value::Int(dtype) => [FLOAT, DOUBLE].contains(dtype),
        other => !matches!(other, Value::Bool(true)),
    })
}
