//! Small dense networks on the CPU.
//!
//! Every output of a product is one chain of fused multiply-adds in input order, and every
//! activation is built from IEEE operations alone. A row's bits therefore depend on neither its
//! batch nor the instruction set.

mod activation;
mod adam;
mod bits;
mod blocks;
mod dense;
mod frozen;
mod matrix;
mod mlp;
mod narrow;
mod product;
mod wide;

pub use activation::{Activation, exp, sigmoid};
pub use adam::Adam;
pub use bits::{Masker, ones};
pub use dense::Dense;
pub use frozen::Frozen;
pub use matrix::Matrix;
pub use mlp::{Mlp, Tape};

/// Runs `work` compiled for the widest vector instructions of this CPU.
///
/// Mark the closure `#[inline(always)]`, or its loops keep the baseline instructions.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

#[cfg(test)]
pub(crate) fn wavy(rows: usize, columns: usize, phase: f32) -> Matrix {
    Matrix::from_fn(rows, columns, |r, c| ((r * 31 + c * 17) as f32 * 0.37 + phase).sin())
}

/// Those that this CPU has.
#[cfg(test)]
pub(crate) fn instruction_sets() -> Vec<pulp::Arch> {
    let mut sets = vec![pulp::Arch::Scalar, pulp::Arch::new()];
    #[cfg(target_arch = "x86_64")]
    sets.extend(pulp::x86::V3::try_new().map(pulp::Arch::V3));
    sets
}
