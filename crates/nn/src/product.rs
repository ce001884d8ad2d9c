//! Matrix products, with the instruction set chosen at run time.

use crate::Matrix;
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

/// `out = bias + left · right`.
pub(crate) struct Product<'a> {
    pub left: Left<'a>,
    pub right: &'a Matrix,
    /// One row, with a number for each column of the result.
    pub bias: Option<&'a Matrix>,
    /// Whether the result passes through a ReLU while it is still in registers.
    pub rectifies: bool,
    pub out: &'a mut Matrix,
}

/// As [`crate::Activation::Relu`]: a NaN passes through, and −0 becomes 0.
#[inline(always)]
pub(crate) fn rectify<S: Simd, const C: usize>(simd: S, sums: &mut [S::f32s; C]) {
    let zero = simd.splat_f32s(0.0);
    for sum in sums {
        *sum = simd.select_f32s(simd.less_than_or_equal_f32s(*sum, zero), zero, *sum);
    }
}

/// As a function of its own, a loop has all the registers to itself.
#[inline(never)]
pub(crate) fn apart<S: Simd, T>(simd: S, work: impl FnOnce() -> T) -> T {
    simd.vectorize(work)
}

impl<'a> Product<'a> {
    pub fn of(left: Left<'a>, right: &'a Matrix, out: &'a mut Matrix) -> Self {
        Self { left, right, bias: None, rectifies: false, out }
    }

    pub fn compute(self) {
        Arch::new().dispatch(self);
    }

    /// `R` rows by `C` vectors of the result, summed in registers.
    #[inline(always)]
    fn tile<S: Simd, const R: usize, const C: usize>(&mut self, simd: S, row: usize, first: usize) {
        let Left { cells, depth, row_step, depth_step, .. } = self.left;
        let (stride, rectifies) = (self.right.stride() / S::F32_LANES, self.rectifies);
        let right = S::as_simd_f32s(self.right.padded()).0;
        let mut start = [simd.splat_f32s(0.0); C];
        if let Some(bias) = self.bias {
            start.copy_from_slice(&S::as_simd_f32s(bias.padded()).0[first..][..C]);
        }
        let mut sums = [start; R];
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
            if rectifies {
                rectify(simd, sums);
            }
            out[(row + r) * stride + first..][..C].copy_from_slice(sums);
        }
    }

    #[inline(always)]
    fn panel<S: Simd, const R: usize, const C: usize>(&mut self, simd: S, first: usize) {
        let whole = self.left.rows / R * R;
        apart(
            simd,
            #[inline(always)]
            || {
                for tile in 0..whole / R {
                    self.tile::<S, R, C>(simd, tile * R, first);
                }
            },
        );
        for row in whole..self.left.rows {
            self.tile::<S, 1, C>(simd, row, first);
        }
    }

    /// The columns from vector `first` on.
    #[inline(always)]
    pub fn dense<S: Simd>(&mut self, simd: S, mut first: usize) {
        let vectors = self.right.columns().div_ceil(S::F32_LANES);
        while S::REGISTER_COUNT >= 32 && first + 4 <= vectors {
            self.panel::<S, 6, 4>(simd, first);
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
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        assert_eq!(self.left.depth, self.right.rows(), "the factors' shapes differ");
        self.out.reshape(self.left.rows, self.right.columns());
        self.dense(simd, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{instruction_sets, wavy};

    /// The same product by every instruction set that this CPU has.
    fn by_every_instruction_set(left: Left, right: &Matrix, bias: &Matrix) -> Vec<Matrix> {
        let multiply = |set: &Arch| {
            let mut out = Matrix::default();
            let product = Product::of(left, right, &mut out);
            set.dispatch(Product { bias: Some(bias), ..product });
            out
        };
        instruction_sets().iter().map(multiply).collect()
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
