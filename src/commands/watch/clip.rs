//! What a clip shows and how it is encoded, as the host is asked for it.

use super::take::Take;
use falter_core::{Result, refuse};
use serde::Serialize;
use serde_json::Value;
use std::path::Path;

/// A report's clip shows this long before the failure.
const SHORT_SECONDS: f64 = 4.0;
/// It goes on for this many steps after a rule has broken.
const STEPS_AFTER_BREAK: u64 = 30;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Mp4,
    Gif,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        let ending = path.extension().unwrap_or_default();
        match [Self::Mp4, Self::Gif]
            .into_iter()
            .find(|one| ending.eq_ignore_ascii_case(one.ending()))
        {
            Some(format) => Ok(format),
            None => refuse!("--out is {}, and must end in .mp4 or .gif", path.display()),
        }
    }

    pub fn ending(self) -> &'static str {
        match self {
            Self::Mp4 => "mp4",
            Self::Gif => "gif",
        }
    }
}

/// The part of an episode that a clip shows, as `Cut` in `python/falter/_video/reel.py`.
#[derive(Clone, Copy, Serialize)]
pub struct Cut {
    until: u64,
    seconds: Option<f64>,
    frames_per_second: f64,
    most_frames: u32,
}

impl Cut {
    /// From the start to the end of the longest.
    pub fn whole(takes: &[Take], format: Format) -> Self {
        let until = takes.iter().map(|take| take.rollout.steps).max().unwrap_or(0);
        // A GIF holds every frame whole, and grows large.
        let (frames_per_second, most_frames) = match format {
            Format::Mp4 => (25.0, 1500),
            Format::Gif => (20.0, 400),
        };
        Self { until, seconds: None, frames_per_second, most_frames }
    }

    /// The last seconds before the first rule broke, or else before the end.
    pub fn short(take: &Take) -> Self {
        let breaks = take.broken_rules().into_iter().map(|(_, step)| step + STEPS_AFTER_BREAK);
        let until = breaks.fold(take.rollout.steps, u64::min);
        Self { until, seconds: Some(SHORT_SECONDS), frames_per_second: 12.0, most_frames: 100 }
    }
}

/// The argument of `encode` in `python/falter/_video/clip.py`.
#[derive(Serialize)]
pub struct Clip<'a> {
    pub format: Format,
    pub cut: Cut,
    /// Whether it is for a report, which holds many.
    pub is_small: bool,
    /// From left to right.
    pub screens: &'a [Screen],
}

#[derive(Serialize)]
pub struct Screen {
    pub captions: Value,
    /// The number under which the host keeps the pictures that the environment rendered.
    pub reel: usize,
    /// What a native environment has in place of those.
    pub drawings: Option<Value>,
}
