//! Sets of neurons, one bit each. Each layer starts a new word.

use falter_nn::Masker;
pub use falter_nn::ones;

pub fn words(neurons: usize) -> usize {
    neurons.div_ceil(64)
}

#[inline(always)]
pub fn count(set: &[u64]) -> u32 {
    set.iter().map(|word| word.count_ones()).sum()
}

#[inline(always)]
pub fn unite(set: &mut [u64], other: &[u64]) {
    set.iter_mut().zip(other).for_each(|(word, more)| *word |= more);
}

pub fn has(set: &[u64], member: usize) -> bool {
    set[member / 64] >> (member % 64) & 1 == 1
}

#[inline(always)]
pub fn members(set: &[u64]) -> impl Iterator<Item = usize> {
    set.iter().enumerate().flat_map(|(place, &word)| ones(word).map(move |bit| 64 * place + bit))
}

/// Adds the neurons whose output is above the level, and returns how many do.
#[inline(always)]
pub fn add_above(set: &mut [u64], outputs: &[f32], level: f32) -> u32 {
    let (masker, mut passed) = (Masker::default(), 0);
    for (word, outputs) in set.iter_mut().zip(outputs.chunks(64)) {
        let bits = masker.above(outputs, level);
        *word |= bits;
        passed += bits.count_ones();
    }
    passed
}

/// A hash that is the same on every platform.
pub fn hash(words: impl IntoIterator<Item = u64>) -> u64 {
    let mix = |hash: u64, word: u64| {
        let mixed = (hash ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    };
    words.into_iter().fold(0, mix)
}
