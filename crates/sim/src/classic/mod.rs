//! The classic control tasks, with Gymnasium's equations and step limits.
//!
//! At nominal values each has Gymnasium's physical parameters.

pub mod acrobot;
pub mod cartpole;
pub mod mountain_car;
pub mod pendulum;

use falter_core::space::{Domain, Range};
use falter_core::{ActionSpace, Entry, Interface, Scenario};
use std::f64::consts::{PI, TAU};

/// The limits of a mass, a length or a force.
const LEAST: f64 = 1e-6;
const MOST: f64 = 1e6;

fn real(low: f64, high: f64, nominal: f64) -> Domain {
    Domain::Number(Range::real(low, high, nominal))
}

fn around_zero(reach: f64) -> Domain {
    real(-reach, reach, 0.0)
}

fn interface(observation_size: usize, action: ActionSpace) -> Interface {
    Interface { observation: vec![Entry::plain(observation_size)], action }
}

/// `N` slots of a scenario, from `first` on.
fn slots<const N: usize>(scenario: &Scenario, first: usize) -> [f64; N] {
    std::array::from_fn(|i| scenario.0[first + i])
}

/// Gymnasium hands out observations in single precision.
#[inline(always)]
fn write_observation<const N: usize>(values: &[f64; N], out: &mut [f64]) {
    out[..N].copy_from_slice(&values.map(|value| f64::from(value as f32)));
}

/// The same angle within ±π.
fn wrap(angle: f64) -> f64 {
    (angle + PI).rem_euclid(TAU) - PI
}

/// The start of the band of that width in which a value lies.
fn band(value: f64, width: f64) -> String {
    format!("{:.1}", (value / width).floor() * width + 0.0)
}
