//! Matrix products, with the instruction set chosen at run time.

use crate::{Matrix, mask, ones};
use pulp::{Arch, Simd, WithSimd};

/// The left factor of a product. It is read one number at a time, so transposing it is free.
#[derive(Clone, Copy)]
pub(crate) struct Left<'a> {
    cells: &'a [f32],
    rows: usize,
    depth: usize,
    row_step: usize,
    depth_step: usize,
}

impl<'a> Left<'a> {
    pub fn plain(matrix: &'a Matrix) -> Self {
        let (rows, depth) = (matrix.rows(), matrix.columns());
        Self { cells: matrix.padded(), rows, depth, row_step: matrix.stride(), depth_step: 1 }
    }

    pub fn transposed(matrix: &'a Matrix) -> Self {
        let (rows, depth) = (matrix.columns(), matrix.rows());
        Self { cells: matrix.padded(), rows, depth, row_step: 1, depth_step: matrix.stride() }
    }
}

/// What each sum starts from.
#[derive(Clone, Copy)]
pub(crate) enum Bias<'a> {
    None,
    /// One row, with a number for each column of the result.
    OfColumns(&'a Matrix),
    OfRows(&'a [f32]),
}

impl Bias<'_> {
    /// `R` rows from `row` on, by `C` vectors from `first` on.
    #[inline(always)]
    fn tile<S: Simd, const R: usize, const C: usize>(
        self,
        simd: S,
        row: usize,
        first: usize,
    ) -> [[S::f32s; C]; R] {
        let mut tile = [[simd.splat_f32s(0.0); C]; R];
        for (r, start) in tile.iter_mut().enumerate() {
            match self {
                Self::None => {}
                Self::OfColumns(bias) => {
                    start.copy_from_slice(&S::as_simd_f32s(bias.padded()).0[first..][..C]);
                }
                Self::OfRows(bias) => *start = [simd.splat_f32s(bias[row + r]); C],
            }
        }
        tile
    }
}

/// `out = bias + left · right`.
pub(crate) struct Product<'a> {
    pub left: Left<'a>,
    pub right: &'a Matrix,
    pub bias: Bias<'a>,
    /// Whether the result passes through a ReLU while it is still in registers.
    pub rectifies: bool,
    pub out: &'a mut Matrix,
}

/// In a smaller product, finding a row's non-zeros costs more than skipping the zeros saves.
pub(crate) fn gains_from_zeros(depth: usize, width: usize) -> bool {
    width >= 128 && depth >= 32
}

/// The sparse kernel loads a weight for each multiply-add, which halves its rate.
const SPARSE_MAX_DENSITY: f32 = 0.42;
/// The sparse kernel takes this many inputs at a time, one for each bit of a mask.
const BLOCK: usize = 64;

/// `pulp`'s vectors are aligned as their lanes are, and a load across two cache lines costs double.
#[repr(align(64))]
struct Aligned<T>(T);

/// As [`crate::Activation::Relu`]: a NaN passes through, and −0 becomes 0.
#[inline(always)]
fn rectify<S: Simd, const C: usize>(simd: S, sums: &mut [S::f32s; C]) {
    let zero = simd.splat_f32s(0.0);
    for sum in sums {
        let kept = simd.select_f32s(simd.less_than_f32s(*sum, zero), zero, *sum);
        *sum = simd.add_f32s(kept, zero);
    }
}

impl<'a> Product<'a> {
    pub fn of(left: Left<'a>, right: &'a Matrix, out: &'a mut Matrix) -> Self {
        Self { left, right, bias: Bias::None, rectifies: false, out }
    }

    pub fn compute(self) {
        Arch::new().dispatch(self);
    }

    #[inline(always)]
    fn is_sparse(&self) -> bool {
        let Left { cells, rows, depth, row_step, depth_step } = self.left;
        if depth_step != 1 || !gains_from_zeros(depth, self.right.columns()) {
            return false;
        }
        let sampled = rows.min(4);
        let mut non_zeros = 0;
        for row in 0..sampled {
            non_zeros += cells[row * row_step..][..depth].iter().filter(|&&x| x != 0.0).count();
        }
        (non_zeros as f32) < SPARSE_MAX_DENSITY * (sampled * depth) as f32
    }

    /// `R` rows by `C` vectors of the result, summed in registers.
    #[inline(always)]
    fn tile<S: Simd, const R: usize, const C: usize>(&mut self, simd: S, row: usize, first: usize) {
        let Left { cells, depth, row_step, depth_step, .. } = self.left;
        let stride = self.right.stride() / S::F32_LANES;
        let right = S::as_simd_f32s(self.right.padded()).0;
        let mut sums = self.bias.tile::<S, R, C>(simd, row, first);
        // Slices of known length leave no bounds checks in the loop.
        macro_rules! accumulate {
            (|$r:ident, $k:ident| $factor:expr) => {
                for ($k, weights) in (0..depth).zip(right.chunks_exact(stride)) {
                    let weights = &weights[first..][..C];
                    for $r in 0..R {
                        let factor = simd.splat_f32s($factor);
                        for c in 0..C {
                            sums[$r][c] = simd.mul_add_f32s(factor, weights[c], sums[$r][c]);
                        }
                    }
                }
            };
        }
        if depth_step == 1 {
            let mut rows = [&cells[..depth]; R];
            for (r, factors) in rows.iter_mut().enumerate() {
                *factors = &cells[(row + r) * row_step..][..depth];
            }
            accumulate!(|r, k| rows[r][k]);
        } else {
            accumulate!(|r, k| cells[k * depth_step + row..][..R][r]);
        }
        let out = S::as_mut_simd_f32s(self.out.padded_mut()).0;
        for (r, sums) in sums.iter_mut().enumerate() {
            if self.rectifies {
                rectify(simd, sums);
            }
            out[(row + r) * stride + first..][..C].copy_from_slice(sums);
        }
    }

    #[inline(always)]
    fn panel<S: Simd, const R: usize, const C: usize>(&mut self, simd: S, first: usize) {
        // As a function of its own, the loop has enough registers for its row pointers.
        #[inline(never)]
        fn apart(work: impl FnOnce()) {
            work();
        }
        let whole = self.left.rows / R * R;
        apart(|| {
            simd.vectorize(
                #[inline(always)]
                || {
                    for tile in 0..whole / R {
                        self.tile::<S, R, C>(simd, tile * R, first);
                    }
                },
            )
        });
        for row in whole..self.left.rows {
            self.tile::<S, 1, C>(simd, row, first);
        }
    }

    /// The columns from vector `first` on.
    #[inline(always)]
    fn dense<S: Simd>(&mut self, simd: S, mut first: usize) {
        let vectors = self.right.columns().div_ceil(S::F32_LANES);
        while S::REGISTER_COUNT >= 32 && first + 4 <= vectors {
            self.panel::<S, 4, 4>(simd, first);
            first += 4;
        }
        while first + 2 <= vectors {
            self.panel::<S, 6, 2>(simd, first);
            first += 2;
        }
        if first < vectors {
            self.panel::<S, 8, 1>(simd, first);
        }
    }

    /// Skips zero inputs, `C` vectors of columns at a time. Adding 0·w changes no sum, so the
    /// result equals the dense one.
    #[inline(always)]
    fn sparse<S: Simd, const C: usize>(&mut self, simd: S) {
        let Left { cells, rows, depth, row_step, .. } = self.left;
        let (stride, blocks) = (self.right.stride() / S::F32_LANES, depth.div_ceil(BLOCK));
        let (right, vectors) =
            (S::as_simd_f32s(self.right.padded()).0, self.right.columns().div_ceil(S::F32_LANES));
        let mut masks = Vec::with_capacity(rows * blocks);
        for row in 0..rows {
            for block in cells[row * row_step..][..depth].chunks(BLOCK) {
                masks.push(mask(block, |number| number != 0.0));
            }
        }
        let Aligned(packed) = &mut Aligned([[simd.splat_f32s(0.0); C]; BLOCK]);
        for first in (0..vectors / C).map(|panel| panel * C) {
            let out = S::as_mut_simd_f32s(self.out.padded_mut()).0;
            for (block, k) in (0..depth).step_by(BLOCK).enumerate() {
                // Side by side, a block's weights stay in the first-level cache for every row.
                let needed =
                    masks.iter().skip(block).step_by(blocks).fold(0, |all, mask| all | mask);
                for i in ones(needed) {
                    packed[i].copy_from_slice(&right[(k + i) * stride + first..][..C]);
                }
                for row in 0..rows {
                    let (factors, out) =
                        (&cells[row * row_step + k..], &mut out[row * stride + first..][..C]);
                    let [mut sums] = self.bias.tile::<S, 1, C>(simd, row, first);
                    if block > 0 {
                        sums.copy_from_slice(out);
                    }
                    for i in ones(masks[row * blocks + block]) {
                        let factor = simd.splat_f32s(factors[i]);
                        for c in 0..C {
                            sums[c] = simd.mul_add_f32s(factor, packed[i][c], sums[c]);
                        }
                    }
                    if self.rectifies && block + 1 == blocks {
                        rectify(simd, &mut sums);
                    }
                    out.copy_from_slice(&sums);
                }
            }
        }
        self.dense(simd, vectors / C * C);
    }
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        assert_eq!(self.left.depth, self.right.rows(), "the factors' shapes differ");
        self.out.reshape(self.left.rows, self.right.columns());
        // Eight sums in flight keep two multiply-add units busy through a latency of four cycles.
        if self.is_sparse() { self.sparse::<S, 8>(simd) } else { self.dense(simd, 0) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wavy;

    /// The same product by every instruction set that this CPU has.
    fn by_every_instruction_set(left: Left, right: &Matrix, bias: &Matrix) -> Vec<Matrix> {
        let mut sets = vec![Arch::Scalar, Arch::new()];
        #[cfg(target_arch = "x86_64")]
        sets.extend(pulp::x86::V3::try_new().map(Arch::V3));
        let multiply = |set: &Arch| {
            let mut out = Matrix::default();
            let product = Product::of(left, right, &mut out);
            set.dispatch(Product { bias: Bias::OfColumns(bias), ..product });
            out
        };
        sets.iter().map(multiply).collect()
    }

    #[test]
    fn every_kernel_gives_the_bits_of_one_fused_chain() {
        for (rows, depth, width) in [(1, 1, 1), (13, 12, 70), (9, 200, 300), (33, 64, 2)] {
            for floor in [-1.0, 0.7] {
                let dense = wavy(rows, depth, 0.0);
                let keep = |x: f32| if x > floor { x } else { 0.0 };
                let left = Matrix::from_fn(rows, depth, |r, c| keep(dense.row(r)[c]));
                let (right, bias) = (wavy(depth, width, 1.0), wavy(1, width, 2.0));
                let expected = Matrix::from_fn(rows, width, |r, c| {
                    let term = |sum, k| f32::mul_add(left.row(r)[k], right.row(k)[c], sum);
                    (0..depth).fold(bias.row(0)[c], term)
                });
                let mut flipped = Matrix::default();
                left.transpose_into(&mut flipped);
                for view in [Left::plain(&left), Left::transposed(&flipped)] {
                    for out in by_every_instruction_set(view, &right, &bias) {
                        (0..rows).for_each(|r| assert_eq!(out.row(r), expected.row(r)));
                    }
                }
            }
        }
    }
}
