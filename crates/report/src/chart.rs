//! The discovery curve: kinds found against episodes run.

use falter_core::text::grouped;
use serde::Serialize;
use std::fmt::Write;

/// The plot's size inside its axes, in the units of the template's `viewBox`.
const WIDTH: f64 = 640.0;
const HEIGHT: f64 = 220.0;

#[derive(Serialize)]
pub struct Chart {
    path: String,
    x_ticks: Vec<(f64, String)>,
    y_ticks: Vec<(f64, String)>,
}

/// `discoveries` holds the index of each kind's first failure, in order.
pub fn discovery(discoveries: &[u64], episodes: u64) -> Chart {
    let top =
        (discoveries.len() as u64).max(1).next_multiple_of(tick_step(discoveries.len() as u64));
    let x = |count: u64| (WIDTH * count as f64 / episodes.max(1) as f64).round();
    let y = |count: u64| (HEIGHT * (1.0 - count as f64 / top as f64)).round();
    let mut path = format!("M0 {HEIGHT}");
    for (found, &index) in discoveries.iter().enumerate() {
        // One step for each unit across is all that can be seen.
        if discoveries.get(found + 1).is_none_or(|&next| x(next + 1) > x(index + 1)) {
            let _ = write!(path, "H{}V{}", x(index + 1), y(found as u64 + 1));
        }
    }
    let ticks = |end: u64, step: u64, place: &dyn Fn(u64) -> f64| {
        (0..=end / step).map(|i| (place(i * step), grouped(i * step))).collect()
    };
    Chart {
        path: format!("{path}H{WIDTH}"),
        x_ticks: ticks(episodes, tick_step(episodes), &x),
        y_ticks: ticks(top, tick_step(discoveries.len() as u64), &y),
    }
}

/// 1, 2 or 5 times a power of ten, giving at most six steps.
fn tick_step(end: u64) -> u64 {
    (0..19)
        .flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)))
        .find(|step| end.div_ceil(*step) <= 6)
        .unwrap_or(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_curve_rises_at_each_discovery() {
        assert_eq!(discovery(&[0, 4], 10).path, "M0 220H64V110H320V0H640");
        assert_eq!(discovery(&[], 0).path, "M0 220H640");
    }
}
