//! Turns the archive into a surrogate's training set.

use super::archive::{Archive, Known};
use crate::surrogate::Examples;
use falter_nn::Matrix;

/// The target of the nearest miss, while every failure is of a new kind.
const NEAR_MISS: f32 = 0.2;
/// A past episode was played by an earlier agent, so it weighs less.
const PAST_WEIGHT: f32 = 0.5;
const LEAST_WEIGHT: f32 = 0.02;

/// Codes as rows. A first observation may be shorter than the others, and is padded.
pub fn matrix(codes: &[&[f32]], width: usize) -> Matrix {
    let mut matrix = Matrix::zeros(codes.len(), width);
    for (row, code) in codes.iter().enumerate() {
        let shared = code.len().min(width);
        matrix.row_mut(row)[..shared].copy_from_slice(&code[..shared]);
    }
    matrix
}

/// The target is what an episode like this is worth: most for a failure of a rare kind, a little
/// for a near miss. `None` while every episode is worth the same.
pub fn examples(archive: &Archive, failures: &[&Known], width: usize) -> Option<Examples> {
    let oldest_recent = archive.passes.front().and_then(|known| known.index);
    let older_misses = archive.near_misses.iter().filter(|known| known.index < oldest_recent);
    let passes: Vec<&Known> =
        archive.passes.iter().chain(older_misses).map(AsRef::as_ref).collect();
    let mut margins: Vec<f64> = passes.iter().filter_map(|known| known.margin).collect();
    margins.sort_by(f64::total_cmp);
    let nearest_miss = match (archive.margins_help(), archive.failure_count) {
        (false, _) => 0.0,
        (true, 0) => 1.0,
        (true, count) => NEAR_MISS * archive.kinds.len() as f32 / count as f32,
    };
    // Only a margin's rank is used, so its unit is of no matter.
    let nearness = |known: &Known| {
        let safer = |margin| margins.len() - margins.partition_point(|&other| other <= margin);
        known.margin.map_or(0.0, |margin| {
            nearest_miss * libm::powf(safer(margin) as f32 / margins.len() as f32, 8.0)
        })
    };
    // 1 for a kind seen once, a quarter for one seen 7 times, and a hundredth at 55.
    let rarity = |known: &Known| libm::powf(1.0 + (archive.count(known) - 1.0) / 6.0, -2.0);
    let past_weight = PAST_WEIGHT * archive.history_weight();
    let mut rows: Vec<(&Known, f32, f32)> = Vec::new();
    rows.extend(failures.iter().map(|&known| (known, rarity(known), 1.0)));
    rows.extend(passes.iter().map(|&known| (known, nearness(known), 1.0)));
    for (past, target) in [(&archive.past_failures, 1.0), (&archive.past_passes, 0.0)] {
        let weighted =
            past.iter().map(|known| (known.as_ref(), target, past_weight * known.relevance));
        rows.extend(weighted.filter(|&(_, _, weight)| weight > LEAST_WEIGHT));
    }
    let top = rows.iter().map(|row| row.1).fold(0.0, f32::max);
    rows.iter().any(|row| row.1 != rows[0].1).then(|| Examples {
        inputs: matrix(&rows.iter().map(|row| &row.0.code[..]).collect::<Vec<_>>(), width),
        targets: rows.iter().map(|row| row.1 / top).collect(),
        weights: rows.iter().map(|row| row.2).collect(),
    })
}
