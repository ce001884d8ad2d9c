//! A number's level: the share of its distribution that lies below it.
//!
//! Levels are uniform from 0 to 1 whatever the distribution, so a range of levels has its length
//! for its probability. A value with a chance of its own, such as an integer, spans a range of them.

use falter_core::space::{Distribution, Range};
use statrs::function::erf::erfc_inv;
use std::f64::consts::SQRT_2;

/// Levels stay this far inside 0 and 1 when they become normal scores.
const EDGE: f64 = 1e-16;

/// The level of a standard normal score.
pub fn level_of_score(score: f64) -> f64 {
    0.5 * libm::erfc(-score / SQRT_2)
}

/// The standard normal score at a level.
pub fn score_of_level(level: f64) -> f64 {
    -SQRT_2 * erfc_inv(2.0 * level.clamp(EDGE, 1.0 - EDGE))
}

/// The value at a level. At a uniform level it is distributed as [`Range::sample`] is.
pub fn value_at(range: &Range, level: f64) -> f64 {
    let share = nominal_share(range);
    if share == 0.0 {
        return range.snap(smooth_value(range, level));
    }
    let below = (1.0 - share) * smooth_level(range, range.nominal);
    if (below..=below + share).contains(&level) {
        return range.nominal;
    }
    let rest = if level < below { level } else { level - share };
    range.snap(smooth_value(range, rest / (1.0 - share)))
}

/// The least and the greatest level that give this value.
pub fn span(range: &Range, value: f64) -> (f64, f64) {
    if range.low == range.high {
        return (0.0, 1.0);
    }
    let half_step = match range.decimals {
        _ if range.integer => 0.5,
        Some(decimals) => 0.5 / libm::pow(10.0, decimals.into()),
        None => 0.0,
    };
    let share = nominal_share(range);
    let level = |edge: f64, is_past_nominal: bool| {
        (1.0 - share) * smooth_level(range, edge) + share * f64::from(is_past_nominal)
    };
    (
        level(value - half_step, value > range.nominal),
        level(value + half_step, value >= range.nominal),
    )
}

fn nominal_share(range: &Range) -> f64 {
    if range.contains(range.nominal) { range.nominal_share } else { 0.0 }
}

/// The ends before rounding. Each integer owns a whole unit, the two at the ends too.
fn smooth_ends(range: &Range) -> (f64, f64) {
    let slack = if range.integer { 0.5 } else { 0.0 };
    (range.low - slack, range.high + slack)
}

/// The level in the distribution before rounding, and without the nominal value's own share.
fn smooth_level(range: &Range, value: f64) -> f64 {
    let (low, high) = smooth_ends(range);
    if value <= low || value >= high {
        return f64::from(value >= high);
    }
    match range.distribution {
        Distribution::Uniform => (value - low) / (high - low),
        Distribution::LogUniform => libm::log(value / low) / libm::log(high / low),
        Distribution::Triangular { mode } if value < mode => {
            (value - low).powi(2) / ((high - low) * (mode - low))
        }
        Distribution::Triangular { mode } => {
            1.0 - (high - value).powi(2) / ((high - low) * (high - mode))
        }
        Distribution::Normal { mean, sd } => {
            let uncut = |value: f64| level_of_score((value - mean) / sd);
            (uncut(value) - uncut(low)) / (uncut(high) - uncut(low))
        }
    }
}

/// The inverse of [`smooth_level`].
fn smooth_value(range: &Range, level: f64) -> f64 {
    let (low, high) = smooth_ends(range);
    let width = high - low;
    match range.distribution {
        _ if range.low == range.high => range.low,
        Distribution::Uniform => low + level * width,
        Distribution::LogUniform => low * libm::pow(high / low, level),
        Distribution::Triangular { mode } if level * width < mode - low => {
            low + (level * width * (mode - low)).sqrt()
        }
        Distribution::Triangular { mode } => {
            high - ((1.0 - level).max(0.0) * width * (high - mode)).sqrt()
        }
        Distribution::Normal { mean, sd } => {
            let uncut = |value: f64| level_of_score((value - mean) / sd);
            mean + sd * score_of_level(uncut(low) + level * (uncut(high) - uncut(low)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use falter_core::{Rng, Stream};

    /// The weights are right only while this file and `Range::sample` agree.
    #[test]
    fn levels_are_those_of_the_spaces_own_draws() {
        let distributions = [
            Distribution::Uniform,
            Distribution::LogUniform,
            Distribution::Triangular { mode: 1.0 },
            Distribution::Triangular { mode: 6.0 },
            Distribution::Normal { mean: 3.0, sd: 2.0 },
            Distribution::Normal { mean: 3.0, sd: 20.0 },
        ];
        let real = Range::real(1.0, 9.0, 4.0);
        let plain_ranges = [real.clone(), real.rounded(1), Range::integer(1.0, 9.0, 4.0)];
        let mut rng = Rng::new(0, Stream::Checks, 0);
        for distribution in distributions {
            for (plain, nominal_share) in
                plain_ranges.iter().flat_map(|own| [(own, 0.0), (own, 0.4)])
            {
                let range = Range { distribution, nominal_share, ..plain.clone() };
                let draws: Vec<f64> = (0..20_000).map(|_| range.sample(&mut rng)).collect();
                for level in [0.02, 0.2, 0.5, 0.7, 0.98] {
                    let value = value_at(&range, level);
                    let (least, greatest) = span(&range, value);
                    assert!(least - 1e-9 <= level && level <= greatest + 1e-9, "{range:?}");
                    let below = draws.iter().filter(|&&draw| draw < value).count();
                    let up_to = draws.iter().filter(|&&draw| draw <= value).count();
                    assert!((below as f64 / 2e4 - least).abs() < 0.015, "{range:?} {level}");
                    assert!((up_to as f64 / 2e4 - greatest).abs() < 0.015, "{range:?} {level}");
                }
            }
        }
    }
}
