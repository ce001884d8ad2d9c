//! Which neurons of a layer are active, for a whole batch at once.

use crate::{Matrix, mask};

/// The active neurons in each row of a layer's outputs.
#[derive(Clone, Debug, Default)]
pub struct Firing {
    /// One bit for each neuron. Each row begins a new word.
    pub words: Vec<u64>,
    /// The greatest |output|. It is not finite if any output is not.
    pub bound: f32,
}

impl Firing {
    /// Finds the outputs that pass the test. Call it within [`crate::vectorised`].
    #[inline(always)]
    pub fn find(&mut self, outputs: &Matrix, test: impl Fn(f32) -> bool + Copy) {
        let words_in_row = outputs.columns().div_ceil(64);
        self.words.resize(outputs.rows() * words_in_row, 0);
        // Without the sign, floats are ordered as their bits are, and a NaN is above them all.
        let size = |output: f32| output.to_bits() & (u32::MAX >> 1);
        let mut greatest = [0; 16];
        for (row, words) in self.words.chunks_exact_mut(words_in_row.max(1)).enumerate() {
            let (blocks, rest) = outputs.row(row).as_chunks::<64>();
            for (word, block) in words.iter_mut().zip(blocks) {
                *word = mask(block, test);
                for line in block.as_chunks::<16>().0 {
                    for (most, &output) in greatest.iter_mut().zip(line) {
                        *most = size(output).max(*most);
                    }
                }
            }
            if !rest.is_empty() {
                words[blocks.len()] = mask(rest, test);
                greatest[0] = rest.iter().fold(greatest[0], |most, &output| size(output).max(most));
            }
        }
        self.bound = f32::from_bits(greatest.into_iter().fold(0, u32::max));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wavy;

    #[test]
    fn each_bit_is_its_neuron_and_the_bound_is_the_greatest_size() {
        for width in [1, 63, 64, 70, 256] {
            let (outputs, mut firing) = (wavy(5, width, 0.3), Firing::default());
            firing.find(&outputs, |output| output > 0.25);
            let mut greatest = 0f32;
            for (row, words) in firing.words.chunks(width.div_ceil(64)).enumerate() {
                for (neuron, &output) in outputs.row(row).iter().enumerate() {
                    assert_eq!(words[neuron / 64] >> (neuron % 64) & 1 == 1, output > 0.25);
                    greatest = greatest.max(output.abs());
                }
            }
            assert_eq!(firing.bound, greatest);
        }
    }

    #[test]
    fn an_output_that_is_not_finite_shows_in_the_bound() {
        for (column, bad) in [(3, f32::NAN), (69, -f32::NAN), (40, f32::NEG_INFINITY)] {
            let (mut outputs, mut firing) = (wavy(3, 70, 0.0), Firing::default());
            outputs.row_mut(1)[column] = bad;
            firing.find(&outputs, |output| output > 0.0);
            assert!(!firing.bound.is_finite());
        }
    }
}
