//! Lists of numbers as little-endian bytes.

use falter_core::Trajectory;

pub fn pack<T: Copy, const N: usize>(values: &[T], to_bytes: fn(T) -> [u8; N]) -> Vec<u8> {
    values.iter().flat_map(|&value| to_bytes(value)).collect()
}

pub fn unpack<T, const N: usize>(bytes: &[u8], from_bytes: fn([u8; N]) -> T) -> Vec<T> {
    bytes.as_chunks().0.iter().map(|&chunk| from_bytes(chunk)).collect()
}

/// The number of states and each one's step as u32, and then the states as f32.
pub fn pack_trajectory(trajectory: &Trajectory) -> Vec<u8> {
    let count = (trajectory.steps.len() as u32).to_le_bytes().to_vec();
    [count, pack(&trajectory.steps, u32::to_le_bytes), pack(&trajectory.values, f32::to_le_bytes)]
        .concat()
}

pub fn unpack_trajectory(bytes: &[u8]) -> Option<Trajectory> {
    let (count, rest) = bytes.split_first_chunk()?;
    let (steps, values) =
        rest.split_at_checked((u32::from_le_bytes(*count) as usize).checked_mul(4)?)?;
    Some(Trajectory {
        steps: unpack(steps, u32::from_le_bytes),
        values: unpack(values, f32::from_le_bytes),
    })
}
