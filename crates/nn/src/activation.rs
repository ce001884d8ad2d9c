use crate::vectorised;
use serde::{Deserialize, Serialize};
use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E};

/// A function applied to each neuron, as PyTorch defines it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Activation {
    Relu,
    Tanh,
    Sigmoid,
    /// The slope below zero.
    LeakyRelu(f32),
    /// The depth of the floor, α.
    Elu(f32),
    Selu,
    Gelu,
    Silu,
    Mish,
    Softplus,
    Softsign,
    Hardswish,
    Clip(f32, f32),
}

impl Activation {
    pub fn apply(self, values: &mut [f32]) {
        macro_rules! map {
            (|$x:ident| $result:expr) => {
                vectorised(
                    #[inline(always)]
                    || {
                        // Adding zero keeps the compiler from masked stores, which are slow.
                        let map = |$x: f32| $result + 0.0;
                        // Several vectors at a time hide each one's long chain of operations.
                        let (groups, rest) = values.as_chunks_mut::<64>();
                        for group in groups {
                            for value in group {
                                *value = map(*value);
                            }
                        }
                        for value in rest {
                            *value = map(*value);
                        }
                    },
                )
            };
        }
        // Comparisons are written so that a NaN passes through, to be reported downstream.
        match self {
            Self::Relu => map!(|x| if x < 0.0 { 0.0 } else { x }),
            Self::Tanh => map!(|x| tanh(x)),
            Self::Sigmoid => map!(|x| sigmoid(x)),
            Self::LeakyRelu(slope) => map!(|x| if x < 0.0 { slope * x } else { x }),
            Self::Elu(alpha) => map!(|x| elu(x, alpha)),
            Self::Selu => map!(|x| 1.050_701 * elu(x, 1.673_263_2)),
            Self::Gelu => map!(|x| 0.5 * x * (1.0 + libm::erff(x * FRAC_1_SQRT_2))),
            Self::Silu => map!(|x| x * sigmoid(x)),
            Self::Mish => map!(|x| x * tanh(softplus(x))),
            Self::Softplus => map!(|x| softplus(x)),
            Self::Softsign => map!(|x| x / (1.0 + x.abs())),
            Self::Hardswish => map!(|x| x * (x + 3.0).clamp(0.0, 6.0) / 6.0),
            Self::Clip(low, high) => map!(|x| clip(x, low, high)),
        }
    }
}

#[inline(always)]
fn clip(x: f32, low: f32, high: f32) -> f32 {
    let raised = if x < low { low } else { x };
    if raised > high { high } else { raised }
}

/// Splits eˣ into 2ⁿ and eʳ − 1, where x = n·ln 2 + r. Free of branches, so that it vectorises.
#[inline(always)]
fn exp_parts(x: f32) -> (f32, f32) {
    // Adding 1.5·2²³ rounds to an integer and leaves it in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = -2.121_944_4e-4;
    let x = clip(x, -87.0, 87.0);
    let shifted = x.mul_add(LOG2_E, ROUNDER);
    let n = shifted - ROUNDER;
    let r = n.mul_add(-LN_2_LOW, n.mul_add(-LN_2_HIGH, x));
    // Taylor's series to r⁷; with |r| ≤ 0.35 the rest is under one rounding.
    let mut series = 1.0 / 5040.0;
    for coefficient in [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5] {
        series = r.mul_add(series, coefficient);
    }
    (f32::from_bits(shifted.to_bits().wrapping_add(127) << 23), (r * r).mul_add(series, r))
}

/// eˣ, saturating beyond ±87.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let (power, rest) = exp_parts(x);
    power.mul_add(rest, power)
}

#[inline(always)]
fn exp_minus_one(x: f32) -> f32 {
    let (power, rest) = exp_parts(x);
    power.mul_add(rest, power - 1.0)
}

/// x·P(x²)/Q(x²), a minimax fit of the relative error on ±9. Beyond that, tanh rounds to ±1.
#[inline(always)]
fn tanh(x: f32) -> f32 {
    const P: [f32; 4] = [1.341_982_5e-08, 2.066_126_4e-05, 3.498_996_1e-03, 1.338_398e-01];
    const Q: [f32; 4] = [7.804_730_4e-07, 3.291_038_4e-04, 2.589_020_7e-02, 4.67173e-01];
    let x = x.clamp(-9.0, 9.0);
    let square = x * x;
    let horner = |[a, b, c, d]: [f32; 4]| {
        a.mul_add(square, b).mul_add(square, c).mul_add(square, d).mul_add(square, 1.0)
    };
    (x * horner(P) / horner(Q)).clamp(-1.0, 1.0)
}

#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

#[inline(always)]
fn elu(x: f32, alpha: f32) -> f32 {
    if x < 0.0 { alpha * exp_minus_one(x) } else { x }
}

fn softplus(x: f32) -> f32 {
    if x > 20.0 { x } else { libm::log1pf(exp(x)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vector_tanh_and_exp_match_double_precision() {
        let inputs: Vec<f32> = (-20_000..20_000).map(|i| (i as f32 / 5000.0).powi(3)).collect();
        let mut outputs = inputs.clone();
        Activation::Tanh.apply(&mut outputs);
        for (&x, &y) in inputs.iter().zip(&outputs) {
            let (true_tanh, true_exp) = (f64::from(x).tanh(), f64::from(x).exp());
            assert!((f64::from(y) - true_tanh).abs() <= 2.5e-7 * true_tanh.abs(), "tanh {x}");
            assert!((f64::from(exp(x)) / true_exp - 1.0).abs() < 2e-7, "exp {x}");
            assert_eq!(y.to_bits(), tanh(x).to_bits(), "vector and scalar differ at {x}");
        }
    }

    #[test]
    fn nan_passes_through() {
        for activation in [Activation::Relu, Activation::Tanh, Activation::Clip(0.0, 1.0)] {
            let mut values = [f32::NAN; 20];
            activation.apply(&mut values);
            assert!(values.iter().all(|value| value.is_nan()), "{activation:?}");
        }
    }
}
