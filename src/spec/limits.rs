//! Refuses numbers that are out of range, in the same words for every setting.

use falter_core::{Result, refuse, text};
use std::ops::RangeInclusive;

/// The most threads or workers.
pub const MAX_PARALLEL: usize = 4096;
/// The most episodes or steps.
pub const MAX_COUNT: usize = u32::MAX as usize;

pub fn check_count(
    flag: &str,
    value: Option<impl TryInto<usize>>,
    range: RangeInclusive<usize>,
) -> Result<()> {
    let value = value.map(|value| value.try_into().unwrap_or(usize::MAX));
    if let Some(value) = value.filter(|value| !range.contains(value)) {
        let most = text::grouped(*range.end() as u64);
        refuse!("--{flag} is {value}, and must be from {} to {most}", range.start());
    }
    Ok(())
}

pub fn check_seconds(flag: &str, seconds: Option<f64>) -> Result<()> {
    if let Some(seconds) = seconds.filter(|&seconds| !(seconds > 0.0 && seconds <= 1e8)) {
        refuse!("--{flag} is {seconds}, and must be above 0 and at most 1e8 seconds");
    }
    Ok(())
}

pub fn check_percentage(flag: &str, share: Option<f64>) -> Result<()> {
    if let Some(share) = share.filter(|share| !(0.0..=100.0).contains(share)) {
        refuse!("--{flag} is {share}, and must be a percentage from 0 to 100");
    }
    Ok(())
}
