//! Sets of positions, as the bits of a word.

/// One bit for each of up to 64 numbers, set where it passes the test. Call it within
/// [`crate::vectorised`].
#[inline(always)]
pub fn mask(numbers: &[f32], test: impl Fn(f32) -> bool) -> u64 {
    let (mut mask, mut done) = (0, 0);
    // The compiler does not find these instructions by itself.
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V4::try_new()
        && let Ok(whole) = <&[[f32; 16]; 4]>::try_from(numbers.as_chunks().0)
    {
        for (place, numbers) in whole.iter().enumerate() {
            let signs = pulp::cast(signs(numbers, &test));
            mask |= u64::from(simd.avx512dq._mm512_movepi32_mask(signs)) << (16 * place);
        }
        return mask;
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        if let Ok(whole) = <&[[f32; 8]; 8]>::try_from(numbers.as_chunks().0) {
            for (place, numbers) in whole.iter().enumerate() {
                mask |= byte(simd, numbers, &test) << (8 * place);
            }
            return mask;
        }
        for numbers in numbers.as_chunks().0 {
            mask |= byte(simd, numbers, &test) << done;
            done += 8;
        }
    }
    for (place, &number) in numbers.iter().enumerate().skip(done) {
        mask |= u64::from(test(number)) << place;
    }
    mask
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn byte(simd: pulp::x86::V3, numbers: &[f32; 8], test: &impl Fn(f32) -> bool) -> u64 {
    simd.avx._mm256_movemask_ps(pulp::cast(signs(numbers, test))) as u64
}

/// −1 where a number passes the test, and else 0.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn signs<const N: usize>(numbers: &[f32; N], test: &impl Fn(f32) -> bool) -> [i32; N] {
    let mut signs = [0; N];
    for (sign, &number) in signs.iter_mut().zip(numbers) {
        *sign = -i32::from(test(number));
    }
    signs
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
