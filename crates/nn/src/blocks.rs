//! A layer's inputs, 64 at a time, so that one word can say which of them are not zero. Adding 0·w
//! changes no sum, so a product that skips the zeros equals the one that does not.

use crate::Matrix;

pub(crate) const BLOCK: usize = 64;
/// Sums in flight. Eight keep two multiply-add units busy through a latency of four cycles.
pub(crate) const SUMS: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub first: usize,
    /// Its inputs that no earlier block has.
    pub fresh: u64,
    pub is_last: bool,
}

impl Block {
    /// There must be a whole block. The last one reaches back, so that it is whole too, and no
    /// index into a block then needs a check.
    #[inline(always)]
    pub fn all(inputs: usize) -> impl Iterator<Item = Self> {
        (0..inputs).step_by(BLOCK).map(move |done| {
            let first = done.min(inputs - BLOCK);
            Self { first, fresh: u64::MAX << (done - first), is_last: first + BLOCK == inputs }
        })
    }

    /// Its part of a list that has an item for each input.
    #[inline(always)]
    pub fn of<T>(self, items: &[T]) -> &[T; BLOCK] {
        &items[self.first..][..BLOCK].as_chunks().0[0]
    }
}

/// The share of non-zeros in the first few rows.
#[inline(always)]
pub(crate) fn density(input: &Matrix) -> f32 {
    let (sampled, mut non_zeros) = (input.rows().min(4), 0u32);
    for row in 0..sampled {
        for &number in input.row(row) {
            non_zeros += u32::from(number != 0.0);
        }
    }
    non_zeros as f32 / (sampled * input.columns()) as f32
}
