//! How much each neuron is used: its mean |output|, as in Sokar et al. (2023).

use crate::Plan;
use falter_nn::Matrix;

/// Adding and subtracting this rounds to a multiple of 2⁻¹⁴. Sums of those are exact up to 2³⁹, so
/// their order is of no matter.
const ROUNDER: f64 = 1.5 * (1u64 << 38) as f64;
/// Added to a smaller f32, this leaves that same multiple in the low bits.
const SMALL: f32 = 512.0;
/// This many of those fit in 32 bits.
const MAX_PENDING: u32 = 511;

#[inline(always)]
pub fn add(sums: &mut [f64], outputs: &[f32]) {
    for (sum, output) in sums.iter_mut().zip(outputs) {
        *sum += (f64::from(output.abs()) + ROUNDER) - ROUNDER;
    }
}

/// |output| in units of 2⁻¹⁴. It means nothing from [`SMALL`] on.
#[inline(always)]
pub fn units(output: f32) -> u32 {
    (output.abs() + SMALL).to_bits().wrapping_sub(SMALL.to_bits())
}

/// The same sums, several times as fast where outputs are small.
#[derive(Default)]
pub struct Pool {
    sums: Vec<f64>,
    pending: Vec<u32>,
    steps: u32,
}

impl Pool {
    /// `largest` is the greatest |output| in the row.
    #[inline(always)]
    pub fn add(&mut self, plan: &Plan, row: &[&[f32]], largest: f32) {
        self.make_room(plan, 1);
        for (layer, outputs) in plan.layers.iter().zip(row) {
            if largest >= SMALL {
                add(&mut self.sums[layer.neurons.clone()], outputs);
                continue;
            }
            for (sum, output) in self.pending[layer.neurons.clone()].iter_mut().zip(*outputs) {
                *sum += units(*output);
            }
        }
    }

    /// The same for every row of each layer, given each neuron's sum of [`units`].
    #[inline(always)]
    pub fn add_all(&mut self, plan: &Plan, layers: &[&Matrix], largest: f32, units: &[u32]) {
        let rows = layers[0].rows();
        if largest >= SMALL || rows > MAX_PENDING as usize {
            for row in 0..rows {
                let row: Vec<_> = layers.iter().map(|layer| layer.row(row)).collect();
                self.add(plan, &row, largest);
            }
            return;
        }
        self.make_room(plan, rows as u32);
        self.pending.iter_mut().zip(units).for_each(|(sum, more)| *sum += more);
    }

    /// Counts steps that are about to be added.
    #[inline(always)]
    fn make_room(&mut self, plan: &Plan, steps: u32) {
        if self.sums.is_empty() {
            (self.sums, self.pending) = (vec![0.0; plan.neurons()], vec![0; plan.neurons()]);
        }
        if self.steps + steps > MAX_PENDING {
            self.settle();
        }
        self.steps += steps;
    }

    fn settle(&mut self) {
        for (sum, pending) in self.sums.iter_mut().zip(&mut self.pending) {
            *sum += f64::from(std::mem::take(pending)) / f64::from(1 << 14);
        }
        self.steps = 0;
    }

    pub fn take(&mut self) -> Vec<f64> {
        self.settle();
        std::mem::take(&mut self.sums)
    }
}

/// Each neuron's usage over its layer's mean.
pub fn relative<'a>(plan: &'a Plan, sums: &'a [f64]) -> impl Iterator<Item = f64> {
    plan.layers.iter().flat_map(|layer| {
        let sums = sums.get(layer.neurons.clone()).unwrap_or_default();
        let mean = sums.iter().sum::<f64>() / sums.len() as f64;
        sums.iter().map(move |sum| if mean > 0.0 { sum / mean } else { 0.0 })
    })
}

/// A lone layer counts as hidden.
pub fn hidden_neurons(plan: &Plan) -> usize {
    plan.layers[plan.surprise_layer()].neurons.end
}

pub fn dormant_ratio(plan: &Plan, sums: &[f64]) -> f64 {
    let (hidden, most) = (hidden_neurons(plan), f64::from(plan.thresholds.dormant_threshold));
    relative(plan, sums).take(hidden).filter(|&usage| usage <= most).count() as f64 / hidden as f64
}
