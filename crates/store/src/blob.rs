//! Lists of numbers as little-endian bytes.

use falter_core::Trajectory;

pub fn pack<T: Copy, const N: usize>(values: &[T], to_bytes: fn(T) -> [u8; N]) -> Vec<u8> {
    values.iter().flat_map(|&value| to_bytes(value)).collect()
}

pub fn unpack<T, const N: usize>(bytes: &[u8], from_bytes: fn([u8; N]) -> T) -> Vec<T> {
    bytes.as_chunks().0.iter().map(|&chunk| from_bytes(chunk)).collect()
}

/// Stands where the number of states would, to say that signals follow the states.
const WITH_SIGNALS: [u8; 4] = u32::MAX.to_le_bytes();

/// The number of states and each one's step as u32, and then the states as f32.
///
/// With signals, it is a marker, the length of the packed states as u32, those, and the signals
/// packed in the same way.
pub fn pack_trajectory(trajectory: &Trajectory) -> Vec<u8> {
    let states = pack_series(trajectory);
    let Some(signals) = &trajectory.signals else { return states };
    let length = (states.len() as u32).to_le_bytes();
    [&WITH_SIGNALS[..], &length, &states, &pack_series(signals)].concat()
}

pub fn unpack_trajectory(bytes: &[u8]) -> Option<Trajectory> {
    let Some(rest) = bytes.strip_prefix(&WITH_SIGNALS) else { return unpack_series(bytes) };
    let (length, rest) = rest.split_first_chunk()?;
    let (states, signals) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    Some(Trajectory { signals: Some(Box::new(unpack_series(signals)?)), ..unpack_series(states)? })
}

fn pack_series(series: &Trajectory) -> Vec<u8> {
    let count = (series.steps.len() as u32).to_le_bytes().to_vec();
    [count, pack(&series.steps, u32::to_le_bytes), pack(&series.values, f32::to_le_bytes)].concat()
}

fn unpack_series(bytes: &[u8]) -> Option<Trajectory> {
    let (count, rest) = bytes.split_first_chunk()?;
    let (steps, values) =
        rest.split_at_checked((u32::from_le_bytes(*count) as usize).checked_mul(4)?)?;
    Some(Trajectory::new(unpack(steps, u32::from_le_bytes), unpack(values, f32::from_le_bytes)))
}
