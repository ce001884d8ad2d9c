//! The random numbers of one disturbance in one episode.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng as _, SeedableRng};
use rand_distr::{Distribution, StandardNormal};

/// Noise draws a number for every entry at every step, and the generator that falter uses
/// elsewhere would then cost a fifth of a native step. This one also gives the same numbers on
/// every platform.
pub(crate) struct Noise(Xoshiro256PlusPlus);

impl Noise {
    /// Each `stream` of a seed is independent of the others.
    pub fn new(seed: u64, stream: u64) -> Self {
        // Seeding scrambles its input, so the streams need only start from different numbers. An
        // odd factor with well-mixed bits keeps those far from any other small seed's.
        let offset = (stream + 1).wrapping_mul(0xd1b5_4a32_d192_ed03);
        Self(Xoshiro256PlusPlus::seed_from_u64(seed ^ offset))
    }

    /// Uniform in [0, 1).
    #[inline]
    pub fn unit(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    #[inline]
    pub fn normal(&mut self) -> f64 {
        StandardNormal.sample(&mut self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A dependency's upgrade must not change what a stored seed means.
    #[test]
    fn streams_are_pinned() {
        let mut noise = Noise::new(7, 3);
        assert_eq!((noise.normal(), noise.normal()), (-0.33370972286253187, -1.247066811408872));
    }
}
