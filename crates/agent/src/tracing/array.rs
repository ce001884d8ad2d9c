//! Arrays of any number of axes, and the operations that only rearrange their items.

use super::{Stop, Traced};
use crate::tensor::{MAX_ELEMENTS, MAX_WIDTH};
use std::rc::Rc;

const MAX_AXES: usize = 8;
/// How many times larger than its largest operand a large result may be. This keeps a small file
/// from asking for a great deal of memory.
const MAX_GROWTH: usize = 8;

/// Row-major.
#[derive(Clone, Debug)]
pub struct Array<T> {
    pub shape: Vec<usize>,
    pub items: Rc<[T]>,
}

/// The number of items in a new array of this shape, made from operands of at most `largest` items.
pub fn room_for(shape: &[usize], largest: usize) -> Traced<usize> {
    let limit = largest.saturating_mul(MAX_GROWTH).clamp(MAX_WIDTH, MAX_ELEMENTS);
    let bound = shape.iter().try_fold(1usize, |count, &side| count.checked_mul(side.max(1)));
    if shape.len() > MAX_AXES || bound.is_none_or(|bound| bound > limit) {
        return Err(Stop::beyond(format!("an array of shape {shape:?}")));
    }
    Ok(shape.iter().product())
}

/// A place among `count` things. A negative one counts from the end.
pub fn position(index: i64, count: usize) -> Traced<usize> {
    let from_start = if index < 0 { index.saturating_add(count as i64) } else { index };
    let place = usize::try_from(from_start).ok().filter(|&place| place < count);
    place.ok_or_else(|| Stop::misfit(format!("the index {index} among {count}")))
}

/// The shape that two shapes broadcast to, by NumPy's rule.
pub fn common_shape(left: &[usize], right: &[usize]) -> Traced<Vec<usize>> {
    let side = |shape: &[usize], back: usize| shape.iter().rev().nth(back).copied().unwrap_or(1);
    let common = |back| match (side(left, back), side(right, back)) {
        (1, side) | (side, 1) => Ok(side),
        (one, other) if one == other => Ok(one),
        _ => Err(Stop::misfit(format!("arrays of shapes {left:?} and {right:?} combined"))),
    };
    (0..left.len().max(right.len())).rev().map(common).collect()
}

/// The places of an array's items, in row-major order, in memory with these strides.
pub fn strided_places(shape: &[usize], strides: &[usize]) -> impl Iterator<Item = usize> {
    (0..shape.iter().product()).map(move |mut index: usize| {
        let mut place = 0usize;
        for (side, stride) in shape.iter().zip(strides).rev() {
            place = place.saturating_add(stride.saturating_mul(index % side));
            index /= side;
        }
        place
    })
}

impl<T: Copy> Array<T> {
    /// `items` must yield as many items as the shape holds.
    pub fn new(shape: Vec<usize>, items: impl IntoIterator<Item = T>) -> Self {
        Self { shape, items: items.into_iter().collect() }
    }

    pub fn filled(shape: Vec<usize>, item: T) -> Traced<Self> {
        let count = room_for(&shape, 0)?;
        Ok(Self::new(shape, std::iter::repeat_n(item, count)))
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn axis(&self, axis: i64) -> Traced<usize> {
        position(axis, self.rank())
    }

    pub fn map<U: Copy>(&self, change: impl FnMut(T) -> U) -> Array<U> {
        Array::new(self.shape.clone(), self.items.iter().copied().map(change))
    }

    pub fn with_shape(&self, shape: Vec<usize>) -> Traced<Self> {
        if room_for(&shape, self.len()).ok() != Some(self.len()) {
            return Err(Stop::misfit(format!("shape {:?} turned into {shape:?}", self.shape)));
        }
        Ok(Self { shape, items: self.items.clone() })
    }

    /// One side may be −1, and then takes what the others leave.
    pub fn reshape(&self, sides: &[i64]) -> Traced<Self> {
        let stated = sides.iter().filter(|&&side| side != -1);
        let stated = stated.fold(1usize, |count, &side| count.saturating_mul(side as usize));
        let rest = self.len().checked_div(stated).unwrap_or(0);
        let side = |&side: &i64| if side == -1 { rest } else { side as usize };
        self.with_shape(sides.iter().map(side).collect())
    }

    /// Replaces the axes from `first` to `last`, both included, by these sides.
    pub fn regroup(&self, first: usize, last: usize, sides: &[i64]) -> Traced<Self> {
        let mut shape: Vec<i64> = self.shape.iter().map(|&side| side as i64).collect();
        if first > last || last >= shape.len() {
            return Err(Stop::misfit(format!("axes {first} to {last} of shape {shape:?}")));
        }
        shape.splice(first..=last, sides.iter().copied());
        self.reshape(&shape)
    }

    pub fn unsqueeze(&self, axis: i64) -> Traced<Self> {
        let mut shape = self.shape.clone();
        shape.insert(position(axis, self.rank() + 1)?, 1);
        self.with_shape(shape)
    }

    /// Drops each axis of length 1 that is chosen.
    pub fn squeeze(&self, is_chosen: impl Fn(usize) -> bool) -> Self {
        let sides = self.shape.iter().enumerate();
        let kept = sides.filter(|&(axis, &side)| side != 1 || !is_chosen(axis));
        Self { shape: kept.map(|(_, &side)| side).collect(), items: self.items.clone() }
    }

    fn strides(&self) -> Vec<usize> {
        (0..self.rank()).map(|axis| self.shape[axis + 1..].iter().product()).collect()
    }

    fn strided(&self, shape: Vec<usize>, strides: &[usize]) -> Self {
        let items = strided_places(&shape, strides).map(|place| self.items[place]).collect();
        Self { shape, items }
    }

    pub fn permute(&self, order: &[usize]) -> Traced<Self> {
        if order.len() != self.rank() || !(0..self.rank()).all(|axis| order.contains(&axis)) {
            return Err(Stop::misfit(format!("shape {:?} in the order {order:?}", self.shape)));
        }
        let strides = self.strides();
        let strides: Vec<usize> = order.iter().map(|&axis| strides[axis]).collect();
        Ok(self.strided(order.iter().map(|&axis| self.shape[axis]).collect(), &strides))
    }

    pub fn swap_axes(&self, one: i64, other: i64) -> Traced<Self> {
        let mut order: Vec<usize> = (0..self.rank()).collect();
        order.swap(self.axis(one)?, self.axis(other)?);
        self.permute(&order)
    }

    pub fn broadcast_to(&self, shape: &[usize]) -> Traced<Self> {
        if self.shape == shape {
            return Ok(self.clone());
        }
        if common_shape(&self.shape, shape)? != shape {
            return Err(Stop::misfit(format!("shape {:?} spread over {shape:?}", self.shape)));
        }
        room_for(shape, self.len())?;
        let mut strides = vec![0; shape.len() - self.rank()];
        let own = self.strides().into_iter().zip(&self.shape);
        strides.extend(own.map(|(stride, &side)| if side == 1 { 0 } else { stride }));
        Ok(self.strided(shape.to_vec(), &strides))
    }

    /// The parts at these places along an axis.
    pub fn take(&self, axis: usize, places: &[usize]) -> Traced<Self> {
        let side = self.shape.get(axis).copied();
        let Some(side) = side.filter(|&side| places.iter().all(|&place| place < side)) else {
            return Err(Stop::misfit(format!("a part outside shape {:?}", self.shape)));
        };
        let mut shape = self.shape.clone();
        shape[axis] = places.len();
        room_for(&shape, self.len())?;
        let inner: usize = shape[axis + 1..].iter().product();
        let blocks = self.items.chunks((side * inner).max(1));
        let items = blocks.flat_map(|block| {
            places.iter().flat_map(move |place| block[place * inner..][..inner].iter().copied())
        });
        Ok(Self::new(shape, items))
    }

    /// One part along an axis, without that axis.
    pub fn select(&self, axis: i64, index: i64) -> Traced<Self> {
        let axis = self.axis(axis)?;
        Ok(self.take(axis, &[position(index, self.shape[axis])?])?.squeeze(|own| own == axis))
    }

    /// Python's `start:end:step` along an axis.
    pub fn slice(&self, axis: i64, start: i64, end: i64, step: i64) -> Traced<Self> {
        let axis = self.axis(axis)?;
        let side = self.shape[axis] as i64;
        let from_start = |place: i64| if place < 0 { place.saturating_add(side) } else { place };
        let stride = step.unsigned_abs() as usize;
        let places: Vec<i64> = match step {
            0 => return Err(Stop::misfit("a slice with a step of 0")),
            1.. => (from_start(start).max(0)..from_start(end).min(side)).step_by(stride).collect(),
            _ => {
                let first = from_start(start).max(0).min(side - 1);
                (from_start(end).clamp(-1, side) + 1..=first).rev().step_by(stride).collect()
            }
        };
        self.take(axis, &places.into_iter().map(|place| place as usize).collect::<Vec<_>>())
    }

    /// Consecutive parts of these lengths, which must fill the axis.
    pub fn split(&self, axis: i64, lengths: &[i64]) -> Traced<Vec<Self>> {
        let side = self.shape[self.axis(axis)?] as i64;
        let are_lengths = lengths.iter().all(|length| (0..=side).contains(length));
        if !are_lengths || lengths.iter().sum::<i64>() != side {
            return Err(Stop::misfit(format!("{side} numbers split into {lengths:?}")));
        }
        let mut end = 0;
        let part = |length: &i64| {
            end += length;
            self.slice(axis, end - length, end, 1)
        };
        lengths.iter().map(part).collect()
    }

    /// Consecutive parts of this length. The last may be shorter.
    pub fn split_every(&self, axis: i64, length: usize) -> Traced<Vec<Self>> {
        let side = self.shape[self.axis(axis)?];
        let length = length.max(1);
        let lengths = (0..side).step_by(length).map(|start| length.min(side - start) as i64);
        self.split(axis, &lengths.collect::<Vec<_>>())
    }

    pub fn concat(parts: &[Self], axis: i64) -> Traced<Self> {
        let first = parts.first().ok_or_else(|| Stop::misfit("nothing to join"))?;
        let axis = first.axis(axis)?;
        let mut shape = first.shape.clone();
        shape[axis] = 0;
        for part in parts {
            let fits = |other: usize| other == axis || part.shape[other] == shape[other];
            if part.rank() != shape.len() || !(0..shape.len()).all(fits) {
                let shapes = format!("shapes {:?} and {:?}", first.shape, part.shape);
                return Err(Stop::misfit(format!("arrays of {shapes} joined")));
            }
            shape[axis] += part.shape[axis];
        }
        room_for(&shape, parts.iter().map(Self::len).max().unwrap_or(0))?;
        let blocks: usize = shape[..axis].iter().product();
        let filled: Vec<&Self> = parts.iter().filter(|part| part.len() > 0).collect();
        let items = (0..blocks).flat_map(|block| {
            filled.iter().flat_map(move |part| {
                let length = part.len() / blocks;
                part.items[block * length..][..length].iter().copied()
            })
        });
        Ok(Self::new(shape, items))
    }

    pub fn stack(parts: &[Self], axis: i64) -> Traced<Self> {
        let parts: Vec<Self> =
            parts.iter().map(|part| part.unsqueeze(axis)).collect::<Traced<_>>()?;
        Self::concat(&parts, axis)
    }
}
