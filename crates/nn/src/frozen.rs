//! A layer whose weights no longer change, so that laying them out for speed pays.

use crate::product::Product;
use crate::wide::{self, Panels};
use crate::{Dense, Matrix, narrow};
use pulp::{Arch, Simd, WithSimd};
use serde::{Deserialize, Serialize};
use std::ops::Deref;
use std::sync::OnceLock;

/// It gives the results of its [`Dense`] layer, and skips the zeros that a ReLU left in its input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Frozen {
    layer: Dense,
    /// Made when first needed, since their layout follows the CPU.
    #[serde(skip)]
    panels: OnceLock<Panels>,
}

impl Frozen {
    pub fn new(layer: Dense) -> Self {
        Self { layer, panels: OnceLock::new() }
    }

    /// With `rectifies`, a ReLU follows in the same pass.
    pub fn forward(&self, input: &Matrix, rectifies: bool, out: &mut Matrix) {
        Arch::new().dispatch(Pass { frozen: self, input, rectifies, out });
    }
}

impl Deref for Frozen {
    type Target = Dense;

    fn deref(&self) -> &Dense {
        &self.layer
    }
}

struct Pass<'a> {
    frozen: &'a Frozen,
    input: &'a Matrix,
    rectifies: bool,
    out: &'a mut Matrix,
}

impl WithSimd for Pass<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { frozen: Frozen { layer, panels }, input, rectifies, out } = self;
        assert_eq!(input.columns(), layer.inputs(), "the input does not fit the layer");
        out.reshape(input.rows(), layer.outputs());
        if narrow::suits::<S>(layer, input) {
            return narrow::multiply(simd, input, layer, rectifies, out);
        }
        let mut vectors_done = 0;
        if wide::suits::<S>(layer, input) {
            let panels = panels.get_or_init(|| Panels::of::<S>(&layer.weights));
            vectors_done = panels.multiply(simd, input, &layer.bias, rectifies, out);
        }
        Product { rectifies, ..layer.product(input, out) }.dense(simd, vectors_done);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Activation, instruction_sets, wavy};

    /// A NaN is `None`, whatever its bits.
    fn bits(matrix: &Matrix) -> Vec<Option<u32>> {
        let cells = (0..matrix.rows()).flat_map(|row| matrix.row(row));
        cells.map(|cell| (!cell.is_nan()).then(|| cell.to_bits())).collect()
    }

    #[test]
    fn every_kernel_gives_the_bits_of_the_plain_layer() {
        let dense = [(1, 1, 1), (70, 4, 64), (8, 63, 130), (1, 0, 3)];
        let narrow = [(67, 64, 2), (9, 65, 8), (3, 200, 16), (2, 64, 0)];
        let wide = [(9, 200, 300), (1, 64, 128), (17, 127, 256), (0, 64, 128)];
        for (batch, inputs, outputs) in [dense, narrow, wide].concat() {
            let layer = Dense { weights: wavy(inputs, outputs, 1.0), bias: wavy(1, outputs, 2.0) };
            // No input is zero, or two in three are, or nine in ten.
            for (floor, rectifies) in [(-1.0, true), (0.5, true), (0.5, false), (0.95, true)] {
                let waves = wavy(batch, inputs, 0.0);
                let keep = |x: f32| if x > floor { x } else { 0.0 };
                let mut input = Matrix::from_fn(batch, inputs, |r, c| keep(waves.row(r)[c]));
                if batch > 1 {
                    input.row_mut(batch / 2)[inputs - 1] = f32::NAN;
                }
                let mut expected = Matrix::default();
                layer.forward(&input, &mut expected);
                if rectifies {
                    Activation::Relu.apply(expected.padded_mut());
                }
                for set in instruction_sets() {
                    let frozen = &Frozen::new(layer.clone());
                    let mut out = wavy(batch, outputs, 3.0);
                    set.dispatch(Pass { frozen, input: &input, rectifies, out: &mut out });
                    assert_eq!(bits(&out), bits(&expected), "{set:?}, {inputs} by {outputs}");
                }
            }
        }
    }
}
