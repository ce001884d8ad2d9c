//! The product for a layer whose outputs fit one vector, as a policy's last layer does. The sum of a
//! single row would wait for each of its terms, so several rows go together.

use crate::blocks::{BLOCK, Block, SUMS, density};
use crate::matrix::LINE;
use crate::product::{apart, rectify};
use crate::{Dense, Masker, Matrix, ones};
use pulp::Simd;

/// Above this, too few inputs are zero in all the rows that go together to pay for finding them.
const MAX_DENSITY_TO_SKIP: f32 = 0.15;

#[inline(always)]
pub(crate) fn suits<S: Simd>(layer: &Dense, input: &Matrix) -> bool {
    layer.inputs() >= BLOCK && (1..=S::F32_LANES).contains(&layer.outputs()) && input.rows() > 1
}

#[inline(always)]
pub(crate) fn multiply<S: Simd>(
    simd: S,
    input: &Matrix,
    layer: &Dense,
    rectifies: bool,
    out: &mut Matrix,
) {
    let weights = layer.weights.padded().as_chunks().0;
    let bias = S::as_simd_f32s(layer.bias.padded()).0[0];
    let masker = (density(input) < MAX_DENSITY_TO_SKIP).then(Masker::default);
    let (cells, stride, last_row) = (input.padded(), input.stride(), input.rows() - 1);
    for (tile, out) in out.padded_mut().as_chunks_mut::<LINE>().0.chunks_mut(SUMS).enumerate() {
        let mut sums = [bias; SUMS];
        for block in Block::all(input.columns()) {
            let mut rows = [block.of(cells); SUMS];
            for (r, row) in rows.iter_mut().enumerate() {
                // The last row fills up a short tile.
                *row = block.of(&cells[last_row.min(tile * SUMS + r) * stride..]);
            }
            let (weights, sums) = (block.of(weights), &mut sums);
            apart(
                simd,
                #[inline(always)]
                move || {
                    let used = match masker {
                        Some(masker) => non_zero_in_any(masker, rows),
                        None => u64::MAX,
                    };
                    *sums = add(simd, *sums, rows, weights, block.fresh & used);
                },
            );
        }
        if rectifies {
            rectify(simd, &mut sums);
        }
        for (out, sum) in out.iter_mut().zip(sums) {
            S::as_mut_simd_f32s(out).0[0] = sum;
        }
    }
}

#[inline(always)]
fn non_zero_in_any(masker: Masker, rows: [&[f32; BLOCK]; SUMS]) -> u64 {
    let mut united = [0; BLOCK];
    for row in rows {
        for i in 0..BLOCK {
            united[i] |= row[i].to_bits();
        }
    }
    masker.non_zero(bytemuck::cast_slice(&united))
}

#[inline(always)]
fn add<S: Simd>(
    simd: S,
    mut sums: [S::f32s; SUMS],
    rows: [&[f32; BLOCK]; SUMS],
    weights: &[[f32; LINE]; BLOCK],
    used: u64,
) -> [S::f32s; SUMS] {
    for i in ones(used) {
        let weights = S::as_simd_f32s(&weights[i]).0[0];
        for r in 0..SUMS {
            sums[r] = simd.mul_add_f32s(simd.splat_f32s(rows[r][i]), weights, sums[r]);
        }
    }
    sums
}
