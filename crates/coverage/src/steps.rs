//! Each step's values, where those are asked for.

use crate::{Plan, bits};
use serde::{Deserialize, Serialize};

/// One row for each step, with [`Plan::step_names`] as its columns. An invalid step is all NaN.
pub type Steps = Vec<f32>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StepLog {
    /// The rows, with no cumulative values yet: those depend on what came before.
    pub rows: Steps,
    /// Where a row starts, and a word of neurons that were first active in it.
    pub discoveries: Vec<(usize, usize, u64)>,
}

impl StepLog {
    /// The rows, given the neurons that had been active before them.
    pub fn after(mut self, plan: &Plan, seen: &[u64]) -> Steps {
        let (mut seen, layers) = (seen.to_vec(), plan.layers.len());
        let (mut discoveries, width) =
            (self.discoveries.iter().peekable(), plan.step_names().len());
        let (mut cnc, mut cnlc) = (0.0, vec![0.0; layers]);
        for (number, row) in self.rows.chunks_exact_mut(width).enumerate() {
            let mut has_grown = number == 0;
            while let Some((_, word, new)) = discoveries.next_if(|found| found.0 == number * width)
            {
                seen[*word] |= new;
                has_grown = true;
            }
            if has_grown {
                cnc = bits::count(&seen) as f32 / plan.neurons() as f32;
                for (share, layer) in cnlc.iter_mut().zip(&plan.layers) {
                    *share =
                        bits::count(&seen[layer.words.clone()]) as f32 / layer.neurons.len() as f32;
                }
            }
            if !row[0].is_nan() {
                row[1] = cnc;
                row[2 + layers..][..layers].copy_from_slice(&cnlc);
            }
        }
        self.rows
    }
}
