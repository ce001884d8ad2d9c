//! The ONNX operators that only move numbers about.

use super::graph::{attribute, integer, operator};
use super::operators::{Evaluation, beyond};
use crate::tracing::{Signal, Stop, Traced, common_shape, position};
use rten_onnx::onnx::NodeProto;

impl Evaluation<'_, '_, '_> {
    /// The node's outputs, or `None` if it is an operator of another kind.
    pub(super) fn rearrange(&mut self, node: &NodeProto) -> Traced<Option<Vec<Signal>>> {
        if node.input.is_empty() {
            return Ok(None);
        }
        let x = self.input(node, 0)?;
        let result = match operator(node) {
            "Identity" => x,
            // A third input could switch training on.
            "Dropout" if node.input.len() < 3 => x,
            "Reshape" => {
                let mut sides = self.required(node, 1, "shape")?;
                // A side of 0 keeps the input's.
                for (side, &own) in sides.iter_mut().zip(&x.shape) {
                    if *side == 0 && integer(node, "allowzero", 0) == 0 {
                        *side = own as i64;
                    }
                }
                x.reshape(&sides)?
            }
            "Flatten" => {
                let axis = integer(node, "axis", 1);
                let axis = if axis == x.rank() as i64 { x.rank() } else { x.axis(axis)? };
                let (outer, inner) = x.shape.split_at(axis);
                x.with_shape(vec![outer.iter().product(), inner.iter().product()])?
            }
            "Squeeze" => match self.integers(node, 1, "axes")? {
                Some(axes) => {
                    let axes: Vec<usize> =
                        axes.into_iter().map(|axis| x.axis(axis)).collect::<Traced<_>>()?;
                    if axes.iter().any(|&axis| x.shape[axis] != 1) {
                        return Err(Stop::misfit("a `Squeeze` of an axis longer than 1"));
                    }
                    x.squeeze(|axis| axes.contains(&axis))
                }
                None => x.squeeze(|_| true),
            },
            "Unsqueeze" => {
                let axes = self.required(node, 1, "axes")?;
                let rank = x.rank() + axes.len();
                let mut axes: Vec<usize> =
                    axes.into_iter().map(|axis| position(axis, rank)).collect::<Traced<_>>()?;
                axes.sort_unstable();
                axes.into_iter().try_fold(x, |x, axis| x.unsqueeze(axis as i64))?
            }
            "Transpose" => {
                let order: Vec<usize> = match attribute(node, "perm") {
                    Some(order) => order.ints.iter().map(|&axis| axis as usize).collect(),
                    None => (0..x.rank()).rev().collect(),
                };
                x.permute(&order)?
            }
            "Expand" => {
                let sides = self.required(node, 1, "")?;
                let shape: Vec<usize> = sides.into_iter().map(|side| side as usize).collect();
                x.broadcast_to(&common_shape(&x.shape, &shape)?)?
            }
            "Concat" => {
                let parts = (0..node.input.len()).map(|index| self.input(node, index));
                Signal::concat(&parts.collect::<Traced<Vec<_>>>()?, integer(node, "axis", 1))?
            }
            "Slice" => self.slice(node, x)?,
            "Gather" => self.gather(node, &x)?,
            "Split" => {
                let axis = integer(node, "axis", 0);
                let parts = match self.integers(node, 1, "split")? {
                    Some(lengths) => x.split(axis, &lengths)?,
                    None => {
                        let length = x.shape[x.axis(axis)?].div_ceil(node.output.len().max(1));
                        x.split_every(axis, length)?
                    }
                };
                return Ok(Some(parts));
            }
            _ => return Ok(None),
        };
        Ok(Some(vec![result]))
    }

    fn required(&mut self, node: &NodeProto, index: usize, name: &str) -> Traced<Vec<i64>> {
        self.integers(node, index, name)?.ok_or_else(|| beyond(node))
    }

    fn slice(&mut self, node: &NodeProto, mut x: Signal) -> Traced<Signal> {
        let starts = self.required(node, 1, "starts")?;
        let ends = self.required(node, 2, "ends")?;
        let axes =
            self.integers(node, 3, "axes")?.unwrap_or_else(|| (0..x.rank() as i64).collect());
        let steps = self.integers(node, 4, "")?.unwrap_or_else(|| vec![1; starts.len()]);
        let slices = starts.into_iter().zip(ends).zip(axes).zip(steps);
        for (((start, end), axis), step) in slices.take(x.rank()) {
            x = x.slice(axis, start, end, step)?;
        }
        Ok(x)
    }

    fn gather(&mut self, node: &NodeProto, x: &Signal) -> Traced<Signal> {
        let axis = x.axis(integer(node, "axis", 0))?;
        let indices = self.required(node, 1, "")?.into_iter();
        let places: Vec<usize> =
            indices.map(|index| position(index, x.shape[axis])).collect::<Traced<_>>()?;
        let sides: Vec<i64> = self.input(node, 1)?.shape.iter().map(|&side| side as i64).collect();
        x.take(axis, &places)?.regroup(axis, axis, &sides)
    }
}
