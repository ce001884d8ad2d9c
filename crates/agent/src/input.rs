//! From an observation's entries to a network's inputs.

use falter_core::Entry;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    pub entry: Entry,
    /// Where the entry starts in the flat observation.
    pub offset: usize,
    pub coding: Coding,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Coding {
    Plain,
    /// Frozen statistics: clip((x − mean) / spread, ±clip).
    Normalised {
        mean: Vec<f64>,
        spread: Vec<f64>,
        clip: f64,
    },
    /// Each number picks one of that many inputs.
    OneHot(Vec<usize>),
}

impl Input {
    pub fn new(entry: Entry, coding: Coding) -> Self {
        Self { entry, offset: 0, coding }
    }

    /// The number of network inputs that it fills.
    #[inline]
    pub fn width(&self) -> usize {
        match &self.coding {
            Coding::OneHot(counts) => counts.iter().sum(),
            _ => self.entry.size,
        }
    }

    #[inline]
    pub fn encode(&self, observation: &[f64], out: &mut [f32]) {
        let raw = &observation[self.offset..][..self.entry.size];
        match &self.coding {
            Coding::Plain => out.iter_mut().zip(raw).for_each(|(out, &x)| *out = x as f32),
            Coding::Normalised { mean, spread, clip } => {
                for (i, out) in out.iter_mut().enumerate() {
                    *out = ((raw[i] - mean[i]) / spread[i]).clamp(-clip, *clip) as f32;
                }
            }
            Coding::OneHot(counts) => {
                let mut rest = out;
                for (&count, &x) in counts.iter().zip(raw) {
                    let (group, later) = rest.split_at_mut(count);
                    // A value outside the space poisons the action, which is then reported.
                    let valid = (0.0..count as f64).contains(&x);
                    group.fill(if valid { 0.0 } else { f32::NAN });
                    if valid {
                        group[x as usize] = 1.0;
                    }
                    rest = later;
                }
            }
        }
    }
}
