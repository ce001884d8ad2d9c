//! DeepGauge's criteria on each neuron's reference range: KMNC, NBC and SNAC (Ma et al., 2018).

use crate::bits;

/// Adds the neurons beyond their bound, and returns how many are.
#[inline(always)]
pub fn add_beyond(
    set: &mut [u64],
    outputs: &[f32],
    bounds: &[f32],
    is_beyond: impl Fn(f32, f32) -> bool,
) -> u32 {
    let mut beyond = 0;
    for (word, (outputs, bounds)) in set.iter_mut().zip(outputs.chunks(64).zip(bounds.chunks(64))) {
        let pairs = || outputs.iter().zip(bounds).map(|(&output, &bound)| is_beyond(output, bound));
        // Few are, so a cheap test of the whole block comes first.
        if pairs().fold(false, |any, is| any | is) {
            let found = pairs().enumerate().fold(0, |all, (bit, is)| all | u64::from(is) << bit);
            *word |= found;
            beyond += u64::count_ones(found);
        }
    }
    beyond
}

/// Marks the section that each output lies in, and returns how many lie in one. `hit` has whole
/// words for each neuron. The last section holds `high`, and a range of no width has none.
#[inline(always)]
pub fn add_sections(
    hit: &mut [u64],
    sections: usize,
    outputs: &[f32],
    [low, high]: [&[f32]; 2],
) -> u32 {
    // Adding 2²³ leaves a whole number in the low bits, which vectorises where a cast does not.
    const WHOLE: f32 = 8_388_608.0;
    let (count, words, mut inside) = (sections as f32, bits::words(sections), 0);
    let places = outputs.iter().zip(low.iter().zip(high)).map(|(&output, (&low, &high))| {
        let place = ((output - low) / (high - low) * count).floor();
        let section = if place < count { place } else { count - 1.0 };
        ((output >= low) & (output <= high) & (high > low), (section + WHOLE).to_bits() & 0xffff)
    });
    if words == 1 {
        for (word, (is_inside, section)) in hit.iter_mut().zip(places) {
            *word |= u64::from(is_inside) << (section & 63);
            inside += u32::from(is_inside);
        }
    } else {
        for (own, (_, section)) in hit.chunks_mut(words).zip(places).filter(|(_, place)| place.0) {
            own[section as usize / 64] |= 1 << (section % 64);
            inside += 1;
        }
    }
    inside
}

/// Marks each output's sign and half-octave, from 2⁻¹⁰ to 2⁶: sections that need no reference.
#[inline(always)]
pub fn add_bands(hit: &mut [u64], outputs: &[f32]) {
    const LEAST: u32 = 2 * (127 - 10);
    for (word, output) in hit.iter_mut().zip(outputs) {
        let band = (output.abs().to_bits() >> 22).clamp(LEAST, LEAST + 31) - LEAST;
        *word |= 1 << (band + 32 * u32::from(*output < 0.0));
    }
}
