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

    /// Codes its entry of each observation, into the start of each row of `stride` inputs.
    /// Observations have `size` numbers.
    pub fn encode(&self, observations: &[f64], size: usize, rows: &mut [f32], stride: usize) {
        let mut column = 0;
        for i in 0..self.entry.size {
            let raw = observations.chunks_exact(size).map(|numbers| numbers[self.offset + i]);
            let cells = (column..).step_by(stride).zip(raw);
            match &self.coding {
                Coding::Plain => cells.for_each(|(cell, x)| rows[cell] = x as f32),
                Coding::Normalised { mean, spread, clip } => cells.for_each(|(cell, x)| {
                    rows[cell] = ((x - mean[i]) / spread[i]).clamp(-clip, *clip) as f32;
                }),
                Coding::OneHot(counts) => {
                    let Some(&count) = counts.get(i) else { return };
                    cells.for_each(|(cell, x)| one_hot(x, &mut rows[cell..][..count]));
                    column += count;
                    continue;
                }
            }
            column += 1;
        }
    }
}

fn one_hot(choice: f64, group: &mut [f32]) {
    // A value outside the space poisons the action, which is then reported.
    let is_valid = (0.0..group.len() as f64).contains(&choice);
    group.fill(if is_valid { 0.0 } else { f32::NAN });
    if is_valid {
        group[choice as usize] = 1.0;
    }
}
