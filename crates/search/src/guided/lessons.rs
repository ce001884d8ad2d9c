//! Turns the archive into a surrogate's training set.

use super::archive::{Archive, Known};
use super::knob;
use crate::surrogate::Examples;
use falter_nn::Matrix;

/// Codes as rows. A first observation may be shorter than the others, and is padded.
pub fn matrix(codes: &[&[f32]], width: usize) -> Matrix {
    let mut matrix = Matrix::zeros(codes.len(), width);
    for (row, code) in codes.iter().enumerate() {
        let shared = code.len().min(width);
        matrix.row_mut(row)[..shared].copy_from_slice(&code[..shared]);
    }
    matrix
}

/// `None` while every episode looks the same.
pub fn examples(archive: &Archive, failures: &[&Known], width: usize) -> Option<Examples> {
    let oldest_recent = archive.passes.front().and_then(|known| known.index);
    let older_misses = archive.near_misses.iter().filter(|known| known.index < oldest_recent);
    let passes: Vec<&Known> =
        archive.passes.iter().chain(older_misses).map(AsRef::as_ref).collect();
    let mut margins: Vec<f64> = passes.iter().filter_map(|known| known.margin).collect();
    margins.sort_by(f64::total_cmp);
    // A pass counts as part of a failure by its margin's rank, so the margin's unit is of no matter.
    let near_miss = if failures.is_empty() {
        1.0
    } else {
        knob("SOFT", 0.2) as f32
            * libm::powf(
                archive.kinds.len() as f32 / (archive.failure_count as f32),
                knob("SOFTD", 1.0) as f32,
            )
    };
    let nearness = |known: &Known| match known.margin {
        Some(margin) => {
            let safer = margins.len() - margins.partition_point(|&other| other <= margin);
            near_miss * (safer as f32 / margins.len() as f32).powi(knob("SOFTP", 8.0) as i32)
        }
        None => 0.0,
    };
    let rarity = |known: &Known| libm::powf(archive.count(known), -knob("RARE", 1.0) as f32);
    // The history gives way as the run's own episodes come in.
    let own = failures.len() + passes.len();
    let past_passes = &archive.past_passes[..archive.past_passes.len().saturating_sub(own)];
    let fade = libm::expf(-(archive.failure_count as f32) / knob("FADE", 200.0) as f32);
    let past_weight = knob("PASTW", 0.5) as f32;
    let mut rows: Vec<(&Known, f32, f32)> = Vec::new();
    rows.extend(failures.iter().map(|&known| (known, rarity(known), 1.0)));
    rows.extend(passes.iter().map(|&known| (known, nearness(known), 1.0)));
    rows.extend(
        archive
            .past_failures
            .iter()
            .map(|known| (&**known, 1.0, past_weight * known.relevance * fade)),
    );
    rows.extend(past_passes.iter().map(|known| (&**known, 0.0, past_weight * known.relevance)));
    rows.iter().any(|row| row.1 != rows[0].1).then(|| Examples {
        inputs: matrix(&rows.iter().map(|row| &row.0.code[..]).collect::<Vec<_>>(), width),
        targets: rows.iter().map(|row| row.1).collect(),
        weights: rows.iter().map(|row| row.2).collect(),
    })
}
