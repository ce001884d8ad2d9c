//! The product for a wide layer whose inputs are mostly zero. Each row skips its own zeros.

use crate::blocks::{BLOCK, Block, SUMS, density};
use crate::product::{apart, rectify};
use crate::{Dense, Masker, Matrix, ones};
use pulp::Simd;
use std::hint::select_unpredictable;

/// It loads a weight for each multiply-add, which halves its rate.
const MAX_DENSITY: f32 = 0.5;

/// A layer's weights, cut into panels that are [`SUMS`] vectors wide. A block of a panel lies in one
/// piece, so it stays in the first-level cache while every row of a batch is multiplied by it.
#[derive(Clone, Debug)]
pub(crate) struct Panels(Vec<Matrix>);

#[inline(always)]
pub(crate) fn suits<S: Simd>(layer: &Dense, input: &Matrix) -> bool {
    // A matrix pads its rows to a cache line, and a panel must have no gaps.
    let (width, is_vector) = (SUMS * S::F32_LANES, S::F32_LANES > 1);
    is_vector && layer.inputs() >= BLOCK && layer.outputs() >= width && density(input) < MAX_DENSITY
}

impl Panels {
    /// Columns that fill no whole panel are left out.
    pub fn of<S: Simd>(weights: &Matrix) -> Self {
        let width = SUMS * S::F32_LANES;
        let panel = |place: usize| {
            let mut panel = Matrix::zeros(weights.rows(), width);
            for row in 0..weights.rows() {
                panel.row_mut(row).copy_from_slice(&weights.row(row)[place * width..][..width]);
            }
            panel
        };
        Self((0..weights.columns() / width).map(panel).collect())
    }

    /// Fills the columns that the panels have, and returns how many vectors those are.
    #[inline(always)]
    pub fn multiply<S: Simd>(
        &self,
        simd: S,
        input: &Matrix,
        bias: &Matrix,
        rectifies: bool,
        out: &mut Matrix,
    ) -> usize {
        let biases = S::as_simd_f32s(bias.padded()).0.as_chunks::<SUMS>().0;
        let out_stride = out.stride() / S::F32_LANES;
        let out = S::as_mut_simd_f32s(out.padded_mut()).0;
        let mut non_zeros = vec![0; input.rows()];
        for block in Block::all(input.columns()) {
            find_non_zeros(simd, input, block, &mut non_zeros);
            for (place, (panel, bias)) in self.0.iter().zip(biases).enumerate() {
                let weights = block.of(S::as_simd_f32s(panel.padded()).0.as_chunks().0);
                let pass = Pass { simd, input, block, weights, bias, rectifies };
                let (non_zeros, out) = (&non_zeros[..], &mut out[place * SUMS..]);
                apart(
                    simd,
                    #[inline(always)]
                    move || pass.add_to(out, out_stride, non_zeros),
                );
            }
        }
        self.0.len() * SUMS
    }
}

#[inline(always)]
fn find_non_zeros<S: Simd>(simd: S, input: &Matrix, block: Block, non_zeros: &mut [u64]) {
    let (masker, rows) = (Masker::default(), input.padded().chunks_exact(input.stride()));
    apart(
        simd,
        #[inline(always)]
        move || {
            for (row, non_zeros) in rows.zip(non_zeros) {
                *non_zeros = block.fresh & masker.non_zero(block.of(row));
            }
        },
    );
}

/// One block of the inputs, times one panel.
struct Pass<'a, S: Simd> {
    simd: S,
    input: &'a Matrix,
    block: Block,
    weights: &'a [[S::f32s; SUMS]; BLOCK],
    bias: &'a [S::f32s; SUMS],
    rectifies: bool,
}

impl<S: Simd> Pass<'_, S> {
    /// `out` begins at the panel's first column.
    #[inline(always)]
    fn add_to(self, out: &mut [S::f32s], out_stride: usize, non_zeros: &[u64]) {
        let Self { simd, input, block, weights, bias, rectifies } = self;
        let (cells, stride, depth) = (input.padded(), input.stride(), input.columns());
        for (row, &non_zeros) in non_zeros.iter().enumerate() {
            let factors = block.of(&cells[row * stride..]);
            let out = &mut out[row * out_stride..][..SUMS].as_chunks_mut().0[0];
            let mut sums = *if block.first == 0 { bias } else { &*out };
            for i in ones(non_zeros) {
                // It always picks the weights. The choice puts their address in a register, where
                // an indexed address would cost each multiply-add a second slot on Intel's CPUs.
                let weights = select_unpredictable(i < depth, &weights[i], bias);
                let factor = simd.splat_f32s(factors[i]);
                for c in 0..SUMS {
                    sums[c] = simd.mul_add_f32s(factor, weights[c], sums[c]);
                }
            }
            if rectifies && block.is_last {
                rectify(simd, &mut sums);
            }
            *out = sums;
        }
    }
}
