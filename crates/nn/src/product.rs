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
    pub bias: Option<&'a Matrix>,
    pub out: &'a mut Matrix,
}

/// Below this width, listing a row's non-zeros costs more than skipping the zeros saves.
const SPARSE_MIN_WIDTH: usize = 128;
/// The sparse kernel loads a weight for each multiply-add, which halves its rate.
const SPARSE_MAX_DENSITY: f32 = 0.42;

impl Product<'_> {
    pub fn compute(self) {
        Arch::new().dispatch(self);
    }

    #[inline(always)]
    fn is_sparse(&self) -> bool {
        let Left { cells, rows, depth, row_step, depth_step } = self.left;
        if depth_step != 1 || self.right.columns() < SPARSE_MIN_WIDTH || depth < 32 {
            return false;
        }
        let sampled = rows.min(4);
        let mut non_zeros = 0;
        for row in 0..sampled {
            non_zeros += cells[row * row_step..][..depth].iter().filter(|&&x| x != 0.0).count();
        }
        (non_zeros as f32) < SPARSE_MAX_DENSITY * (sampled * depth) as f32
    }

    /// Vectors `first..first + C` of the bias.
    #[inline(always)]
    fn start<S: Simd, const C: usize>(&self, simd: S, first: usize) -> [S::f32s; C] {
        let mut start = [simd.splat_f32s(0.0); C];
        if let Some(bias) = self.bias {
            start.copy_from_slice(&S::as_simd_f32s(bias.padded()).0[first..][..C]);
        }
        start
    }

    /// `R` rows by `C` vectors of the result, summed in registers.
    #[inline(always)]
    fn tile<S: Simd, const R: usize, const C: usize>(&mut self, simd: S, row: usize, first: usize) {
        let Left { cells, depth, row_step, depth_step, .. } = self.left;
        let stride = self.right.stride() / S::F32_LANES;
        let right = S::as_simd_f32s(self.right.padded()).0;
        let span = (depth * depth_step).saturating_sub(depth_step - 1);
        let factors: [&[f32]; R] = std::array::from_fn(|r| &cells[(row + r) * row_step..][..span]);
        let mut sums = [self.start::<S, C>(simd, first); R];
        let (mut at, mut weights_at) = (0, first);
        while at < span {
            let weights = &right[weights_at..weights_at + C];
            for r in 0..R {
                let factor = simd.splat_f32s(factors[r][at]);
                for c in 0..C {
                    sums[r][c] = simd.mul_add_f32s(factor, weights[c], sums[r][c]);
                }
            }
            at += depth_step;
            weights_at += stride;
        }
        let out = S::as_mut_simd_f32s(self.out.padded_mut()).0;
        for (r, sums) in sums.iter().enumerate() {
            out[(row + r) * stride + first..][..C].copy_from_slice(sums);
        }
    }

    #[inline(always)]
    fn panel<S: Simd, const R: usize, const C: usize>(&mut self, simd: S, first: usize) {
        let mut row = 0;
        while row + R <= self.left.rows {
            self.tile::<S, R, C>(simd, row, first);
            row += R;
        }
        while row < self.left.rows {
            self.tile::<S, 1, C>(simd, row, first);
            row += 1;
        }
    }

    #[inline(always)]
    fn dense<S: Simd>(&mut self, simd: S) {
        let vectors = self.right.columns().div_ceil(S::F32_LANES);
        let mut first = 0;
        while S::REGISTER_COUNT >= 32 && first + 4 <= vectors {
            self.panel::<S, 4, 4>(simd, first);
            first += 4;
        }
        while first + 2 <= vectors {
            self.panel::<S, 4, 2>(simd, first);
            first += 2;
        }
        if first < vectors {
            self.panel::<S, 8, 1>(simd, first);
        }
    }

    /// `C` vectors of one row of the result, from the inputs at `live` alone.
    #[inline(always)]
    fn strip<S: Simd, const C: usize>(&mut self, simd: S, row: usize, first: usize, live: &[u32]) {
        let stride = self.right.stride() / S::F32_LANES;
        let right = S::as_simd_f32s(self.right.padded()).0;
        let factors = &self.left.cells[row * self.left.row_step..];
        let mut sums = self.start::<S, C>(simd, first);
        for &k in live {
            let factor = simd.splat_f32s(factors[k as usize]);
            let weights = &right[k as usize * stride + first..][..C];
            for c in 0..C {
                sums[c] = simd.mul_add_f32s(factor, weights[c], sums[c]);
            }
        }
        S::as_mut_simd_f32s(self.out.padded_mut()).0[row * stride + first..][..C]
            .copy_from_slice(&sums);
    }

    /// Skips zero inputs. Adding 0·w changes no sum, so the result equals the dense one.
    #[inline(always)]
    fn sparse<S: Simd>(&mut self, simd: S) {
        let Left { cells, rows, depth, row_step, .. } = self.left;
        let vectors = self.right.columns().div_ceil(S::F32_LANES);
        let mut live = vec![0; depth];
        for row in 0..rows {
            let mut count = 0;
            for (k, factor) in cells[row * row_step..][..depth].iter().enumerate() {
                live[count] = k as u32;
                count += usize::from(factor.to_bits() << 1 != 0);
            }
            let mut first = 0;
            while S::REGISTER_COUNT >= 32 && first + 16 <= vectors {
                self.strip::<S, 16>(simd, row, first, &live[..count]);
                first += 16;
            }
            while first + 8 <= vectors {
                self.strip::<S, 8>(simd, row, first, &live[..count]);
                first += 8;
            }
            for first in first..vectors {
                self.strip::<S, 1>(simd, row, first, &live[..count]);
            }
        }
    }
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        assert_eq!(self.left.depth, self.right.rows(), "the factors' shapes differ");
        self.out.reshape(self.left.rows, self.right.columns());
        if self.is_sparse() { self.sparse(simd) } else { self.dense(simd) }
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
            set.dispatch(Product { left, right, bias: Some(bias), out: &mut out });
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
