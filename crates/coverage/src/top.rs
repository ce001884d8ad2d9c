//! A layer's largest outputs, for TKNC, TKNP and scaled NC.

use falter_nn::{Masker, ones};

const LANES: usize = 8;

/// The largest output in each residue class of positions. This vectorises, where one maximum would not.
#[inline(always)]
fn lane_maxima(outputs: &[f32], sign: f32) -> [f32; LANES] {
    let mut most = [f32::MIN; LANES];
    let (whole, rest) = outputs.as_chunks::<LANES>();
    let mut raise = |chunk: &[f32]| {
        for (most, output) in most.iter_mut().zip(chunk) {
            *most = if sign * output > *most { sign * output } else { *most };
        }
    };
    for chunk in whole {
        raise(chunk);
    }
    raise(rest);
    most
}

/// The least and the greatest output.
#[inline(always)]
pub fn span(outputs: &[f32]) -> (f32, f32) {
    let most = |sign| lane_maxima(outputs, sign).into_iter().fold(f32::MIN, f32::max);
    (-most(-1.0), most(1.0))
}

/// Fills `best` with the `k` largest outputs and their positions. Of equal ones, the first wins.
#[inline(always)]
pub fn largest(outputs: &[f32], k: usize, best: &mut Vec<(f32, usize)>) {
    // No output below the k-th largest of the lanes' maxima can be among them.
    let (maxima, mut floor) = (lane_maxima(outputs, 1.0), f32::MIN);
    for most in maxima {
        let rank: u32 = maxima.iter().map(|&other| u32::from(other >= most)).sum();
        floor = std::hint::select_unpredictable((rank as usize >= k) & (most > floor), most, floor);
    }
    let (masker, below_floor) = (Masker::default(), floor.next_down());
    best.clear();
    for (block, chunk) in outputs.chunks(64).enumerate() {
        for bit in ones(masker.above(chunk, below_floor)) {
            best.push((chunk[bit], 64 * block + bit));
        }
    }
    if best.len() > k {
        best.sort_by(|a, b| b.0.partial_cmp(&a.0).unwrap_or(std::cmp::Ordering::Equal));
        best.truncate(k);
    }
}
