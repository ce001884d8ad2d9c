//! Sets of positions, as the bits of a word.

use pulp::Arch;

/// The codes that x86 has for two comparisons. As in Rust, a NaN is unequal and is not greater.
const UNEQUAL: i32 = 0x04;
const GREATER: i32 = 0x1e;

/// Gives a bit for each of up to 64 numbers. Make it outside a loop, and use it within
/// [`crate::vectorised`].
#[derive(Clone, Copy)]
pub struct Masker(Arch);

impl Default for Masker {
    #[inline(always)]
    fn default() -> Self {
        Self(Arch::new())
    }
}

impl Masker {
    #[inline(always)]
    pub fn above(self, numbers: &[f32], level: f32) -> u64 {
        self.compare::<GREATER>(numbers, level)
    }

    #[inline(always)]
    pub fn non_zero(self, numbers: &[f32]) -> u64 {
        self.compare::<UNEQUAL>(numbers, 0.0)
    }

    #[inline(always)]
    fn compare<const HOW: i32>(self, numbers: &[f32], level: f32) -> u64 {
        // The compiler does not find these instructions by itself.
        let (mut mask, done) = match self.0 {
            #[cfg(target_arch = "x86_64")]
            Arch::V4(simd) => by_parts(
                numbers,
                #[inline(always)]
                |part: [f32; 16]| {
                    let (part, level) = (pulp::cast(part), pulp::cast([level; 16]));
                    simd.avx512f._mm512_cmp_ps_mask::<HOW>(part, level).into()
                },
            ),
            #[cfg(target_arch = "x86_64")]
            Arch::V3(simd) => by_parts(
                numbers,
                #[inline(always)]
                |part: [f32; 8]| {
                    let (part, level) = (pulp::cast(part), pulp::cast([level; 8]));
                    simd.avx._mm256_movemask_ps(simd.avx._mm256_cmp_ps::<HOW>(part, level)) as u64
                },
            ),
            _ => (0, 0),
        };
        for (place, &number) in numbers.iter().enumerate().skip(done) {
            let passes = if HOW == GREATER { number > level } else { number != level };
            mask |= u64::from(passes) << place;
        }
        mask
    }
}

/// The bits of each `N` numbers, and how many numbers those were.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn by_parts<const N: usize>(numbers: &[f32], bits: impl Fn([f32; N]) -> u64) -> (u64, usize) {
    let mut mask = 0;
    // A whole word is the usual case, and with its length known it needs no loop.
    if let Some(word) = numbers.first_chunk::<64>() {
        for (place, &part) in word.as_chunks().0.iter().enumerate() {
            mask |= bits(part) << (N * place);
        }
        return (mask, 64);
    }
    for (place, &part) in numbers.as_chunks().0.iter().enumerate() {
        mask |= bits(part) << (N * place);
    }
    (mask, numbers.len() / N * N)
}

/// The positions of the set bits, from the lowest.
#[inline(always)]
pub fn ones(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lowest)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_compares_as_rust_does() {
        let kinds = [0.0, f32::NAN, 0.25, -0.0, 0.26, f32::NEG_INFINITY, 1e-40];
        let numbers: Vec<f32> = kinds.into_iter().cycle().take(64).collect();
        for (set, length) in crate::instruction_sets()
            .into_iter()
            .flat_map(|set| [0, 7, 41, 64].map(|length| (set, length)))
        {
            let numbers = &numbers[..length];
            let passing = |test: fn(f32) -> bool| (0..length).filter(move |&i| test(numbers[i]));
            assert!(ones(Masker(set).above(numbers, 0.25)).eq(passing(|x| x > 0.25)));
            assert!(ones(Masker(set).non_zero(numbers)).eq(passing(|x| x != 0.0)));
        }
    }
}
